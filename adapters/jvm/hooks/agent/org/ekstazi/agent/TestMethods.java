package org.ekstazi.agent;

import java.lang.annotation.Annotation;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Test methods as units. While one runs, it is open in place of its class, so the class keeps only what serves all its
 * methods. A method that the plan lacks, or that a framework's hooks cannot tell apart, runs as such a part of the class.
 */
final class TestMethods {
    /** By class, the method that is open in its place. */
    private static final Map<String, Open> OPEN = new ConcurrentHashMap<>();

    private TestMethods() {}

    static void reset() {
        OPEN.clear();
    }

    /** Starts a bracket for a method of an open class, unless it must not run. Returns whether it must not. */
    static boolean enter(String type, String name) {
        Plan plan = Recorder.plan;
        String unit = type + "#" + name;
        if (plan == null || plan.classOfMethod(unit) == null || OPEN.containsKey(type)) {
            Runners.brackets().add(null);
            return false;
        }
        if (plan.skips(unit)) {
            Recorder.outcome("incomplete", unit, "it was skipped");
            return true;
        }
        if (plan.gate.leaves(type, unit)) {
            return true;
        }
        Runners.brackets().add(unit);
        OPEN.put(type, new Open(unit, Recorder.handOver(type, "begin", unit, 1)));
        return false;
    }

    /** Gives the time back to the class. Returns false if the unit is no method. */
    static boolean leave(String unit) {
        Plan plan = Recorder.plan;
        String type = plan == null ? null : plan.classOfMethod(unit);
        Open open = type == null ? null : OPEN.remove(type);
        if (open != null) {
            Recorder.handOver(unit, "prepare", type, open.openingsOfClass);
        }
        return open != null;
    }

    /** The unit that a failure in this class belongs to now. */
    static String blamed(String type) {
        Open open = OPEN.get(type);
        return open == null ? type : open.unit;
    }

    /** Whether a class has an annotation with one of these names: its own, a supertype's, or through another. */
    static boolean isAnnotated(Class<?> type, Set<String> names) {
        return isAnnotated(type, names, new HashSet<Class<?>>());
    }

    private static boolean isAnnotated(Class<?> type, Set<String> names, Set<Class<?>> seen) {
        if (type == null || !seen.add(type)) {
            return false;
        }
        boolean found = names.contains(type.getName()) || isAnnotated(type.getSuperclass(), names, seen);
        for (Class<?> implemented : type.getInterfaces()) {
            found |= isAnnotated(implemented, names, seen);
        }
        for (Annotation annotation : type.getDeclaredAnnotations()) {
            found |= isAnnotated(annotation.annotationType(), names, seen);
        }
        return found;
    }

    private static final class Open {
        final String unit;
        final int openingsOfClass;

        Open(String unit, int openingsOfClass) {
            this.unit = unit;
            this.openingsOfClass = openingsOfClass;
        }
    }
}
