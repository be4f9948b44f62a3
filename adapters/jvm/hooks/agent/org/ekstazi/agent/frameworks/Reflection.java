package org.ekstazi.agent.frameworks;

import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import org.ekstazi.agent.runtime.Recorder;
import org.ekstazi.agent.runtime.ThreadState;

/** Calls the test frameworks by reflection, so that the agent needs none of them to compile. */
final class Reflection {
    /**
     * A cache of methods by name. A {@code ClassValue} stores them in their class, so they keep no class loader alive.
     */
    private static final ClassValue<Map<String, Method>> METHODS = new ClassValue<Map<String, Method>>() {
        @Override
        protected Map<String, Method> computeValue(Class<?> type) {
            return new ConcurrentHashMap<>();
        }
    };

    private Reflection() {}

    /** Calls a public method without arguments. If that fails, the trace is unrecordable and the result is null. */
    static Object call(Object target, String name) {
        if (target == null) {
            return null;
        }
        ThreadState threadState = ThreadState.current();
        boolean muted = threadState.muted;
        threadState.muted = true;
        try {
            Map<String, Method> known = METHODS.get(target.getClass());
            Method method = known.get(name);
            if (method == null) {
                method = mostGeneral(target.getClass(), name);
                known.put(name, method);
            }
            return method.invoke(target);
        } catch (ReflectiveOperationException | RuntimeException e) {
            Recorder.unrecordable("the agent cannot call " + name + " of this test framework", e);
            return null;
        } finally {
            threadState.muted = muted;
        }
    }

    static boolean isA(Object object, String className) {
        for (Class<?> type = object == null ? null : object.getClass(); type != null; type = type.getSuperclass()) {
            if (type.getName().equals(className)) {
                return true;
            }
        }
        return false;
    }

    /** The value in an {@code Optional}, or null. */
    static Object valueOf(Object optional) {
        return optional == null ? null : ((Optional<?>) optional).orElse(null);
    }

    /** The declaration highest in the hierarchy, which a module exports even where it hides the object's own class. */
    private static Method mostGeneral(Class<?> type, String name) {
        Method method;
        try {
            method = type.getMethod(name);
        } catch (NoSuchMethodException e) {
            return null;
        }
        List<Class<?>> supertypes = new ArrayList<>(java.util.Arrays.asList(type.getInterfaces()));
        supertypes.add(type.getSuperclass());
        for (Class<?> supertype : supertypes) {
            Method inherited = supertype == null ? null : mostGeneral(supertype, name);
            if (inherited != null && Modifier.isPublic(inherited.getDeclaringClass().getModifiers())) {
                return inherited;
            }
        }
        return method;
    }
}
