package org.ekstazi.agent.jdk;

import java.util.Collections;
import java.util.Map;
import java.util.Properties;
import org.ekstazi.agent.runtime.HidingHooks;
import org.ekstazi.agent.runtime.Instructions;
import org.ekstazi.agent.runtime.Recorder;
import org.ekstazi.agent.runtime.SelfTestLog;
import org.ekstazi.agent.runtime.ThreadState;
import org.ekstazi.agent.util.Stack;
import org.ekstazi.agent.util.UnsafeAccess;

/**
 * The hooks that the JDK and Spring call when they read variables and properties. Only names are reported, never
 * values.
 */
public final class ValueHooks {
    private static final InputReporter VARIABLE = InputReporter.of("variable");
    private static final InputReporter PROPERTY = InputReporter.of("property");
    private static final InputReporter VARIABLES = InputReporter.of("variables");
    private static final InputReporter PROPERTIES = InputReporter.of("properties");
    private static final InputReporter STAMP = InputReporter.of("stamp");
    private static final WalkReporter ALL_VARIABLES = new WalkReporter("variables");
    private static final WalkReporter ALL_PROPERTIES = new WalkReporter("properties");
    private static final InputReporter WALKED_VARIABLE = new WalkedNameReporter("variable", ALL_VARIABLES);
    private static final InputReporter WALKED_PROPERTY = new WalkedNameReporter("property", ALL_PROPERTIES);

    private static final String UNIX_ENVIRONMENT = "java.lang.ProcessEnvironment$StringEnvironment";
    /** Its hooks are whole only behind the wrapper that {@code System.getenv()} puts around it. */
    private static final String WINDOWS_ENVIRONMENT = "java.lang.ProcessEnvironment";
    private static final Class<?> UNMODIFIABLE_MAP = Collections.unmodifiableMap(new java.util.HashMap<String, String>()).getClass();
    private static final UnsafeAccess.Slot WRAPPED_MAP = UnsafeAccess.slot(UNMODIFIABLE_MAP, "m");

    /** The hooked map of variables that the JDK last returned, or null. The self-test checks it. */
    public static volatile Map<?, ?> hookedEnvironment;
    /** Takes the place of the system properties in the self-test, which must not change the real ones. */
    public static final Properties SAMPLE_PROPERTIES = new Properties();

    /** The system properties at start-up. Code may keep this table, and read it after a test has installed a copy. */
    private static final Object FIRST_PROPERTIES = System.getProperties();
    /** Kept here because asking {@code System} for it would call the security manager from inside a hook. */
    private static volatile Object systemProperties;

    static {
        // No class may be loaded from inside a hook.
        Walks.handedOut(null);
    }

    private ValueHooks() {}

    /** {@code System} is asked for a variable. Once a library has faked the environment, no other hook sees that. */
    public static void variableOfSystem(Object name) {
        SelfTestLog.captures("variable of System", (String) name);
        variable(name);
    }

    public static void variable(Object name) {
        if (name instanceof String) {
            (Walks.handedOut(name) ? WALKED_VARIABLE : VARIABLE).report((String) name);
        }
    }

    /**
     * The JDK returns all variables as a map. A library that fakes the environment replaces that map with a copy that
     * has no hooks, so code that gets the copy counts as reading every variable.
     */
    public static void environment(Object variables) {
        Object map = variables != null && variables.getClass() == UNMODIFIABLE_MAP ? WRAPPED_MAP.reference(variables) : variables;
        SelfTestLog.captures("environment", "");
        if (map != null && map.getClass().getName().equals(UNIX_ENVIRONMENT)) {
            hookedEnvironment = (Map<?, ?>) map;
        } else if (map != variables && isWindowsEnvironment(map)) {
            hookedEnvironment = (Map<?, ?>) variables;
        } else if (map != null) {
            unwatchedVariables();
        }
    }

    /** Code has a map of the variables that no hook watches. Who walks it later is not known, so all count. */
    static void unwatchedVariables() {
        ALL_VARIABLES.report("");
    }

    public static void allVariables() {
        ALL_VARIABLES.walk(hookedEnvironment);
    }

    /** An unmodifiable map is asked for a key. */
    public static void variableIn(Object wrapped, Object name) {
        if (isWindowsEnvironment(wrapped)) {
            variable(name);
        }
    }

    public static void allVariablesIn(Object wrapped) {
        if (isWindowsEnvironment(wrapped)) {
            allVariables();
        }
    }

