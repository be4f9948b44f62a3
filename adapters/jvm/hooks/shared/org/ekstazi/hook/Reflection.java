package org.ekstazi.hook;

import java.lang.reflect.Field;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;

/**
 * Accesses members of the build tool's objects that are private, live in a plugin's own class loader, or differ between
 * versions.
 */
public final class Reflection {
    private Reflection() {}

    public static boolean hasField(Object target, String name) {
        return findField(target, name) != null;
    }

    public static Object get(Object target, String name) throws ReflectiveOperationException {
        return field(target, name).get(target);
    }

    public static void set(Object target, String name, Object value) throws ReflectiveOperationException {
        field(target, name).set(target, value);
    }

    /** Sets a field, and returns its old value. */
    public static Object replace(Object target, String name, Object value) throws ReflectiveOperationException {
        Object old = get(target, name);
        set(target, name, value);
        return old;
    }

    /** Calls a public getter. Returns null where this version has none. */
    public static Object callGetter(Object target, String getter) throws ReflectiveOperationException {
        for (Method method : target.getClass().getMethods()) {
            if (method.getName().equals(getter) && method.getParameterCount() == 0) {
                return method.invoke(target);
            }
        }
        return null;
    }

    /** Passes a proxy's call on to the real object, and throws what the real method throws. */
    public static Object forward(Object target, Method method, Object[] arguments) throws Throwable {
        try {
            return method.invoke(target, arguments);
        } catch (InvocationTargetException wrapper) {
            throw wrapper.getCause();
        }
    }

    /** Calls the method of this name that takes as many arguments as are given. */
    public static Object call(Object target, String name, Object... arguments) throws ReflectiveOperationException {
        Method method = findMethod(target, name, arguments.length);
        if (method == null) {
            throw new NoSuchMethodException(target.getClass().getName() + "." + name);
        }
        return method.invoke(target, arguments);
    }

    /** Returns null where there is no such method. */
    public static Method findMethod(Object target, String name, int parameterCount) {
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

    /** Describes a failure, without the `InvocationTargetException` around it. */
    public static String describe(Throwable failure) {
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
