package org.ekstazi.agent;

import java.lang.instrument.ClassFileTransformer;
import java.lang.instrument.Instrumentation;
import java.lang.instrument.UnmodifiableClassException;
import java.security.ProtectionDomain;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Sees every class as it is loaded. It can retransform, which makes it run after JaCoCo, whose reports need
 * the untouched bytes, and again whenever Mockito redefines a class.
 */
final class Transformer implements ClassFileTransformer {
    private static final Set<String> LOADED = ConcurrentHashMap.newKeySet();
    private static final WeakIdentityMap<ClassLoader, Boolean> SEES_AGENT = new WeakIdentityMap<>();

    private Transformer() {}

    static void install(Instrumentation instrumentation) throws UnmodifiableClassException {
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
     * Initialises the agent's classes before any hook is in place. The JVM does not transform a class that
     * a transformer causes to load, and a class that is first needed on a full stack would stay unusable.
     */
    private static void loadAgent() {
        HookTable.of("");
        FileHooks.probe(null);
        Disk.found(Disk.absolute(""));
        ValueHooks.environment(null);
        TypeHooks.lookUp(null);
        LineHooks.frame(null);
        OutsideHooks.talk(null);
        Cloak.hidesFromSecurityManager();
        RequiredHooks.missing(new Class<?>[0]);
        Probes.exit(0);
        new Origin(Recorder.plan);
        Asker.ofJar(Recorder.plan);
        LibraryHooks.askForResource(null);
        Recorder.isKnown(Recorder.segment, "", "");
        StaticFields.compare();
    }

    static boolean wasLoaded(String className) {
        return LOADED.contains(className);
    }

    @Override
    public byte[] transform(ClassLoader loader, String name, Class<?> redefined, ProtectionDomain domain, byte[] bytes) {
        if (name == null || loader == null && HookTable.of(name) == null) {
            return null;
        }
        Strand strand = Strand.current();
        boolean muted = strand.muted;
        long allocated = Cloak.allocations(strand);
        strand.muted = true;
        try {
            return transform(loader, name, redefined, bytes);
        } finally {
            strand.muted = muted;
            Cloak.hideAllocationsSince(strand, allocated);
        }
    }

    private static byte[] transform(ClassLoader loader, String name, Class<?> redefined, byte[] bytes) {
        Plan plan = Recorder.plan;
        Plan.Type type = null;
        if (loader != null) {
            String binaryName = name.replace('/', '.');
            LOADED.add(binaryName);
            type = plan == null ? null : plan.type(binaryName);
            if (type == null && redefined == null) {
                LibraryHooks.loaded(binaryName);
            }
        }
        List<Hook> hooks = HookTable.of(name);
        byte[] changed = null;
        try {
            if (hooks != null && seesAgent(loader)) {
                changed = HookInserter.insert(bytes, hooks);
            }
        } catch (RuntimeException | Error e) {
            Recorder.doubt("the agent cannot hook " + name.replace('/', '.'), e);
        }
        if (type != null) {
            if (redefined == null) {
                StaticFields.watch(loader, name.replace('/', '.'), type);
            }
            try {
                if (seesAgent(loader)) {
                    return ProbeInserter.insert(changed != null ? changed : bytes, type);
                }
            } catch (RuntimeException | Error e) {
                // The class is reported as unprobed, which makes every test depend on all code.
            }
            Recorder.code(Recorder.state(ProbeInserter.UNPROBED), type.first);
        }
        return changed;
    }

    /** A loader of an OSGi kind hides the boot class path, and a probe there would break the test. */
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
