package org.ekstazi.agent;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/**
 * Collects what runs on behalf of one holder of state, or of the units that are open between two boundaries.
 * Only {@link #has} and the count of entries may be used without the recorder's lock.
 */
final class Sink {
    private static final int PAGE_BITS = 12;

    /** The state's name in the trace, or null for the open units. */
    final String name;
    /** The names of classes that were looked for, to be reported if none of them is ever loaded. */
    final List<String> lookups = new ArrayList<>(0);

    /** How often the holder was entered since the boundary that began {@link #segment}. */
    int entries;
    Sink segment;
    boolean waitsForFlush;

    private final long[][] pages = new long[(Agent.capacity >> PAGE_BITS) + 1][];
    private int[] fresh = new int[8];
    private int freshCount;

    Sink(String name) {
        this.name = name;
    }

    boolean has(int probe) {
        long[] page = pages[probe >> PAGE_BITS];
        return page != null && (page[(probe >> 6) & 63] & 1L << probe) != 0;
    }

    void add(int probe) {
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

    /** The trace line for the probes added since the last call. */
    String takeFresh() {
        StringBuilder line = new StringBuilder("code");
        for (int i = 0; i < freshCount; i++) {
            line.append('\t').append(fresh[i]);
        }
        freshCount = 0;
        return line.append('\n').toString();
    }
}
