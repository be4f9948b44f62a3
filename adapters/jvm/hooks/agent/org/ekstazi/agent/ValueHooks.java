package org.ekstazi.agent;

/** What the JDK and Spring call when they look at variables and properties. Only names are reported, never values. */
public final class ValueHooks {
    private static final Use VARIABLE = Use.of("variable");
    private static final Use PROPERTY = Use.of("property");
    private static final Use VARIABLES = Use.of("variables");
    private static final Use PROPERTIES = Use.of("properties");
    private static final Use STAMP = Use.of("stamp");
    private static final Use ALL_VARIABLES = new Walk("variables");
    private static final Use ALL_PROPERTIES = new Walk("properties");

    /** Kept here because asking {@code System} for it would call the security manager from inside a hook. */
    private static volatile Object systemProperties;

    private ValueHooks() {}

    public static void variable(Object name) {
        if (name instanceof String) {
            VARIABLE.report((String) name);
        }
    }

    public static void allVariables() {
        ALL_VARIABLES.report("");
    }

    public static void property(Object table, Object name) {
        if (table == systemProperties && name instanceof String) {
            PROPERTY.report((String) name);
        }
    }

    public static void allProperties(Object table) {
        if (table == systemProperties) {
            ALL_PROPERTIES.report("");
        }
    }

    public static void propertiesReplaced() {
        systemProperties = System.getProperties();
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
