package org.ekstazi.agent.util;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Describes a stack trace from the descriptions of earlier ones, which is much faster than asking the JVM. Their line
 * numbers are therefore not to be used.
 *
 * <p>From Java 9 on, HotSpot keeps a captured stack in a chain of plain arrays. Each frame has its class there, the number
 * of its method, and the address of that method's name. Whenever the JVM describes a trace, the arrays are checked against
 * it. After one difference they are never read again.
 */
final class KnownFrames {
    // The places in a link of the chain. The next link is in one of the later places.
    private static final int METHODS = 0;
    private static final int CLASSES = 2;
    private static final int NAMES = 3;

    /** A frame takes about 256 bytes, so they fill at most a 64th of the heap. */
    private static final long MOST_FRAMES = Math.min(100_000, Runtime.getRuntime().maxMemory() / 64 / 256);
    /** By a frame's key, which keeps no class alive. */
    private static final Map<Key, StackTraceElement> KNOWN = new ConcurrentHashMap<>();

    private static volatile UnsafeAccess.Slot chain = chain();

    private KnownFrames() {}

    static StackTraceElement[] describe(Throwable captured) {
        List<Key> keys = keys(captured);
        StackTraceElement[] frames = new StackTraceElement[keys.size()];
        int known = 0;
        while (known < frames.length && (frames[known] = KNOWN.get(keys.get(known))) != null) {
            known++;
        }
        if (known > 0 && known == frames.length) {
            return frames;
        }
        StackTraceElement[] described = captured.getStackTrace();
        if (!agree(keys, frames, described)) {
            chain = null;
        } else if (KNOWN.size() < MOST_FRAMES) {
            for (int i = known; i < described.length; i++) {
                KNOWN.putIfAbsent(keys.get(i), described[i]);
            }
        }
        return described;
    }

    private static boolean agree(List<Key> keys, StackTraceElement[] known, StackTraceElement[] described) {
        boolean agree = keys.size() == described.length;
        for (int i = 0; agree && i < described.length; i++) {
            agree = keys.get(i).type.equals(described[i].getClassName())
                    && (known[i] == null || known[i].getMethodName().equals(described[i].getMethodName()));
        }
        return agree;
    }

    /** There are none if the chain has another form. */
    private static List<Key> keys(Throwable captured) {
        UnsafeAccess.Slot slot = chain;
        List<Key> keys = new ArrayList<>();
        for (Object[] link = slot == null ? null : asLink(slot.reference(captured)); link != null; link = next(link)) {
            short[] methods = (short[]) link[METHODS];
            Object[] classes = (Object[]) link[CLASSES];
            long[] names = (long[]) link[NAMES];
            for (int i = 0; i < classes.length && classes[i] instanceof Class; i++) {
                keys.add(new Key(((Class<?>) classes[i]).getName(), methods[i], names[i]));
            }
        }
        return keys;
    }

    private static Object[] next(Object[] link) {
        Object[] next = null;
        for (int i = NAMES + 1; next == null && i < link.length; i++) {
            next = asLink(link[i]);
        }
        return next;
    }

    private static Object[] asLink(Object found) {
        Object[] link = found instanceof Object[] ? (Object[]) found : new Object[0];
        boolean fits = link.length > NAMES && link[METHODS] instanceof short[] && link[CLASSES] instanceof Object[] && link[NAMES] instanceof long[];
        int frames = fits ? ((Object[]) link[CLASSES]).length : 0;
        return fits && ((short[]) link[METHODS]).length == frames && ((long[]) link[NAMES]).length == frames ? link : null;
    }

    private static UnsafeAccess.Slot chain() {
        try {
            return new UnsafeAccess.Slot(Throwable.class.getDeclaredField("backtrace"));
        } catch (NoSuchFieldException anotherJvm) {
            return null;
        }
    }

    private static final class Key {
        final String type;
        private final short method;
        private final long name;

        Key(String type, short method, long name) {
            this.type = type;
            this.method = method;
            this.name = name;
        }

        @Override
        public boolean equals(Object other) {
            Key key = (Key) other;
            return method == key.method && name == key.name && type.equals(key.type);
        }

        @Override
        public int hashCode() {
            return type.hashCode() * 31 + method;
        }
    }
}
