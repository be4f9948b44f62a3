package org.ekstazi.agent.instrument;

import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentSkipListSet;
import org.ekstazi.agent.runtime.LoadedClasses;

/**
 * Checks the hooks in libraries without which a record would be incomplete. The self-test cannot call a library. So
 * this class checks that each such hook found its method, and that a library still contains the classes to be hooked.
 */
public final class RequiredHooks {
    private static final Set<String> MISSING = new ConcurrentSkipListSet<>();

    private RequiredHooks() {}

    /** Notes that a class was loaded without the method of a required hook. */
    static void lacks(String internalName, Hook hook) {
        MISSING.add(internalName.replace('/', '.') + "." + hook.method.substring(0, hook.method.indexOf('(')));
    }

    /** The classes and methods that are missing, given all classes that are loaded. */
    public static List<String> missing(Class<?>[] loaded) {
        for (Class<?> type : loaded) {
            String[] hooked = type.getClassLoader() == null ? null : LibraryHookTable.REQUIRED_CLASSES.get(type.getName());
            for (int i = 0; hooked != null && i < hooked.length; i++) {
                try {
                    if (!LoadedClasses.contains(hooked[i]) && type.getClassLoader().getResource(hooked[i].replace('.', '/') + ".class") == null
                            && type.getClassLoader().getResource(type.getName().replace('.', '/') + ".class") != null) {
                        MISSING.add(hooked[i]);
                    }
                } catch (RuntimeException closed) {
                    // A closed class loader finds neither class.
                }
            }
        }
        return new ArrayList<>(MISSING);
    }
}
