package org.ekstazi.agent.jdk;

import org.ekstazi.agent.runtime.HidingHooks;
import org.ekstazi.agent.runtime.Instructions;
import org.ekstazi.agent.runtime.ThreadState;
import org.ekstazi.agent.util.ClassNames;
import org.ekstazi.agent.util.StackSearch;

/** Finds on the stack who requests something from a library: the project, the JDK, or a library's class by its name. */
final class Requester {
    private static final String PROJECT = "by the project";
    /** The JDK caches providers, drivers and handlers for all later callers. */
    private static final String PLATFORM = "by the platform";

    /** The parts of the JDK that only look up what their caller names, and cache nothing for other callers. */
    private static final String[] PASS_THROUGH = {
        "java.lang.Class", "java.lang.Module", "java.lang.Iterable", "java.lang.CompoundEnumeration", "java.lang.Package",
        "java.lang.reflect.", "java.lang.invoke.", "jdk.internal.reflect.", "sun.reflect.", "sun.invoke.",
        "java.security.AccessController", "java.net.URLClassLoader", "jdk.internal.loader.", "sun.misc.URLClassPath",
        "sun.misc.Launcher", "sun.misc.CompoundEnumeration", "java.util.ServiceLoader", "java.util.ResourceBundle",
        "java.io.ObjectInputStream", "java.io.ObjectStreamClass", "java.beans.", "com.sun.beans.", "java.util.stream.",
        "java.util.concurrent.ConcurrentHashMap", "java.util.HashMap", "java.util.Iterator", "java.util.Spliterators",
        "java.util.Collections", "java.util.ArrayList", "java.util.Optional", "java.util.Enumeration"};
    /** These packages resolve only names that appear in a class file, which the binary reads for itself. */
    private static final String[] RESOLVERS = {"sun.reflect.annotation.", "sun.reflect.generics."};
    private static final String[] ACCESSORS = {"sun.reflect.Generated", "jdk.internal.reflect.Generated"};
    /** Parts of the names of classes that were generated at run time. */
    private static final String[] GENERATED = {"$$", "$Proxy", "$MockitoMock$", "$ByteBuddy$", "$HibernateProxy"};
    private static final String[] LOADERS = {"jdk.internal.loader.", "sun.misc.URLClassPath", "java.net.URLClassLoader"};

    private Requester() {}

    /** Who requests a class or a resource, or null if the JVM only resolves a name in a class file. */
    static String ofEntry(Instructions instructions) {
        return new StackSearch<String>(PLATFORM) {
            private boolean isLoading;

            @Override
            protected void read(String type) {
                if (instructions.type(type) != null) {
                    answer(PROJECT);
                    return;
                }
                boolean isJdk = ClassNames.isJdk(type);
                String method = method();
                boolean isLinking = isLoading && (isJdk && isNative() && !method.equals("invoke0") || ClassNames.startsWithAny(type, ACCESSORS));
                isLoading = method.equals("loadClass");
                if (isLinking || ClassNames.startsWithAny(type, RESOLVERS)) {
                    answer(null);
                } else if (isLoading || method.equals("findClass") || isGenerated(type)) {
                    return;
                } else if (!isJdk) {
                    answer(type);
                } else if (method.equals("<clinit>") || !ClassNames.startsWithAny(type, PASS_THROUGH)) {
                    // Outside `java.`, a library may use the JDK's prefixes too, as javax.servlet does.
                    answer(type.startsWith("java.") ? PLATFORM : type);
                }
            }
        }.run();
    }

    /** Whether it is surely the JVM that calls {@code loadClass}. */
    static boolean isJvm(Instructions instructions) {
        ThreadState threadState = ThreadState.current();
        boolean muted = threadState.muted;
        long allocated = HidingHooks.allocations(threadState);
        threadState.muted = true;
        try {
            return new StackSearch<Boolean>(false) {
                @Override
                protected void read(String type) {
                    Instructions.ProjectClass own = instructions.type(type);
                    if (own != null) {
                        answer(own.loadingMethods != null && !own.loadingMethods.contains(method()));
                    } else if (!method().equals("loadClass")) {
                        answer(isGenerated(type) || ClassNames.isJdk(type) && isNative() && !method().equals("invoke0"));
                    }
                }
            }.run();
        } finally {
            threadState.muted = muted;
            HidingHooks.hideAllocationsSince(threadState, allocated);
        }
    }

    /**
     * Who reads a jar, or null if a class loader does. The loader's caller has then been reported by {@link #ofEntry}.
     */
    static String ofJar(Instructions instructions) {
        return new StackSearch<String>(PLATFORM) {
            @Override
            protected void read(String type) {
                if (instructions.type(type) != null) {
                    answer(PROJECT);
                } else if (ClassNames.startsWithAny(type, LOADERS) || type.startsWith("sun.net.www.protocol.jar.URLJarFile")) {
                    answer(null);
                } else if (!ClassNames.isJdk(type) && !isGenerated(type)) {
                    answer(type);
                }
            }
        }.run();
    }

    private static boolean isGenerated(String type) {
        return ClassNames.containsAny(type, GENERATED);
    }
}
