package org.ekstazi.agent;

/** Whose code wants something from a library, as the stack shows: the project's, the JDK's, or a class's by its name. */
final class Asker {
    private static final String PROJECT = "by the project";
    /** The JDK keeps providers, drivers and handlers for all later callers. */
    private static final String PLATFORM = "by the platform";

    /** The parts of the JDK that look for what their caller names, and keep nothing for others. */
    private static final String[] MESSENGERS = {
        "java.lang.Class", "java.lang.Module", "java.lang.Iterable", "java.lang.CompoundEnumeration", "java.lang.Package",
        "java.lang.reflect.", "java.lang.invoke.", "jdk.internal.reflect.", "sun.reflect.", "sun.invoke.",
        "java.security.AccessController", "java.net.URLClassLoader", "jdk.internal.loader.", "sun.misc.URLClassPath",
        "sun.misc.Launcher", "sun.misc.CompoundEnumeration", "java.util.ServiceLoader", "java.util.ResourceBundle",
        "java.io.ObjectInputStream", "java.io.ObjectStreamClass", "java.beans.", "com.sun.beans.", "java.util.stream.",
        "java.util.concurrent.ConcurrentHashMap", "java.util.HashMap", "java.util.Iterator", "java.util.Spliterators",
        "java.util.Collections", "java.util.ArrayList", "java.util.Optional", "java.util.Enumeration"};
    /** These resolve only names that stand in a class file, which the binary reads for itself. */
    private static final String[] RESOLVERS = {"sun.reflect.annotation.", "sun.reflect.generics."};
    private static final String[] ACCESSORS = {"sun.reflect.Generated", "jdk.internal.reflect.Generated"};
    /** What stands in the names of classes that were made at run time. */
    private static final String[] GENERATED = {"$$", "$Proxy", "$MockitoMock$", "$ByteBuddy$", "$HibernateProxy"};
    private static final String[] LOADERS = {"jdk.internal.loader.", "sun.misc.URLClassPath", "java.net.URLClassLoader"};

    private Asker() {}

    /** Who asks for a class or a resource, or null if the JVM only follows a name in a class file. */
    static String ofEntry(Plan plan) {
        boolean isLoading = false;
        for (StackTraceElement frame : new Throwable().getStackTrace()) {
            String type = frame.getClassName();
            String method = frame.getMethodName();
            if (type.startsWith("org.ekstazi.agent.")) {
                continue;
            } else if (plan.type(type) != null) {
                return PROJECT;
            }
            boolean isJdk = Origin.isJdk(type);
            boolean isLinking = isJdk && frame.isNativeMethod() && !method.equals("invoke0") || Origin.startsWithAny(type, ACCESSORS);
            if (isLoading && isLinking || Origin.startsWithAny(type, RESOLVERS)) {
                return null;
            }
            isLoading = method.equals("loadClass");
            if (isLoading || method.equals("findClass") || isGenerated(type)) {
                continue;
            } else if (!isJdk) {
                return type;
            } else if (method.equals("<clinit>") || !Origin.startsWithAny(type, MESSENGERS)) {
                // A library may have such a name too, as javax.servlet has.
                return type.startsWith("java.") ? PLATFORM : type;
            }
        }
        return PLATFORM;
    }

    /** Who reads a jar, or null if a class loader does, whose caller has been seen to ask. */
    static String ofJar(Plan plan) {
        for (StackTraceElement frame : new Throwable().getStackTrace()) {
            String type = frame.getClassName();
            if (plan.type(type) != null) {
                return PROJECT;
            } else if (Origin.startsWithAny(type, LOADERS) || type.startsWith("sun.net.www.protocol.jar.URLJarFile")) {
                return null;
            } else if (!type.startsWith("org.ekstazi.agent.") && !Origin.isJdk(type) && !isGenerated(type)) {
                return type;
            }
        }
        return PLATFORM;
    }

    private static boolean isGenerated(String type) {
        for (String mark : GENERATED) {
            if (type.contains(mark)) {
                return true;
            }
        }
        return false;
    }
}
