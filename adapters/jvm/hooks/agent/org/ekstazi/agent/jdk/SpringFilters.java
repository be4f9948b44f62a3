package org.ekstazi.agent.jdk;

import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.util.Set;
import java.util.TreeSet;
import org.ekstazi.agent.runtime.Instructions;
import org.ekstazi.agent.runtime.Recorder;
import org.ekstazi.agent.runtime.ThreadState;

/**
 * Reads from Spring's scanners what they look for. The result is a list of marks: annotations and supertypes, of which
 * a class needs one. It is null if a scanner may take up any class, or is not built as expected.
 */
final class SpringFilters {
    static final String SEPARATOR = ", ";

    private static final String SCANNER = "org.springframework.context.annotation.ClassPathScanningCandidateComponentProvider";
    private static final String FILTERS = "org.springframework.core.type.filter.";
    private static final String REPOSITORIES = "org.springframework.data.repository.config.RepositoryComponentProvider$";

    private SpringFilters() {}

    static String ofComponents(Object scanner) {
        return marksOf(scanner, true);
    }

    static String ofEntities(Object scanner) {
        return marksOf(scanner, false);
    }

    /** Whether a resolver reads its patterns in Ant's way. */
    static boolean hasUsualMatcher(Object resolver) {
        Object matcher = Getters.call(resolver, "getPathMatcher");
        return matcher != null && matcher.getClass().getName().equals("org.springframework.util.AntPathMatcher");
    }

    /** The name of the class that this metadata describes. If there is none, the trace is unrecordable. */
    static String classNameOf(Object metadata) {
        Object name = Getters.call(metadata, "getClassName");
        if (name == null) {
            Recorder.unrecordable("the agent cannot tell which class Spring has read");
        }
        return (String) name;
    }

    private static String marksOf(Object scanner, boolean isForComponents) {
        ThreadState threadState = ThreadState.current();
        boolean muted = threadState.muted;
        threadState.muted = true;
        try {
            if (isForComponents && !leavesChoiceToFilters(scanner)) {
                return null;
            }
            Set<String> marks = new TreeSet<>();
            boolean areKnown = addMarks(field(scanner, isForComponents ? "includeFilters" : "entityTypeFilters"), marks);
            return areKnown && !marks.isEmpty() ? String.join(SEPARATOR, marks) : null;
        } catch (ReflectiveOperationException | RuntimeException | LinkageError unexpected) {
            // Without marks, all that the scan does is reported.
            return null;
        } finally {
            threadState.muted = muted;
        }
    }

    /** Whether only Spring's own code sees a class before an including filter has matched it. */
    private static boolean leavesChoiceToFilters(Object scanner) throws ReflectiveOperationException {
        for (Object filter : (Iterable<?>) field(scanner, "excludeFilters")) {
            if (!filter.getClass().getName().startsWith("org.springframework.")) {
                return false;
            }
        }
        Instructions instructions = Recorder.instructions;
        Class<?> type = scanner.getClass();
        for (; !type.getName().equals(SCANNER); type = type.getSuperclass()) {
            if (instructions == null || instructions.type(type.getName()) != null || takesReader(type, "isCandidateComponent")) {
                return false;
            }
        }
        // The hook in this method tells the work of conditions from the scan's own.
        return takesReader(type, "isConditionMatch");
    }

    private static boolean takesReader(Class<?> type, String name) {
        for (Method method : type.getDeclaredMethods()) {
            if (method.getName().equals(name) && method.getParameterCount() == 1
                    && method.getParameterTypes()[0].getName().endsWith(".MetadataReader")) {
                return true;
            }
        }
        return false;
    }

    /** Adds the marks of these filters, and tells whether all of them have marks. */
    private static boolean addMarks(Object filters, Set<String> marks) throws ReflectiveOperationException {
        for (Object filter : (Iterable<?>) filters) {
            String kind = filter.getClass().getName();
            boolean isKnown;
            if (kind.equals(FILTERS + "AnnotationTypeFilter")) {
                isKnown = addMark(field(filter, "annotationType"), marks);
            } else if (kind.equals(FILTERS + "AssignableTypeFilter") || kind.equals(REPOSITORIES + "InterfaceTypeFilter")) {
                isKnown = addMark(field(filter, "targetType"), marks);
            } else {
                isKnown = kind.equals(REPOSITORIES + "AllTypeFilter") && addMarks(field(filter, "delegates"), marks);
            }
            if (!isKnown) {
                return false;
            }
        }
        return true;
    }

    /** A type of the JDK is no mark, since the binary does not follow what the JDK's classes inherit. */
    private static boolean addMark(Object mark, Set<String> marks) {
        Class<?> type = (Class<?>) mark;
        marks.add(type.getName());
        return type.getClassLoader() != null && type.getClassLoader() != ClassLoader.getSystemClassLoader().getParent();
    }

    private static Object field(Object owner, String name) throws ReflectiveOperationException {
        // The topmost declaration is Spring's. A subclass may have a field of the same name for itself.
        Field found = null;
        for (Class<?> type = owner.getClass(); type != Object.class; type = type.getSuperclass()) {
            for (Field field : type.getDeclaredFields()) {
                found = field.getName().equals(name) ? field : found;
            }
        }
        if (found == null) {
            throw new NoSuchFieldException(name);
        }
        found.setAccessible(true);
        return found.get(owner);
    }
}
