package org.ekstazi.maven;

import java.lang.reflect.Field;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;

/** Reaches the members of mojos, whose classes live in a plugin's own loader and differ between versions. */
final class Members {
    private Members() {}

    static boolean hasField(Object target, String name) {
        return findField(target, name) != null;
    }

    static Object get(Object target, String name) throws ReflectiveOperationException {
        return field(target, name).get(target);
    }

    static void set(Object target, String name, Object value) throws ReflectiveOperationException {
        field(target, name).set(target, value);
    }

    /** Calls the method of this name that takes as many arguments as are given. */
    static Object call(Object target, String name, Object... arguments) throws ReflectiveOperationException {
        Method method = findMethod(target, name, arguments.length);
        if (method == null) {
            throw new NoSuchMethodException(target.getClass().getName() + "." + name);
        }
        return method.invoke(target, arguments);
    }

    /** Returns null where there is no such method. */
    static Method findMethod(Object target, String name, int parameterCount) {
        for (Class<?> type = target.getClass(); type != null; type = type.getSuperclass()) {
            for (Method method : type.getDeclaredMethods()) {
                if (method.getName().equals(name) && method.getParameterCount() == parameterCount) {
                    method.setAccessible(true);
                    return method;
                }
            }
        }
        return null;
    }

    /** Names a failure without reflection's wrapper. */
    static String describe(Throwable failure) {
        return String.valueOf(failure instanceof InvocationTargetException ? failure.getCause() : failure);
    }

    private static Field field(Object target, String name) throws NoSuchFieldException {
        Field field = findField(target, name);
        if (field == null) {
            throw new NoSuchFieldException(target.getClass().getName() + "." + name);
        }
        return field;
    }

    private static Field findField(Object target, String name) {
        for (Class<?> type = target.getClass(); type != null; type = type.getSuperclass()) {
            for (Field field : type.getDeclaredFields()) {
                if (field.getName().equals(name)) {
                    field.setAccessible(true);
                    return field;
                }
            }
        }
        return null;
    }
}