    private static boolean isWindowsEnvironment(Object map) {
        return map != null && map.getClass().getName().equals(WINDOWS_ENVIRONMENT);
    }

    public static void property(Object table, Object name) {
        if (isSystem(table) && name instanceof String) {
            (Walks.handedOut(name) ? WALKED_PROPERTY : PROPERTY).report((String) name);
        }
    }

    public static void allProperties(Object table) {
        if (isSystem(table)) {
            // A subclass would notice a call.
            ALL_PROPERTIES.walk(table.getClass() == Properties.class ? (Properties) table : null);
        }
    }

    public static void propertiesReplaced() {
        SelfTestLog.captures("new properties", "");
        ThreadState threadState = ThreadState.current();
        boolean muted = threadState.muted;
        threadState.muted = true;
        try {
            systemProperties = System.getProperties();
        } finally {
            threadState.muted = muted;
        }
    }

    private static boolean isSystem(Object table) {
        return table == systemProperties || table == FIRST_PROPERTIES || table == SAMPLE_PROPERTIES;
    }

    /** Spring Boot looks up a name in its copy of the environment. Any spelling of the name's first word may match. */
    public static void relaxedName(Object name) {
        if (name != null) {
            String text = name.toString();
            int end = 0;
            while (end < text.length() && text.charAt(end) != '.' && text.charAt(end) != '[') {
                end++;
            }
            VARIABLES.report(text.substring(0, end));
            PROPERTIES.report(text.substring(0, end));
        }
    }

    /** Spring Boot is asked for a stamp: an entry of {@code build-info.properties} or {@code git.properties}. */
    public static void stamp(Object stamps, Object entry) {
        boolean git = stamps.getClass().getName().endsWith("GitProperties");
        String file = git ? "git.properties#" : "META-INF/build-info.properties#";
        STAMP.report(entry == null ? file : file + (git ? "git." : "build.") + entry);
    }

    public static void allStamps(Object stamps) {
        stamp(stamps, null);
    }

    /** Reports a walk. The thing that it uses is the list of the classes that walk. */
    private static final class WalkReporter extends InputReporter {
        private final String kind;

        WalkReporter(String kind) {
            super("all " + kind);
            this.kind = kind;
        }

        void walk(Map<?, ?> table) {
            Instructions instructions = Recorder.instructions;
            report(instructions == null || SelfTestLog.isActive() ? "" : inspect(instructions, table));
        }

        /** Notes the table's names, and returns the classes that walk it. */
        private static String inspect(Instructions instructions, Map<?, ?> table) {
            ThreadState threadState = ThreadState.current();
            if (threadState.muted) {
                return "";
            }
            long allocated = HidingHooks.allocations(threadState);
            threadState.muted = true;
            try {
                Walks.remember(table);
                return Walks.classes(instructions, new Stack());
            } catch (RuntimeException changedMeanwhile) {
                return "";
            } finally {
                threadState.muted = false;
                HidingHooks.hideAllocationsSince(threadState, allocated);
            }
        }

        @Override
        String[] describe(Instructions instructions, String classes, Origin origin) {
            if (origin.isRunner || origin.group == null) {
                return null;
            }
            // The empty group before the bar has all names, and the binary may narrow it.
            String group = origin.group.isEmpty() && !classes.isEmpty() ? "|by ".concat(classes) : origin.group;
            return new String[] {"use", kind, group, origin.note};
        }

        @Override
        boolean coversOnlyPart(Origin origin) {
            return !origin.group.isEmpty();
        }
    }

    /** Reports a look-up of a name that came out of a walk. By a library, that is one more way to copy the table. */
    private static final class WalkedNameReporter extends InputReporter {
        private final String kind;
        private final WalkReporter walk;

        WalkedNameReporter(String kind, WalkReporter walk) {
            super("walked " + kind);
            this.kind = kind;
            this.walk = walk;
        }

        @Override
        String[] describe(Instructions instructions, String name, Origin origin) {
            String classes = Walks.classes(instructions, origin.stack);
            if (classes == null) {
                return null;
            } else if (origin.group != null && !classes.isEmpty()) {
                return walk.describe(instructions, classes, origin);
            }
            return origin.isRunner ? null : new String[] {"use", kind, name, origin.note};
        }

        @Override
        boolean coversOnlyPart(Origin origin) {
            return true;
        }
    }
}
