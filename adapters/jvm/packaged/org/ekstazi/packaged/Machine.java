package org.ekstazi.packaged;

import java.io.File;
import java.util.Locale;

/** The platform that this JVM runs on. */
final class Machine {
    private static final String SYSTEM = System.getProperty("os.name", "").toLowerCase(Locale.ROOT);
    private static final boolean IS_WINDOWS = SYSTEM.startsWith("windows");
    private static final boolean IS_MAC = SYSTEM.startsWith("mac");

    private Machine() {}

    /** The classifier of this platform's artifacts, as protoc spells it. */
    static String classifier() {
        String processor = System.getProperty("os.arch", "").replace("amd64", "x86_64").replace("aarch64", "aarch_64");
        return (IS_WINDOWS ? "windows" : IS_MAC ? "osx" : SYSTEM) + "-" + processor;
    }

    static String program(String name) {
        return IS_WINDOWS ? name + ".exe" : name;
    }

    /** The folder in which the binary keeps its hooks too. */
    static File cache() {
        String home = variable(IS_WINDOWS ? "USERPROFILE" : "HOME", System.getProperty("user.home"));
        String chosen = variable("EKSTAZI_CACHE_DIR", null);
        if (chosen != null) {
            boolean isInHome = chosen.equals("~") || chosen.startsWith("~/") || chosen.startsWith("~" + File.separator);
            return new File(isInHome ? home + chosen.substring(1) : chosen).getAbsoluteFile();
        }
        String caches = IS_WINDOWS
                ? variable("LOCALAPPDATA", home + "/AppData/Local")
                : IS_MAC ? home + "/Library/Caches" : variable("XDG_CACHE_HOME", home + "/.cache");
        return new File(caches, "ekstazi").getAbsoluteFile();
    }

    private static String variable(String name, String otherwise) {
        String value = System.getenv(name);
        return value == null || value.isEmpty() ? otherwise : value;
    }
}
