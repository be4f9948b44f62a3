package org.ekstazi.agent.jdk;

import java.util.Collections;
import java.util.Map;
import java.util.Properties;
import org.ekstazi.agent.runtime.Instructions;
import org.ekstazi.agent.runtime.SelfTestLog;
import org.ekstazi.agent.runtime.ThreadState;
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
    private static final InputReporter ALL_VARIABLES = new EnumerationReporter("variables");
    private static final InputReporter ALL_PROPERTIES = new EnumerationReporter("properties");

    private static final String HOOKED_ENVIRONMENT = "java.lang.ProcessEnvironment$StringEnvironment";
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

    private ValueHooks() {}

    /** {@code System} is asked for a variable. Once a library has faked the environment, no other hook sees that. */
    public static void variableOfSystem(Object name) {
        SelfTestLog.captures("variable of System", (String) name);
        variable(name);
    }

    public static void variable(Object name) {
        if (name instanceof String) {
            VARIABLE.report((String) name);
        }
    }

    /**
     * The JDK returns all variables as a map. A library that fakes the environment replaces that map with a copy that
     * has no hooks, so code that gets the copy counts as reading every variable.
     */
    public static void environment(Object variables) {
        Object map = variables != null && variables.getClass() == UNMODIFIABLE_MAP ? WRAPPED_MAP.reference(variables) : variables;
        SelfTestLog.captures("environment", "");
        if (map != null && map.getClass().getName().equals(HOOKED_ENVIRONMENT)) {
            hookedEnvironment = (Map<?, ?>) map;
        } else if (map != null) {
            allVariables();
        }
    }

    public static void allVariables() {
        ALL_VARIABLES.report("");
    }

    public static void property(Object table, Object name) {
        if (isSystem(table) && name instanceof String) {
            PROPERTY.report((String) name);
        }
    }

    public static void allProperties(Object table) {
        if (isSystem(table)) {
            ALL_PROPERTIES.report("");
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

    private static final class EnumerationReporter extends InputReporter {
        private final String kind;

        EnumerationReporter(String kind) {
            super("all " + kind);
            this.kind = kind;
        }

        @Override
        String[] describe(Instructions instructions, String nothing, Origin origin) {
            return origin.isRunner || origin.group == null ? null : new String[] {"use", kind, origin.group, origin.note};
        }

        @Override
        boolean coversOnlyPart(Origin origin) {
            return !origin.group.isEmpty();
        }
    }
}
