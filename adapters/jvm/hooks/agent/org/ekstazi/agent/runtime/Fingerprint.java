package org.ekstazi.agent.runtime;

import java.lang.ref.Reference;
import java.lang.reflect.Array;
import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import org.ekstazi.agent.util.ClassNames;
import org.ekstazi.agent.util.UnsafeAccess;
import org.ekstazi.agent.util.WeakIdentityMap;

/** A hash of all that can be reached from a field: the identity of each object, and every primitive in it. */
final class Fingerprint {
    /** The most objects that are visited. An array of primitives counts as one for every 64 elements. */
    private static final int LIMIT = 20_000;

    /**
     * Types that are not walked. A test cannot store anything in them, though they may cache something for themselves.
     */
    private static final String[] LEAVES = {
        "java.io.File", "java.lang.Class", "java.lang.Module", "java.lang.Package", "java.lang.String", "java.lang.Thread", "java.lang.ClassLoader",
        "java.lang.ref.ReferenceQueue", "java.net.URI", "java.net.URL", "java.nio.charset.Charset", "java.security.AccessControlContext",
        "java.security.ProtectionDomain", "java.util.Locale", "java.util.regex.Pattern",
    };
    private static final String[] LEAF_PACKAGES = {"java.lang.invoke.", "java.math.", "java.time.", "sun.nio.fs.", "java.util.concurrent.locks."};
    /** Fields of the JDK that are set by a mere read, by a write that changes nothing or by the garbage collector, and so are ignored. */
    private static final List<String> INCIDENTAL = Arrays.asList("keySet", "values", "entrySet", "modCount", "discovered", "timestamp");

    private static final WeakIdentityMap<Class<?>, UnsafeAccess.Slot[]> SLOTS = new WeakIdentityMap<>();
    /** The fields that lead from a thread to its locals. */
    private static final Map<String, UnsafeAccess.Slot> NAMED = new HashMap<>();

    long hash;
    /** False if the walk stopped early, so that an equal hash does not show that nothing changed. */
    boolean isComplete = true;
    /** The classes of the objects that were reached, with their fields. */
    final Map<Class<?>, UnsafeAccess.Slot[]> classes = new IdentityHashMap<>(8);
    /** The objects that were reached, in that order. */
    final List<Object> waiting;

    private final Map<Object, Object> seen;
    private int work;

    /**
     * Walks from a static field, whose {@link UnsafeAccess.Slot#base} is given. The caller holds the lock of
     * {@link StaticFields}. It expects about that many objects.
     */
    Fingerprint(UnsafeAccess.Slot field, Object base, int expected) {
        seen = new IdentityHashMap<>(expected + 1);
        waiting = new ArrayList<>(expected + 1);
        try {
            read(field, base);
            for (int next = 0; next < waiting.size() && isComplete; next++) {
                visit(waiting.get(next));
                isComplete &= work + waiting.size() <= LIMIT;
            }
        } catch (Throwable e) {
            isComplete = false;
        }
    }

    private void visit(Object object) throws Throwable {
        Class<?> type = object.getClass();
        if (object instanceof Object[]) {
            for (Object element : (Object[]) object) {
                reach(element);
            }
        } else if (type.isArray()) {
            work += Array.getLength(object) / 64;
            mix(work > LIMIT ? 0 : hashOf(object));
        } else {
            UnsafeAccess.Slot[] slots = classes.get(type);
            if (slots == null) {
                slots = slotsOf(type);
                classes.put(type, slots);
            }
            for (UnsafeAccess.Slot slot : slots) {
                read(slot, object);
            }
            if (object instanceof ThreadLocal) {
                visitThreadLocal(object);
            }
            // A ClassValue stores its values in the classes that it was asked about, where this walk cannot find them.
            isComplete &= !(object instanceof ClassValue);
        }
    }

    private void visitThreadLocal(Object local) throws Throwable {
        String maps = local instanceof InheritableThreadLocal ? "inheritableThreadLocals" : "threadLocals";
        for (Thread thread : Threads.aliveThreads()) {
            Object map = named(Thread.class, maps, thread);
            for (Object entry : map == null ? new Object[0] : (Object[]) named(map.getClass(), "table", map)) {
                if (entry != null && ((Reference<?>) entry).get() == local) {
                    reach(named(entry.getClass(), "value", entry));
                }
            }
        }
    }

    private void read(UnsafeAccess.Slot slot, Object owner) throws Throwable {
        if (slot.isPrimitive()) {
            mix(slot.bits(owner));
        } else {
            reach(slot.reference(owner));
        }
    }

    private void reach(Object object) {
        mix(System.identityHashCode(object));
        if (object != null && !(object instanceof String) && seen.put(object, object) == null) {
            waiting.add(object);
        }
    }

    /** Mixing zero into zero gives zero, so a field with its default value has the hash zero. */
    private void mix(long value) {
        hash = Long.rotateLeft(hash + value, 29) * 0x9E3779B97F4A7C15L;
    }

    private static int hashOf(Object primitives) {
        return Arrays.deepHashCode(new Object[] {primitives});
    }

    private static Object named(Class<?> type, String field, Object owner) throws Throwable {
        if (!NAMED.containsKey(field)) {
            NAMED.put(field, new UnsafeAccess.Slot(type.getDeclaredField(field)));
        }
        return NAMED.get(field).reference(owner);
    }

    private static UnsafeAccess.Slot[] slotsOf(Class<?> type) {
        UnsafeAccess.Slot[] known = SLOTS.get(type);
        if (known == null) {
            List<UnsafeAccess.Slot> slots = new ArrayList<>();
            for (Class<?> owner = type; owner != null && !isLeaf(owner); owner = owner.getSuperclass()) {
                for (Field field : owner.getDeclaredFields()) {
                    boolean incidental = owner.getClassLoader() == null && INCIDENTAL.contains(field.getName()) && !field.getType().isArray();
                    if (!Modifier.isStatic(field.getModifiers()) && !incidental) {
                        slots.add(new UnsafeAccess.Slot(field));
                    }
                }
            }
            known = slots.toArray(new UnsafeAccess.Slot[0]);
            SLOTS.put(type, known);
        }
        return known;
    }

    private static boolean isLeaf(Class<?> type) {
        String name = type.getName();
        boolean isOwn = Recorder.instructions != null && Recorder.instructions.type(name) != null;
        boolean isLogger = name.endsWith("Logger") || name.endsWith("Log");
        return !isOwn && (isLogger || ClassNames.startsWithAny(name, LEAF_PACKAGES) || Arrays.asList(LEAVES).contains(name)
                || ClassLoader.class.isAssignableFrom(type) || java.lang.reflect.Member.class.isAssignableFrom(type));
    }
}
