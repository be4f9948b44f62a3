package org.ekstazi.agent.runtime;

import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.locks.ReentrantLock;
import org.ekstazi.agent.util.UnsafeAccess;

/**
 * Finds the segments in which a state field, or anything reachable from it, really changes. Most fields that a method
 * could change never do, and later tests then need not depend on what ran under that method.
 */
public final class StaticFields {
    /**
     * The fields to watch from the next comparison on. This is a queue because the transformer must not wait for a
     * lock.
     */
    private static final Queue<Watch> NEW = new ConcurrentLinkedQueue<>();
    private static final List<Watch> WATCHES = new ArrayList<>();
    private static final ReentrantLock LOCK = new ReentrantLock();

    private StaticFields() {}

    public static void reset() {
        NEW.clear();
        WATCHES.clear();
    }

    public static void watch(ClassLoader loader, String className, Instructions.ProjectClass type) {
        for (String field : type.staticFields) {
            NEW.add(new Watch(loader, className, type, field));
        }
    }

    /** Takes the first fingerprints of a class's fields, just after its static initialiser. */
    static void initialised(Instructions.ProjectClass type) {
        // Waiting here could deadlock on a class loader. Without a first fingerprint, a field just counts as changed.
        if (LOCK.tryLock()) {
            takeFingerprints(type);
        }
    }

    /**
     * Reports the fields that have changed since the last comparison. It may load classes, so no other lock may be
     * held.
     */
    public static void compare() {
        LOCK.lock();
        takeFingerprints(null);
    }

    private static void takeFingerprints(Instructions.ProjectClass initialised) {
        ThreadState threadState = ThreadState.current();
        boolean muted = threadState.muted;
        long allocated = HidingHooks.allocations(threadState);
        threadState.muted = true;
        try {
            for (Watch watch = NEW.poll(); watch != null; watch = NEW.poll()) {
                WATCHES.add(watch);
            }
            for (int i = 0; i < WATCHES.size(); i++) {
                Watch watch = WATCHES.get(i);
                if (initialised == null && watch.isGone()) {
                    WATCHES.remove(i--);
                } else if (initialised == null && watch.hasChanged()) {
                    watch.report();
                } else if (initialised == watch.type && !watch.isInitialised) {
                    watch.isInitialised = true;
                    watch.hasChanged();
                }
            }
        } finally {
            threadState.muted = muted;
            LOCK.unlock();
            HidingHooks.hideAllocationsSince(threadState, allocated);
        }
    }

    /** One static field. It keeps no class or class loader alive, since a test may check that they are collected. */
    private static final class Watch {
        final Instructions.ProjectClass type;
        boolean isInitialised;

        private final WeakReference<ClassLoader> loader;
        private final String className;
        private final String field;
        private UnsafeAccess.Slot slot;
        private long hash;
        private int objects;
        /**
         * Set once a fingerprint has failed or met too many objects. The field then counts as changed in every segment.
         */
        private boolean isOpaque;
        /** The project's classes that have an instance reachable from the field. */
        private Set<Instructions.ProjectClass> reached = new HashSet<>();

        Watch(ClassLoader loader, String className, Instructions.ProjectClass type, String field) {
            this.loader = new WeakReference<>(loader);
            this.className = className;
            this.type = type;
            this.field = field;
        }

        /** Whether the class has been unloaded, after which no test can see the field. */
        boolean isGone() {
            return loader.get() == null;
        }

        boolean hasChanged() {
            ClassLoader alive = loader.get();
            if (isOpaque || alive == null) {
                return true;
            }
            try {
                slot = slot != null ? slot : new UnsafeAccess.Slot(Class.forName(className, false, alive).getDeclaredField(field));
                Object base = slot.base();
                if (base == null) {
                    return true;
                }
                Fingerprint now = new Fingerprint(slot, base, objects);
                boolean same = now.hash == hash;
                hash = now.hash;
                objects = now.waiting.size();
                reached = same && now.isComplete ? reached : projectTypes(now.classes.keySet());
                isOpaque = !now.isComplete;
                return isOpaque || !same;
            } catch (ReflectiveOperationException | RuntimeException | LinkageError e) {
                isOpaque = true;
                return true;
            }
        }

        void report() {
            String name = "field " + type.first + " " + field;
            Recorder.changed(name);
            for (Instructions.ProjectClass own : reached) {
                Recorder.changed(name + " reaches " + own.first);
            }
        }

        private static Set<Instructions.ProjectClass> projectTypes(Set<Class<?>> classes) {
            Instructions instructions = Recorder.instructions;
            Set<Instructions.ProjectClass> types = new HashSet<>();
            for (Class<?> instance : classes) {
                for (Class<?> owner = instance; instructions != null && owner != null; owner = owner.getSuperclass()) {
                    types.add(instructions.type(owner.getName()));
                }
            }
            types.remove(null);
            return types;
        }
    }
}
