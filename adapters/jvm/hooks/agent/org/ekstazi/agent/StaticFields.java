package org.ekstazi.agent;

import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.locks.ReentrantLock;

/**
 * Notices in which segments a static field, or anything that it leads to, really changes. Most fields that a method
 * could change never do, and then what ran under that method is no later test's business.
 */
final class StaticFields {
    /** The classes whose fields are to be watched from the next look on. The transformer must not wait for a lock. */
    private static final Queue<Watch> NEW = new ConcurrentLinkedQueue<>();
    private static final List<Watch> WATCHES = new ArrayList<>();
    private static final ReentrantLock LOCK = new ReentrantLock();

    private StaticFields() {}

    static void reset() {
        NEW.clear();
        WATCHES.clear();
    }

    static void watch(ClassLoader loader, String className, Plan.Type type) {
        for (String field : type.staticFields) {
            NEW.add(new Watch(loader, className, type, field));
        }
    }

    /** Takes the state that a class's static initialiser has just made as the one to compare with. */
    static void initialised(Plan.Type type) {
        // Waiting here could deadlock on a class loader. Without this look, the field only counts as changed.
        if (LOCK.tryLock()) {
            look(type);
        }
    }

    /** Reports the fields that have changed since the last look. It may load classes, so no other lock may be held. */
    static void compare() {
        LOCK.lock();
        look(null);
    }

    private static void look(Plan.Type initialised) {
        Strand strand = Strand.current();
        boolean muted = strand.muted;
        long allocated = Cloak.allocations(strand);
        strand.muted = true;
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
            strand.muted = muted;
            LOCK.unlock();
            Cloak.hideAllocationsSince(strand, allocated);
        }
    }

    /** One static field. It keeps neither the class loader nor any class alive, since a test may check that they go. */
    private static final class Watch {
        final Plan.Type type;
        boolean isInitialised;

        private final WeakReference<ClassLoader> loader;
        private final String className;
        private final String field;
        private Heap.Slot slot;
        private long hash;
        /** Set once a look has failed or found too much. The field then counts as changed in every segment. */
        private boolean isOpaque;
        /** The project's classes of which the field leads to an instance. */
        private Set<Plan.Type> reached = new HashSet<>();

        Watch(ClassLoader loader, String className, Plan.Type type, String field) {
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
                slot = slot != null ? slot : new Heap.Slot(Class.forName(className, false, alive).getDeclaredField(field));
                Object base = slot.base();
                if (base == null) {
                    return true;
                }
                Fingerprint now = new Fingerprint(slot, base);
                boolean same = now.hash == hash;
                hash = now.hash;
                reached = projectTypes(now.classes);
                isOpaque = !now.isWhole;
                return isOpaque || !same;
            } catch (ReflectiveOperationException | RuntimeException | LinkageError e) {
                isOpaque = true;
                return true;
            }
        }

        void report() {
            String name = "field " + type.first + " " + field;
            Recorder.changed(name);
            for (Plan.Type own : reached) {
                Recorder.changed(name + " reaches " + own.first);
            }
        }

        private static Set<Plan.Type> projectTypes(Set<Class<?>> classes) {
            Plan plan = Recorder.plan;
            Set<Plan.Type> types = new HashSet<>();
            for (Class<?> instance : classes) {
                for (Class<?> owner = instance; plan != null && owner != null; owner = owner.getSuperclass()) {
                    types.add(plan.type(owner.getName()));
                }
            }
            types.remove(null);
            return types;
        }
    }
}
