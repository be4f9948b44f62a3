package org.ekstazi.agent;

import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentSkipListSet;

/**
 * Checks the hooks in libraries without which a record would lack something. The agent cannot call a library to prove
 * them, so it checks that each found its method, and that each class is still where the library's public types are.
 */
final class RequiredHooks {
    private static final Set<String> MISSING = new ConcurrentSkipListSet<>();

    private RequiredHooks() {}

    /** Notes that a class was loaded without the method of a required hook. */
    static void lacks(String internalName, Hook hook) {
        MISSING.add(internalName.replace('/', '.') + "." + hook.method.substring(0, hook.method.indexOf('(')));
    }

    /** The classes and methods that are missing, given all classes that are loaded. */
    static List<String> missing(Class<?>[] loaded) {
        for (Class<?> type : loaded) {
            String[] hooked = type.getClassLoader() == null ? null : LibraryHookTable.COMPANIONS.get(type.getName());
            for (int i = 0; hooked != null && i < hooked.length; i++) {
                try {
                    if (!Transformer.wasLoaded(hooked[i]) && type.getClassLoader().getResource(hooked[i].replace('.', '/') + ".class") == null
                            && type.getClassLoader().getResource(type.getName().replace('.', '/') + ".class") != null) {
                        MISSING.add(hooked[i]);
                    }
                } catch (RuntimeException closed) {
                    // A loader that has been stopped shows neither class.
                }
            }
        }
        return new ArrayList<>(MISSING);
    }
}
