package org.ekstazi.agent;

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.instrument.Instrumentation;
import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.util.Collections;
import java.util.Map;
import java.util.Set;

/** Reads any field. Reflection would initialise a class to read its static field, and is refused inside the JDK. */
final class Heap {
    private static final boolean HAS_MODULES = !System.getProperty("java.specification.version").startsWith("1.");
    private static final Object UNSAFE = unsafe();
    private static final MethodHandle REFERENCE = reader(hasMethod("getReference") ? "getReference" : "getObject", Object.class);
    private static final MethodHandle LONG = reader("getLong", long.class);
    private static final MethodHandle INT = reader("getInt", long.class);
    private static final MethodHandle SHORT = reader("getShort", long.class);
    private static final MethodHandle BYTE = reader("getByte", long.class);

    /** Where a field lies. */
    static final class Slot {
        /** What to read a static field from, or null for an instance's. */
        final Object base;
        private final Class<?> type;
        private final long offset;

        Slot(Field field) throws ReflectiveOperationException {
            boolean isStatic = Modifier.isStatic(field.getModifiers());
            base = isStatic ? ask("staticFieldBase", field) : null;
            type = field.getType();
            offset = (Long) ask(isStatic ? "staticFieldOffset" : "objectFieldOffset", field);
        }

        boolean isPrimitive() {
            return type.isPrimitive();
        }

        Object reference(Object owner) throws Throwable {
            return (Object) REFERENCE.invokeExact(owner, offset);
        }

        long bits(Object owner) throws Throwable {
            if (type == int.class || type == float.class) {
                return (long) INT.invokeExact(owner, offset);
            } else if (type == long.class || type == double.class) {
                return (long) LONG.invokeExact(owner, offset);
            } else if (type == short.class || type == char.class) {
                return (long) SHORT.invokeExact(owner, offset);
            }
            return (long) BYTE.invokeExact(owner, offset);
        }
    }

    private Heap() {}

    private static Object ask(String method, Field field) throws ReflectiveOperationException {
        return UNSAFE.getClass().getMethod(method, Field.class).invoke(UNSAFE, field);
    }

    /** From Java 9 on it is the JDK's internal class, since the public one prints a warning and refuses lambdas. */
    private static Object unsafe() {
        try {
            if (!HAS_MODULES) {
                Field instance = Class.forName("sun.misc.Unsafe").getDeclaredField("theUnsafe");
                instance.setAccessible(true);
                return instance.get(null);
            }
            Class<?> module = Class.forName("java.lang.Module");
            Object base = Class.class.getMethod("getModule").invoke(Object.class);
            Object agent = Class.class.getMethod("getModule").invoke(Heap.class);
            Object exports = Collections.singletonMap("jdk.internal.misc", Collections.singleton(agent));
            Instrumentation.class.getMethod("redefineModule", module, Set.class, Map.class, Map.class, Set.class, Map.class)
                    .invoke(Agent.instrumentation, base, Collections.emptySet(), exports, Collections.emptyMap(), Collections.emptySet(), Collections.emptyMap());
            return Class.forName("jdk.internal.misc.Unsafe").getMethod("getUnsafe").invoke(null);
        } catch (ReflectiveOperationException e) {
            throw new IllegalStateException(e);
        }
    }

    private static boolean hasMethod(String name) {
        try {
            return UNSAFE.getClass().getMethod(name, Object.class, long.class) != null;
        } catch (NoSuchMethodException e) {
            return false;
        }
    }

    private static MethodHandle reader(String name, Class<?> widened) {
        try {
            MethodHandle method = MethodHandles.lookup().unreflect(UNSAFE.getClass().getMethod(name, Object.class, long.class));
            return method.bindTo(UNSAFE).asType(MethodType.methodType(widened, Object.class, long.class));
        } catch (ReflectiveOperationException e) {
            throw new IllegalStateException(e);
        }
    }
}
