package org.ekstazi.agent;

import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** What the hooks in test frameworks share. They reach the frameworks by reflection, and so need none to compile. */
public final class Runners {
    /** On the stack of a thread, a run that a test started itself. Its outcomes are that test's business. */
    static final String NESTED_RUN = " ";

    /** Whether the JUnit Platform tells the outcomes. The frameworks below it then only mark boundaries. */
    static volatile boolean onPlatform;

    /** For each bracket that a thread is in, the unit that it opened, {@link #NESTED_RUN} or null. */
    private static final ThreadLocal<List<String>> BRACKETS = new ThreadLocal<>();
    /** The methods that were called, by name. They hang on their class, so that they keep no class loader alive. */
    private static final ClassValue<Map<String, Method>> METHODS = new ClassValue<Map<String, Method>>() {
        @Override
        protected Map<String, Method> computeValue(Class<?> type) {
            return new ConcurrentHashMap<>();
        }
    };

    private Runners() {}

    /** Ends the innermost bracket of this thread. */
    public static void leave() {
        List<String> brackets = brackets();
        String unit = brackets.isEmpty() ? null : brackets.remove(brackets.size() - 1);
        if (unit != null && !unit.equals(NESTED_RUN) && !TestMethods.leave(unit)) {
            Recorder.end(unit);
        }
    }

    static void reset() {
        onPlatform = false;
        TestMethods.reset();
        JupiterMethods.reset();
    }

    /** Whether the gate keeps this class from starting. One that is no unit, and so null, always starts. */
    static boolean leaves(String unit) {
        Plan plan = Recorder.plan;
        return unit != null && plan != null && plan.gate.leaves(unit, unit);
    }

    /** Reports a failure in this class, or in none. */
    static void fail(String unit) {
        Recorder.outcome(unit == null ? new String[] {"fail"} : new String[] {"fail", TestMethods.blamed(unit)});
        Plan plan = Recorder.plan;
        if (plan != null && unit != null) {
            plan.gate.admitAgain(unit);
        }
    }

    /** Tells the gate of a failure that the build is sure to count. */
    static void stop() {
        Plan plan = Recorder.plan;
        if (plan != null) {
            plan.gate.stop();
        }
    }

    /** Starts a bracket, which opens the unit unless that is null or the thread is inside one. */
    static void enter(String verb, String unit) {
        open(verb, ownUnit() == null ? unit : null);
    }

    /** Starts a bracket, which opens the unit unless that is null. */
    static void open(String verb, String unit) {
        boolean opens = unit != null && Recorder.plan != null;
        brackets().add(opens ? unit : null);
        if (opens) {
            Recorder.begin(verb, unit);
        }
    }

    static List<String> brackets() {
        if (BRACKETS.get() == null) {
            BRACKETS.set(new ArrayList<String>());
        }
        return BRACKETS.get();
    }

    /** The unit that this thread has opened, or null. */
    static String ownUnit() {
        for (String unit : brackets()) {
            if (unit != null) {
                return unit;
            }
        }
        return null;
    }

    /** The unit of a class or a class name, or null. */
    static String unitOf(Object type) {
        Plan plan = Recorder.plan;
        return plan == null || type == null ? null : plan.unit(type instanceof Class ? ((Class<?>) type).getName() : type.toString());
    }

    /** Calls a public method without arguments. A failure casts doubt on the trace, and gives null. */
    static Object call(Object target, String name) {
        if (target == null) {
            return null;
        }
        Strand strand = Strand.current();
        boolean muted = strand.muted;
        strand.muted = true;
        try {
            Map<String, Method> known = METHODS.get(target.getClass());
            Method method = known.get(name);
            if (method == null) {
                method = mostGeneral(target.getClass(), name);
                known.put(name, method);
            }
            return method.invoke(target);
        } catch (ReflectiveOperationException | RuntimeException e) {
            Recorder.doubt("the agent cannot call " + name + " of this test framework", e);
            return null;
        } finally {
            strand.muted = muted;
        }
    }

    /** The reference in a field of any access, or null where there is no such field or it cannot be read. */
    static Object field(Object owner, String name) {
        try {
            for (Class<?> type = owner == null ? null : owner.getClass(); type != null; type = type.getSuperclass()) {
                for (Field field : type.getDeclaredFields()) {
                    if (field.getName().equals(name) && !field.getType().isPrimitive() && !Modifier.isStatic(field.getModifiers())) {
                        return new Heap.Slot(field).reference(owner);
                    }
                }
            }
        } catch (Throwable e) {
            // Callers take null for the case in which they must be careful.
        }
        return null;
    }

    static boolean isA(Object object, String className) {
        for (Class<?> type = object == null ? null : object.getClass(); type != null; type = type.getSuperclass()) {
            if (type.getName().equals(className)) {
                return true;
            }
        }
        return false;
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
