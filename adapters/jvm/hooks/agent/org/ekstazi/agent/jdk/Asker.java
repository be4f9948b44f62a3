package org.ekstazi.agent.jdk;

import java.util.Locale;
import org.ekstazi.agent.runtime.Instructions;
import org.ekstazi.agent.util.ClassNames;
import org.ekstazi.agent.util.Stack;

/** Who reflects on a class of the project, as the stack shows down to the nearest code of the project or of a test. */
final class Asker {
    /** The parts of the JDK that only ask what their caller asks, and keep no answer for other callers. */
    private static final String[] PASS_THROUGH = {
        "java.lang.Class", "java.lang.reflect.Method", "java.lang.invoke.MethodHandles", "java.security.AccessController",
        "jdk.internal.reflect.", "sun.reflect.Native", "sun.reflect.Delegating", "sun.reflect.Generated"};
    /** The parts of the JDK that list declared methods only to pick out some for their own use. */
    private static final String[] JDK_FRAMEWORKS = {
        "java.io.ObjectStreamClass", "java.beans.", "com.sun.beans.", "sun.reflect.annotation.", "com.sun.xml.", "com.sun.jmx."};
    /**
     * Containers, mappers, mocks and runners that use a private method only if it is annotated, named or an accessor.
     * Leaving one out costs only precision: its lists then count in full whenever the project's code has called it.
     */
    private static final String[] FRAMEWORKS = {
        "org.springframework.", "org.aspectj.", "io.quarkus.", "com.google.inject.", "org.jboss.weld.", "org.jboss.resteasy.",
        "org.glassfish.", "org.hibernate.", "org.eclipse.persistence.", "org.apache.ibatis.", "com.fasterxml.", "tools.jackson.",
        "org.eclipse.yasson.", "org.mockito.", "org.easymock.", "net.bytebuddy.", "org.junit.", "junit.", "org.testng.",
        "org.apache.maven.surefire.", "org.gradle.api.internal.tasks.testing."};
    /** The parts of those frameworks that may hand a whole list to their caller, by package and by a word in the name. */
    private static final String[] UTILITY_PACKAGES = {
        "org.springframework.core.", "org.junit.platform.commons.", "org.junit.internal.MethodSorter", "net.bytebuddy.", "com.fasterxml.classmate."};
    private static final String[] UTILITY_WORDS = {"util", "reflect", "introspect", "helper"};
    private static final String[] TEST_FRAMEWORKS = {"org.junit.", "junit.", "org.testng."};
    private static final String DYNAMIC_TEST = "org.junit.jupiter.engine.descriptor.DynamicTestTestDescriptor";
    private static final String SERVLET = ".servlet.http.HttpServlet";
    /** Parts of the names of proxies, which reflect for the code that made them. */
    private static final String[] GENERATED = {"$$", "$MockitoMock$", "$ByteBuddy$", "$HibernateProxy"};

    /** Whether the JDK asks for itself. It may keep the answer for any later caller. */
    boolean isPlatform;
    /** The nearest class of a library, or null. */
    String nearest;
    /** The nearest class of a library that is not just a framework's utility, or null. */
    String user;
    /** Whether the code that gets the answer is a known framework, or such a part of the JDK. */
    boolean isFramework;
    /** The nearest class of the project, or null. */
    String project;
    /** Whether the project's code has made the call, or a test whose code is in a library. */
    boolean isCalledByTest;

    Asker(Instructions instructions) {
        boolean isInvoked = false;
        // A framework may consume a lazy stream of the project's, whose method references leave no frame.
        boolean isStreamed = false;
        for (StackTraceElement frame : new Stack()) {
            String type = frame.getClassName();
            if (instructions.type(type) != null) {
                project = type;
                isCalledByTest = true;
                return;
            } else if (ClassNames.isAgent(type) || ClassNames.containsAny(type, GENERATED)) {
                continue;
            } else if (ClassNames.isJdk(type)) {
                isInvoked |= type.equals("java.lang.reflect.Method");
                isStreamed |= nearest == null && type.startsWith("java.util.stream.");
                isPlatform |= nearest == null && !ClassNames.startsWithAny(type, PASS_THROUGH);
                isFramework |= nearest == null && ClassNames.startsWithAny(type, JDK_FRAMEWORKS);
                continue;
            }
            if (isInvoked && ClassNames.startsWithAny(type, TEST_FRAMEWORKS) || type.startsWith(DYNAMIC_TEST)) {
                isCalledByTest = true;
                return;
            }
            if (user != null && type.endsWith(SERVLET)) {
                // The project's filters only pass a request on, so the library that serves it acts by itself.
                return;
            }
            isInvoked = false;
            nearest = nearest == null ? type : nearest;
            if (user == null) {
                boolean isKnown = ClassNames.startsWithAny(type, FRAMEWORKS);
                if (!isKnown || !isUtility(type)) {
                    user = type;
                    isFramework |= isKnown && !isStreamed;
                }
            }
        }
    }

    private static boolean isUtility(String type) {
        return ClassNames.startsWithAny(type, UTILITY_PACKAGES) || ClassNames.containsAny(type.toLowerCase(Locale.ROOT), UTILITY_WORDS);
    }
}
