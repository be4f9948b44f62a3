package org.ekstazi.agent;

import java.util.Collections;
import java.util.Map;
import java.util.Properties;

/** What the JDK and Spring call when they look at variables and properties. Only names are reported, never values. */
public final class ValueHooks {
    private static final Use VARIABLE = Use.of("variable");
    private static final Use PROPERTY = Use.of("property");
    private static final Use VARIABLES = Use.of("variables");
    private static final Use PROPERTIES = Use.of("properties");
    private static final Use STAMP = Use.of("stamp");
    private static final Use ALL_VARIABLES = new Walk("variables");
    private static final Use ALL_PROPERTIES = new Walk("properties");

    private static final String HOOKED_ENVIRONMENT = "java.lang.ProcessEnvironment$StringEnvironment";
    private static final Class<?> UNMODIFIABLE_MAP = Collections.unmodifiableMap(new java.util.HashMap<String, String>()).getClass();
    private static final Heap.Slot WRAPPED_MAP = Heap.slot(UNMODIFIABLE_MAP, "m");

    /** The map of variables with hooks that the JDK last handed out, or null. */
    static volatile Map<?, ?> hookedEnvironment;
    /** Stands for the system properties in the self-test, which must not change those. */
    static final Properties SAMPLE_PROPERTIES = new Properties();

    /** Code may have kept this table, and read it while a test has put a copy in its place. */
    private static final Object FIRST_PROPERTIES = System.getProperties();
    /** Kept here because asking {@code System} for it would call the security manager from inside a hook. */
    private static volatile Object systemProperties;

    private ValueHooks() {}

    /** {@code System} is asked for a variable. Once a library has faked the environment, no other hook sees that. */
    public static void variableOfSystem(Object name) {
        Witness.hears("variable of System", (String) name);
        variable(name);
    }

    public static void variable(Object name) {
        if (name instanceof String) {
            VARIABLE.report((String) name);
        }
    }

    /**
     * The JDK hands out all variables as a map. A library that fakes the environment puts a copy in its place, which has
     * no hooks, so whoever gets that may read any variable.
     */
    public static void environment(Object variables) {
        Object map = variables != null && variables.getClass() == UNMODIFIABLE_MAP ? WRAPPED_MAP.reference(variables) : variables;
        Witness.hears("environment", "");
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
        Witness.hears("new properties", "");
        Strand strand = Strand.current();
        boolean muted = strand.muted;
        strand.muted = true;
        try {
            systemProperties = System.getProperties();
        } finally {
            strand.muted = muted;
        }
    }

    private static boolean isSystem(Object table) {
        return table == systemProperties || table == FIRST_PROPERTIES || table == SAMPLE_PROPERTIES;
    }

    /** Spring Boot asks its copy of the environment for a name, which any spelling of that name's first word may answer. */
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

    /** Spring Boot is asked for an entry of the build's or the commit's stamps. */
    public static void stamp(Object stamps, Object entry) {
        boolean git = stamps.getClass().getName().endsWith("GitProperties");
        String file = git ? "git.properties#" : "META-INF/build-info.properties#";
        STAMP.report(entry == null ? file : file + (git ? "git." : "build.") + entry);
    }

    public static void allStamps(Object stamps) {
        stamp(stamps, null);
    }

    private static final class Walk extends Use {
        private final String kind;

        Walk(String kind) {
            super("all " + kind);
            this.kind = kind;
        }

        @Override
        String[] describe(Plan plan, String nothing, Origin origin) {
            return origin.isRunner || origin.group == null ? null : new String[] {"use", kind, origin.group, origin.note};
        }

        @Override
        boolean isNarrow(Origin origin) {
            return !origin.group.isEmpty();
        }
    }
}
