package org.ekstazi.agent.runtime;

import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** The names of the classes that the transformer has seen, except those of the boot class loader. */
public final class LoadedClasses {
    private static final Set<String> NAMES = ConcurrentHashMap.newKeySet();

    private LoadedClasses() {}

    public static void add(String className) {
        NAMES.add(className);
    }

    public static boolean contains(String className) {
        return NAMES.contains(className);
    }
}
