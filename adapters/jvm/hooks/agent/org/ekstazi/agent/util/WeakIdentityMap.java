package org.ekstazi.agent.util;

import java.lang.ref.ReferenceQueue;
import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** A map for a test's objects. It keeps no key alive, and unlike {@code WeakHashMap} it calls no method of one. */
public final class WeakIdentityMap<K, V> {
    private final Map<Key<K>, V> values = new HashMap<>();
    private final ReferenceQueue<K> collected = new ReferenceQueue<>();

    public synchronized V get(K key) {
        return key == null ? null : values.get(new Key<K>(key, null));
    }

    public synchronized void put(K key, V value) {
        for (Object gone = collected.poll(); gone != null; gone = collected.poll()) {
            values.remove(gone);
        }
        values.put(new Key<K>(key, collected), value);
    }

    public synchronized void remove(K key) {
        values.remove(new Key<K>(key, null));
    }

    synchronized void clear() {
        values.clear();
    }

    /** The keys that have not been collected. */
    public synchronized List<K> keys() {
        List<K> keys = new ArrayList<>(values.size());
        for (Key<K> weak : values.keySet()) {
            K key = weak.get();
            if (key != null) {
                keys.add(key);
            }
        }
        return keys;
    }

    private static final class Key<K> extends WeakReference<K> {
        private final int hash;

        Key(K key, ReferenceQueue<K> queue) {
            super(key, queue);
            hash = System.identityHashCode(key);
        }

        @Override
        public boolean equals(Object other) {
            Object key = get();
            return this == other || key != null && key == ((Key<?>) other).get();
        }

        @Override
        public int hashCode() {
            return hash;
        }
    }
}
