package org.ekstazi.agent;

import java.io.ByteArrayOutputStream;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Takes out each hook in the JDK in turn, and runs the whole self-test without it. For each it prints the class, the
 * method, the target, and whether the hook is {@code absent} from this JDK, {@code proved} or {@code unproved}.
 */
public final class HookRemover {
    /** The classes of this JDK, as if the tests had loaded them all. */
    private static final Set<String> ALL_CLASSES = new HashSet<String>() {
        @Override
        public boolean contains(Object name) {
            return find((String) name) != null;
        }
    };

    /** Each hook, with the internal name of its class. */
    private static final Map<Hook, String> OWNERS = new LinkedHashMap<>();

    public static void main(String[] arguments) throws Throwable {
        Strand.current().muted = true;
        if (!failedProofs().isEmpty()) {
            throw new AssertionError("the self-test fails with all hooks in place: " + failedProofs());
        }
        for (Map.Entry<String, List<Hook>> entry : HookTable.HOOKS.entrySet()) {
            for (Hook hook : entry.getValue()) {
                // No record relies on the cloak, which has tests of its own.
                if (Origin.isJdk(entry.getKey().replace('/', '.')) && !hook.target.startsWith("Cloak.")) {
                    OWNERS.put(hook, entry.getKey());
                }
            }
        }
        for (Map.Entry<Hook, String> entry : OWNERS.entrySet()) {
            Hook hook = entry.getKey();
            String result = !fits(entry.getValue(), hook) ? "absent" : isProved(hook) ? "proved" : "unproved";
            System.out.println(entry.getValue() + " " + hook.method + " " + hook.target + " " + result);
        }
    }

    /** A hooked method may call another. Its hook is then proved if it satisfies a proof without those like it. */
    private static boolean isProved(Hook hook) throws Throwable {
        if (!failedProofsWithout(Collections.singletonList(hook)).isEmpty()) {
            return true;
        }
        List<Hook> alike = new ArrayList<>();
        for (Hook other : OWNERS.keySet()) {
            if (other.target.equals(hook.target)) {
                alike.add(other);
            }
        }
        int withNone = failedProofsWithout(alike).size();
        alike.remove(hook);
        return failedProofsWithout(alike).size() < withNone;
    }

    private static List<String> failedProofsWithout(List<Hook> hooks) throws Throwable {
        Map<String, List<Hook>> complete = new HashMap<>();
        for (Hook hook : hooks) {
            complete.put(OWNERS.get(hook), HookTable.of(OWNERS.get(hook)));
        }
        for (Map.Entry<String, List<Hook>> entry : complete.entrySet()) {
            List<Hook> fewer = new ArrayList<>(entry.getValue());
            fewer.removeAll(hooks);
            install(entry.getKey(), fewer);
        }
        List<String> failed = failedProofs();
        for (Map.Entry<String, List<Hook>> entry : complete.entrySet()) {
            install(entry.getKey(), entry.getValue());
        }
        return failed;
    }

    private static List<String> failedProofs() throws Throwable {
        return SelfTest.unseenInJdk(Recorder.plan.traces, ALL_CLASSES);
    }

    private static void install(String name, List<Hook> hooks) throws Exception {
        HookTable.HOOKS.put(name, hooks);
        if (find(name) != null) {
            Agent.instrumentation.retransformClasses(find(name));
        }
    }

    private static boolean fits(String name, Hook hook) throws Exception {
        if (find(name) == null) {
            return false;
        }
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        try (InputStream file = ClassLoader.getSystemResourceAsStream(name + ".class")) {
            byte[] buffer = new byte[8192];
            for (int length = file.read(buffer); length > 0; length = file.read(buffer)) {
                bytes.write(buffer, 0, length);
            }
        }
        byte[] plain = HookInserter.insert(bytes.toByteArray(), Collections.<Hook>emptyList());
        return !Arrays.equals(plain, HookInserter.insert(bytes.toByteArray(), Collections.singletonList(hook)));
    }

    private static Class<?> find(String name) {
        try {
            return Class.forName(name.replace('/', '.'), false, null);
        } catch (ClassNotFoundException e) {
            return null;
        }
    }
}
