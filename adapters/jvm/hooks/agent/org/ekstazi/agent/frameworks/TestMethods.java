package org.ekstazi.agent.frameworks;

import java.lang.annotation.Annotation;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.ekstazi.agent.runtime.Instructions;
import org.ekstazi.agent.runtime.Recorder;

/**
 * Test methods as units. While a method runs, it is open in place of its class, so the class's own record has only what
 * all its methods share. A method that the instructions lack, or that the hooks cannot tell apart, runs as a part of
 * its class.
 */
final class TestMethods {
    /** By class, the method that is open in its place. */
    private static final Map<String, Open> OPEN = new ConcurrentHashMap<>();

    private TestMethods() {}

    static void reset() {
        OPEN.clear();
    }

    /**
     * A method of an open class is about to start. Returns true if it is skipped or deferred, and otherwise pushes it
     * on the unit stack.
     */
    static boolean enter(String type, String name) {
        Instructions instructions = Recorder.instructions;
        String unit = type + "#" + name;
        if (instructions == null || instructions.classOfMethod(unit) == null || OPEN.containsKey(type)) {
            RunnerEvents.unitStack().add(null);
            return false;
        }
        if (instructions.skips(unit)) {
            Recorder.writeNow("incomplete", unit, "it was skipped");
            return true;
        }
        if (instructions.admission.defers(type, unit)) {
            return true;
        }
        RunnerEvents.unitStack().add(unit);
        OPEN.put(type, new Open(unit, Recorder.switchUnit(type, "begin", unit, 1)));
        return false;
    }

    /** Closes a method's unit and opens its class again. Returns false if the unit is not a method. */
    static boolean leave(String unit) {
        Instructions instructions = Recorder.instructions;
        String type = instructions == null ? null : instructions.classOfMethod(unit);
        Open open = type == null ? null : OPEN.remove(type);
        if (open != null) {
            Recorder.switchUnit(unit, "prepare", type, open.openingsOfClass);
        }
        return open != null;
    }

    /** The unit that a failure in this class belongs to now. */
    static String failingUnit(String type) {
        Open open = OPEN.get(type);
        return open == null ? type : open.unit;
    }

    /** Whether a class has an annotation with one of these names: its own, a supertype's, or a meta-annotation. */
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
