package org.ekstazi.agent.instrument;

import java.lang.instrument.ClassFileTransformer;
import java.lang.instrument.Instrumentation;
import java.lang.instrument.UnmodifiableClassException;
import java.security.ProtectionDomain;
import java.util.ArrayList;
import java.util.List;
import org.ekstazi.agent.jdk.BuildReaders;
import org.ekstazi.agent.jdk.FileHooks;
import org.ekstazi.agent.jdk.LibraryHooks;
import org.ekstazi.agent.jdk.LineNumberHooks;
import org.ekstazi.agent.jdk.NativeFiles;
import org.ekstazi.agent.jdk.NativeHooks;
import org.ekstazi.agent.jdk.OutsideHooks;
import org.ekstazi.agent.jdk.ParserHooks;
import org.ekstazi.agent.jdk.TypeHooks;
import org.ekstazi.agent.jdk.ValueHooks;
import org.ekstazi.agent.runtime.ApplicationHooks;
import org.ekstazi.agent.runtime.HidingHooks;
import org.ekstazi.agent.runtime.Instructions;
import org.ekstazi.agent.runtime.LoadedClasses;
import org.ekstazi.agent.runtime.Probes;
import org.ekstazi.agent.runtime.Recorder;
import org.ekstazi.agent.runtime.StaticFields;
import org.ekstazi.agent.runtime.ThreadState;
import org.ekstazi.agent.util.Stack;
import org.ekstazi.agent.util.WeakIdentityMap;

/**
 * Instruments classes as they are loaded. It is registered as able to retransform. That makes it run after JaCoCo,
 * whose reports need the original bytes, and again whenever Mockito redefines a class.
 */
public final class Transformer implements ClassFileTransformer {
    private static final WeakIdentityMap<ClassLoader, Boolean> SEES_AGENT = new WeakIdentityMap<>();

    private Transformer() {}

    public static void install(Instrumentation instrumentation) throws UnmodifiableClassException {
        loadAgent();
        instrumentation.addTransformer(new Transformer(), true);
        List<Class<?>> hooked = new ArrayList<>();
        for (Class<?> loaded : instrumentation.getAllLoadedClasses()) {
            if (loaded.getClassLoader() != null) {
                LibraryHooks.loaded(loaded.getName());
            }
            if (HookTable.of(loaded.getName().replace('.', '/')) != null) {
                hooked.add(loaded);
            }
        }
        instrumentation.retransformClasses(hooked.toArray(new Class<?>[0]));
    }

    /**
     * Initialises the agent's classes before any hook is in place. The JVM does not transform a class that a
     * transformer causes to load, and a class whose initialiser overflows the stack stays unusable.
     */
    private static void loadAgent() {
        RewrittenClasses.open(Recorder.instructions.rewritten);
        LoadedClasses.contains("");
        HookTable.of("");
        new Stack().iterator().next();
        FileHooks.probe(null);
        ParserHooks.position();
        NativeFiles.found(NativeFiles.absolute(""));
        ValueHooks.environment(null);
        TypeHooks.lookUp(null);
        LineNumberHooks.frame(null);
        OutsideHooks.send(null);
        NativeHooks.afterProcess();
        HidingHooks.hidesFromSecurityManager();
        RequiredHooks.missing(new Class<?>[0]);
        Probes.exit(0);
        ApplicationHooks.exit();
        BuildReaders.load(Recorder.instructions);
        LibraryHooks.loadStackReaders(Recorder.instructions);
        Recorder.isKnown(Recorder.segment, "", "");
        StaticFields.compare();
    }

    @Override
    public byte[] transform(ClassLoader loader, String name, Class<?> redefined, ProtectionDomain domain, byte[] bytes) {
        if (name == null || loader == null && HookTable.of(name) == null) {
            return null;
        }
        ThreadState threadState = ThreadState.current();
        boolean muted = threadState.muted;
        long allocated = HidingHooks.allocations(threadState);
        threadState.muted = true;
        try {
            return transform(loader, name, redefined, bytes);
        } finally {
            threadState.muted = muted;
            HidingHooks.hideAllocationsSince(threadState, allocated);
        }
    }

    private static byte[] transform(ClassLoader loader, String name, Class<?> redefined, byte[] bytes) {
        Instructions instructions = Recorder.instructions;
        Instructions.ProjectClass type = null;
        if (loader != null) {
            String binaryName = name.replace('/', '.');
            LoadedClasses.add(binaryName);
            type = instructions == null ? null : instructions.type(binaryName);
            if (type == null && redefined == null) {
                LibraryHooks.loaded(binaryName);
            }
        }
        List<Hook> hooks = HookTable.of(name);
        // A mock library's version of a class must not displace the class as it is loaded.
        String place = redefined == null ? name : name.concat(" redefined");
        byte[] changed = null;
        try {
            if (hooks != null && seesAgent(loader)) {
                changed = withHooks(place, bytes, hooks);
            }
        } catch (RuntimeException | Error e) {
            Recorder.unrecordable("the agent cannot hook " + name.replace('/', '.'), e);
        }
        if (type != null) {
            type.isDefined = true;
            if (redefined == null) {
                StaticFields.watch(loader, name.replace('/', '.'), type);
                BuildReaders.defined(name.replace('/', '.'), type);
            }
            try {
                type.loadingMethods = LoadingMethods.in(bytes);
                if (seesAgent(loader)) {
                    return withProbes(place, changed != null ? changed : bytes, type);
                }
            } catch (RuntimeException | Error e) {
                // The class is reported as unprobed, which makes every test depend on all code.
            }
            Recorder.code(Recorder.state(ProbeInserter.UNPROBED), type.first);
        }
        return changed;
    }

    private static byte[] withHooks(String place, byte[] bytes, List<Hook> hooks) {
        RewrittenClasses.Key key = new RewrittenClasses.Key("hooks ".concat(place), bytes, "");
        byte[] kept = key.get();
        return kept != null ? kept : HookInserter.insert(bytes, hooks, key);
    }

    private static byte[] withProbes(String place, byte[] bytes, Instructions.ProjectClass type) {
        RewrittenClasses.Key key = new RewrittenClasses.Key(place, bytes, type.first + " " + type.staticFields.isEmpty() + type.methods);
        byte[] kept = key.get();
        return kept != null ? kept : ProbeInserter.insert(bytes, type, key);
    }

    /**
     * Whether a loader finds the agent's classes. An OSGi-style loader hides the boot class path, and a probe would
     * then break the test.
     */
    private static boolean seesAgent(ClassLoader loader) {
        Boolean sees = loader == null ? Boolean.TRUE : SEES_AGENT.get(loader);
        if (sees == null) {
            try {
                sees = Class.forName(Probes.class.getName(), false, loader) == Probes.class;
            } catch (ClassNotFoundException | LinkageError e) {
                sees = false;
            }
            SEES_AGENT.put(loader, sees);
        }
        return sees;
    }
}
