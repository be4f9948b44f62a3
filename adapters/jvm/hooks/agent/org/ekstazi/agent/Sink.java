package org.ekstazi.agent;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/**
 * Collects what runs under one holder of state in one segment, under a library's cache, or for the open units.
 * Only {@link #has} and the count of entries may be used without the recorder's lock.
 */
final class Sink {
    private static final int PAGE_BITS = 12;

    /** The state's name in the trace, or null for the open units. */
    final String name;
    /** The names of classes that were looked for, to be reported if none of them is ever loaded. */
    final List<String> lookups = new ArrayList<>(0);

    /** The segment in which it was made. */
    final Sink born;

    /** Takes the facts that hold for this holder's state, but not for every caller of the holder. Often null. */
    Sink aside;

    /** How often it was entered in the segment {@link #counted}. */
    int entries;
    Sink counted;
    boolean waitsForFlush;

    private long[][] pages = {};
    private int[] fresh = new int[8];
    private int freshCount;

    Sink(String name, Sink born) {
        this.name = name;
        this.born = born;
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
        // No call stands between these two, so a test that overflows its stack cannot part them.
        fresh[freshCount++] = probe;
        pages[probe >> PAGE_BITS][(probe >> 6) & 63] |= 1L << probe;
    }

    /** The probes added since the last call. They are forgotten, as a holder among them has a new sink in each segment. */
    int[] take() {
        int[] taken = Arrays.copyOf(fresh, freshCount);
        freshCount = 0;
        Arrays.fill(pages, null);
        return taken;
    }
}
