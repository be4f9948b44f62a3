package org.ekstazi.agent.util;

import java.lang.instrument.Instrumentation;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.ref.WeakReference;
import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.util.Collections;
import java.util.Map;
import java.util.Set;

/**
 * Accesses any field or method through {@code Unsafe}. Reflection would initialise a class to read its static field,
 * and is refused for the JDK's internals.
 */
public final class UnsafeAccess {
    private static final boolean HAS_MODULES = !System.getProperty("java.specification.version").startsWith("1.");
    private static final Object UNSAFE = unsafe();
    private static final String OBJECT = HAS_MODULES && hasMethod("getReference") ? "Reference" : "Object";
    private static final MethodHandle REFERENCE = ofUnsafe("get" + OBJECT, Object.class, Object.class, long.class);

    /**
     * The methods of {@code Unsafe} that many test JVMs never need. They are in a class of their own, to be looked up
     * lazily.
     */
    private static final class Primitives {
        static final MethodHandle LONG = ofUnsafe("getLong", long.class, Object.class, long.class);
        static final MethodHandle INT = ofUnsafe("getInt", long.class, Object.class, long.class);
        static final MethodHandle SHORT = ofUnsafe("getShort", long.class, Object.class, long.class);
        static final MethodHandle BYTE = ofUnsafe("getByte", long.class, Object.class, long.class);
    }

    private static final MethodHandle STORE = ofUnsafe("put" + OBJECT, void.class, Object.class, long.class, Object.class);
    private static final MethodHandle ALLOCATE = ofUnsafe("allocateInstance", Object.class, Class.class);

    /** The location of a field. It keeps no class alive, and so no class loader. */
    public static final class Slot {
        private final WeakReference<Object> base;
        /** Null for a reference. */
        private final Class<?> primitive;
        private final long offset;

        public Slot(Field field) {
            boolean isStatic = Modifier.isStatic(field.getModifiers());
            base = isStatic ? new WeakReference<>(callUnsafe("staticFieldBase", field)) : null;
            primitive = field.getType().isPrimitive() ? field.getType() : null;
            offset = (Long) callUnsafe(isStatic ? "staticFieldOffset" : "objectFieldOffset", field);
        }

        /** The object to read a static field from, or null once the field's class is unloaded. */
        public Object base() {
            return base.get();
        }

        public boolean isPrimitive() {
            return primitive != null;
        }

        public Object reference(Object owner) {
            try {
                return (Object) REFERENCE.invokeExact(owner, offset);
            } catch (Throwable e) {
                throw unchecked(e);
            }
        }

        public void set(Object owner, Object reference) throws Throwable {
            STORE.invokeExact(owner, offset, reference);
        }

        public long bits(Object owner) throws Throwable {
            if (primitive == int.class || primitive == float.class) {
                return (long) Primitives.INT.invokeExact(owner, offset);
            } else if (primitive == long.class || primitive == double.class) {
                return (long) Primitives.LONG.invokeExact(owner, offset);
            } else if (primitive == short.class || primitive == char.class) {
                return (long) Primitives.SHORT.invokeExact(owner, offset);
            }
            return (long) Primitives.BYTE.invokeExact(owner, offset);
        }
    }

    private UnsafeAccess() {}

    /** A class's field, under the first of the names that it has in this JDK. */
    public static Slot slot(Class<?> type, String... names) {
        for (String name : names) {
            try {
                return new Slot(type.getDeclaredField(name));
            } catch (NoSuchFieldException e) {
                // The next name may fit.
            }
        }
        throw new IllegalStateException(type.getName() + " has no field " + names[0]);
    }

    /** An object's method of any access, under the first of the names that it has in this JDK. */
    public static MethodHandle method(Object receiver, MethodType type, String... names) {
        Slot trusted = slot(MethodHandles.Lookup.class, "IMPL_LOOKUP");
        MethodHandles.Lookup lookup = (MethodHandles.Lookup) trusted.reference(trusted.base());
        for (String name : names) {
            try {
                return lookup.findVirtual(receiver.getClass(), name, type).bindTo(receiver);
            } catch (ReflectiveOperationException e) {
                // The next name may fit.
            }
        }
        throw new IllegalStateException(receiver.getClass().getName() + " has no method " + names[0]);
    }

    /** The reference in a field of any access, or null where there is no such field or it cannot be read. */
    public static Object field(Object owner, String name) {
        try {
            for (Class<?> type = owner == null ? null : owner.getClass(); type != null; type = type.getSuperclass()) {
                for (Field field : type.getDeclaredFields()) {
                    if (field.getName().equals(name) && !field.getType().isPrimitive() && !Modifier.isStatic(field.getModifiers())) {
                        return new Slot(field).reference(owner);
                    }
                }
            }
        } catch (Throwable e) {
            // Callers treat null as the unsafe case.
        }
        return null;
    }

    /** An instance for which no constructor has run. */
    public static Object allocate(Class<?> type) throws Throwable {
        return (Object) ALLOCATE.invokeExact(type);
    }

    /**
     * Wraps what a method handle threw. An {@code Error} is thrown as it is, since a test may expect to overflow its
     * stack.
     */
    public static RuntimeException unchecked(Throwable thrown) {
        if (thrown instanceof Error) {
            throw (Error) thrown;
        }
        return new IllegalStateException(thrown);
    }

    private static Object callUnsafe(String method, Field field) {
        try {
            return UNSAFE.getClass().getMethod(method, Field.class).invoke(UNSAFE, field);
        } catch (ReflectiveOperationException e) {
            throw new IllegalStateException(e);
        }
    }

    /**
     * From Java 9 on this is the JDK's internal {@code Unsafe}, since the public one prints a warning and refuses the
     * fields of lambdas.
     */
    private static Object unsafe() {
        try {
            if (!HAS_MODULES) {
                Field instance = Class.forName("sun.misc.Unsafe").getDeclaredField("theUnsafe");
                instance.setAccessible(true);
                return instance.get(null);
            }
            Class<?> module = Class.forName("java.lang.Module");
            Object base = Class.class.getMethod("getModule").invoke(Object.class);
            Object agent = Class.class.getMethod("getModule").invoke(UnsafeAccess.class);
            Object exports = Collections.singletonMap("jdk.internal.misc", Collections.singleton(agent));
            Instrumentation.class.getMethod("redefineModule", module, Set.class, Map.class, Map.class, Set.class, Map.class)
                    .invoke(Jvm.instrumentation, base, Collections.emptySet(), exports, Collections.emptyMap(), Collections.emptySet(), Collections.emptyMap());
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

    private static MethodHandle ofUnsafe(String name, Class<?> widenedResult, Class<?>... parameters) {
        try {
            MethodHandle method = MethodHandles.lookup().unreflect(UNSAFE.getClass().getMethod(name, parameters));
            return method.bindTo(UNSAFE).asType(MethodType.methodType(widenedResult, parameters));
        } catch (ReflectiveOperationException e) {
            throw new IllegalStateException(e);
        }
    }
}
