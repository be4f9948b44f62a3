package org.ekstazi.agent.util;

/** Tells from a binary class name whose class it is. */
public final class ClassNames {
    private static final String[] JDK = {"java.", "javax.", "jdk.", "sun.", "com.sun."};

    private ClassNames() {}

    public static boolean isAgent(String type) {
        return type.startsWith("org.ekstazi.agent.");
    }

    public static boolean isJdk(String type) {
        return startsWithAny(type, JDK);
    }

    public static boolean containsAny(String type, String[] parts) {
        for (String part : parts) {
            if (type.contains(part)) {
                return true;
            }
        }
        return false;
    }

    public static boolean startsWithAny(String type, String[] prefixes) {
        for (String prefix : prefixes) {
            if (type.startsWith(prefix)) {
                return true;
            }
        }
        return false;
    }
}
