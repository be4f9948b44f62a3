package org.ekstazi.agent.instrument;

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
import org.ekstazi.agent.runtime.ThreadState;
import org.ekstazi.agent.selftest.SelfTestAccess;
import org.ekstazi.agent.util.ClassNames;
import org.ekstazi.agent.util.Jvm;

/**
 * Takes out each hook in the JDK in turn, and runs the whole self-test without it. For each it prints the class, the
 * method, the target, and whether the hook is {@code absent} from this JDK, {@code checked} or {@code unchecked}.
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
        ThreadState.current().muted = true;
        if (!failedChecks().isEmpty()) {
            throw new AssertionError("the self-test fails with all hooks in place: " + failedChecks());
        }
        for (Map.Entry<String, List<Hook>> entry : HookTable.HOOKS.entrySet()) {
            for (Hook hook : entry.getValue()) {
                // No record relies on the hiding hooks, which have tests of their own. A required hook checks itself.
                boolean isJdk = ClassNames.isJdk(entry.getKey().replace('/', '.')) && !entry.getKey().startsWith("javax/servlet/");
                if (isJdk && !hook.isRequired && !hook.target.startsWith("HidingHooks.")) {
                    OWNERS.put(hook, entry.getKey());
                }
            }
        }
        for (Map.Entry<Hook, String> entry : OWNERS.entrySet()) {
            Hook hook = entry.getKey();
            String result = !fits(entry.getValue(), hook) ? "absent" : isChecked(hook) ? "checked" : "unchecked";
            System.out.println(entry.getValue() + " " + hook.method + " " + hook.target + " " + result);
        }
    }

    /**
     * A hooked method may call another. Its hook then counts as checked if it passes a check without the other hooks of
     * its target.
     */
    private static boolean isChecked(Hook hook) throws Throwable {
        if (!failedChecksWithout(Collections.singletonList(hook)).isEmpty()) {
            return true;
        }
        List<Hook> alike = new ArrayList<>();
        for (Hook other : OWNERS.keySet()) {
            if (other.target.equals(hook.target)) {
                alike.add(other);
            }
        }
        int withNone = failedChecksWithout(alike).size();
        alike.remove(hook);
        return failedChecksWithout(alike).size() < withNone;
    }

    private static List<String> failedChecksWithout(List<Hook> hooks) throws Throwable {
        Map<String, List<Hook>> complete = new HashMap<>();
        for (Hook hook : hooks) {
            complete.put(OWNERS.get(hook), HookTable.of(OWNERS.get(hook)));
        }
        for (Map.Entry<String, List<Hook>> entry : complete.entrySet()) {
            List<Hook> fewer = new ArrayList<>(entry.getValue());
            fewer.removeAll(hooks);
            install(entry.getKey(), fewer);
        }
        List<String> failed = failedChecks();
        for (Map.Entry<String, List<Hook>> entry : complete.entrySet()) {
            install(entry.getKey(), entry.getValue());
        }
        return failed;
    }

    private static List<String> failedChecks() throws Throwable {
        return SelfTestAccess.failedChecks(ALL_CLASSES);
    }

    private static void install(String name, List<Hook> hooks) throws Exception {
        HookTable.HOOKS.put(name, hooks);
        if (find(name) != null) {
            Jvm.instrumentation.retransformClasses(find(name));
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
        RewrittenClasses.Key unused = new RewrittenClasses.Key("", new byte[0], "");
        byte[] plain = HookInserter.insert(bytes.toByteArray(), Collections.<Hook>emptyList(), unused);
        return !Arrays.equals(plain, HookInserter.insert(bytes.toByteArray(), Collections.singletonList(hook), unused));
    }

    private static Class<?> find(String name) {
        try {
            return Class.forName(name.replace('/', '.'), false, null);
        } catch (ClassNotFoundException e) {
            return null;
        }
    }
}
