package org.ekstazi.agent.runtime;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/**
 * Collects the probes that are hit for one owner: a state builder in one segment, a library's cache, or the open units.
 * Only {@link #has} and the count of entries may be used without the recorder's lock.
 */
public final class Collector {
    private static final int PAGE_BITS = 12;

    /** The state's name in the trace, or null for the open units. */
    final String name;
    /** The names of classes that were looked for, to be reported if none of them is ever loaded. */
    final List<String> lookups = new ArrayList<>(0);

    /** The segment in which this collector was created. */
    final Collector createdIn;

    /** Collects the events that count for this builder's state, but not for every caller of the builder. Often null. */
    Collector stateOnly;

    /** If this collects the work for requests, the state of the application that serves them. */
    Collector application;

    /** How often the builder was entered in the segment {@link #countedIn}. */
    int entries;
    Collector countedIn;
    boolean waitsForFlush;

    private long[][] pages = {};
    private int[] fresh = new int[8];
    private int freshCount;

    Collector(String name, Collector createdIn) {
        this.name = name;
        this.createdIn = createdIn;
    }

    /** The state that owns what outlives a call: this one, or for a request its application. */
    Collector lasting() {
        return application != null ? application : this;
    }

    boolean has(int probe) {
        long[][] known = pages;
        long[] page = probe >> PAGE_BITS < known.length ? known[probe >> PAGE_BITS] : null;
        return page != null && (page[(probe >> 6) & 63] & 1L << probe) != 0;
    }

    boolean hasCode() {
        return freshCount > 0;
    }

    void add(int probe) {
        if (probe >> PAGE_BITS >= pages.length) {
            pages = Arrays.copyOf(pages, (probe >> PAGE_BITS) + 1);
        }
        if (pages[probe >> PAGE_BITS] == null) {
            pages[probe >> PAGE_BITS] = new long[64];
        }
        if (freshCount == fresh.length) {
            fresh = Arrays.copyOf(fresh, 2 * freshCount);
        }
        // There is no call between these two lines, so a stack overflow cannot separate them.
        fresh[freshCount++] = probe;
        pages[probe >> PAGE_BITS][(probe >> 6) & 63] |= 1L << probe;
    }

    /**
     * Returns and forgets the probes added since the last call. A builder among them must be reported again, since it
     * has a new collector in each segment.
     */
    int[] take() {
        int[] taken = Arrays.copyOf(fresh, freshCount);
        freshCount = 0;
        Arrays.fill(pages, null);
        return taken;
    }
}
