package org.ekstazi.gradle;

import java.lang.reflect.Field;
import java.lang.reflect.Method;

/** Reaches the members of Gradle's objects that are private, or that only some versions have. */
final class Members {
    private Members() {}

    /** Calls a public getter. Returns null where this version has none. */
    static Object get(Object target, String getter) throws ReflectiveOperationException {
        for (Method method : target.getClass().getMethods()) {
            if (method.getName().equals(getter) && method.getParameterCount() == 0) {
                return method.invoke(target);
            }
        }
        return null;
    }

    /** Sets a field, and returns what it held. */
    static Object replace(Object target, String name, Object value) throws ReflectiveOperationException {
        for (Class<?> type = target.getClass(); type != null; type = type.getSuperclass()) {
            for (Field field : type.getDeclaredFields()) {
                if (field.getName().equals(name)) {
                    field.setAccessible(true);
                    Object old = field.get(target);
                    field.set(target, value);
                    return old;
                }
            }
        }
        throw new NoSuchFieldException(target.getClass().getName() + "." + name);
    }
}
