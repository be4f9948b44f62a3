package org.ekstazi.agent;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;

/**
 * One thread's stack of holders. Work goes to the innermost holder only, since whoever ran that holder inherits it.
 * Outside all holders it goes to the open units, and to the holders that this thread may be working for.
 *
 * <p>Each sink has a row of bits for the probes that this thread has reported to it. Entering and leaving a holder
 * changes only ints, because storing a reference costs a barrier of the garbage collector.
 */
final class Strand {
    /** Stands for the probe of a cache inside a library, which has a name instead. */
    static final int NAMED_HOLDER = -1;

    /** How many calls of a holder, in each segment, are watched for work that they hand to other threads. */
    private static final int WATCHED_ENTRIES = 4;
    private static final int PAGE_BITS = 8;
    private static final long[] NO_MARKS = {};

    // The ints of one entry of the stack, and the bits of its flags.
    private static final int HOLDER = 0;
    private static final int ROW = 1;
    private static final int FLAGS = 2;
    private static final int ENTRY = 3;
    private static final int WATCHED = 1;
    private static final int LEAKS = 2;

    private static final ThreadLocal<Strand> OWN = new ThreadLocal<>();
    /** The holder that was running when a thread was made. */
    private static final ThreadLocal<Sink> BIRTH = new InheritableThreadLocal<Sink>() {
        @Override
        protected Sink childValue(Sink parentsOwn) {
            Strand parent = current();
            return parent.top > 0 ? parent.sinkOf(parent.row) : parentsOwn;
        }
    };

    /** Spares the busiest thread the look-up of its own strand. */
    static Strand busiest = new Strand(null);

    /** Set only in the busiest strand, and only while its thread lives, so that the agent keeps no thread alive. */
    Thread thread;
    /** The rows, one after the other. Any thread may take them away, and all is then reported again. */
    long[] marks = NO_MARKS;
    /** Where the row of the innermost holder starts. The first row is for work outside all holders. */
    int row;
    /** Set while the agent itself works on this thread, whose use of the JDK is then no event, and hidden by {@link Cloak}. */
    boolean muted;
    /** The entry that code last asked for, which the JVM goes on to ask the loaders for. */
    String lastAsked;
    /** Whether the test runner drives units on this thread, which then does not work for other threads' holders. */
    boolean drivesUnits;
    /** The JDK's bean, once this thread has asked it for the bytes that it allocated. */
    Object allocationCounter;
    /** The bytes that the agent has allocated on this thread since then. */
    long hiddenBytes;

    private final Sink birth;
    private int[] stack = new int[8 * ENTRY];
    /** Where the innermost entry starts. The entry at zero is no holder. */
    private int top;
    private Rows rows = new Rows(0);
    private int lookUps;

    private Strand(Sink birth) {
        this.birth = birth;
    }

    static Strand current() {
        Strand strand = busiest;
        Thread thread = Thread.currentThread();
        return strand.thread == thread ? strand : lookUp(thread);
    }

    private static Strand lookUp(Thread thread) {
        Strand strand = OWN.get();
        if (strand == null) {
            // Some pools wipe their threads' locals, so the thread may be known already.
            strand = Threads.register(thread, new Strand(BIRTH.get()));
            OWN.set(strand);
        }
        if ((++strand.lookUps & 4095) == 0) {
            strand.becomeBusiest(thread);
        }
        return strand;
    }

    /** Whether the agent itself works on this thread. It makes no strand, since the JDK's constructors may ask. */
    static boolean isMuted() {
        Strand strand = busiest;
        strand = strand.thread == Thread.currentThread() ? strand : OWN.get();
        return strand != null && strand.muted;
    }

    /** Lets go of this thread, which ends. */
    static void releaseBusiest() {
        Strand strand = busiest;
        if (strand.thread == Thread.currentThread()) {
            strand.thread = null;
        }
    }

    private void becomeBusiest(Thread own) {
        // No hook sees a virtual thread end.
        if (!own.getClass().getName().equals("java.lang.VirtualThread")) {
            synchronized (Strand.class) {
                busiest.thread = null;
                thread = own;
                busiest = this;
            }
        }
    }

    void forgetMarks() {
        marks = NO_MARKS;
    }

    void hit(int probe) {
        long[] known = marks;
        int word = row + (probe >> 6);
        if (word >= known.length || (known[word] & 1L << probe) == 0) {
            report(probe);
        }
    }

    void enter(int probe, boolean leaks) {
        hit(probe);
        int[][] pages = rows.settled;
        int[] page = probe >> PAGE_BITS < pages.length ? pages[probe >> PAGE_BITS] : null;
        int next = page == null ? 0 : page[probe & (1 << PAGE_BITS) - 1];
        if (next == 0 || top + ENTRY == stack.length) {
            enterSlowly(probe, leaks ? LEAKS : 0, null);
        } else {
            push(probe, next, leaks ? LEAKS : 0);
        }
    }

    void enterNamed(Sink state) {
        enterSlowly(NAMED_HOLDER, 0, state);
    }

    /** Leaves the innermost entry of this holder, and any that leaked above it. */
    void exit(int holder) {
        int found = top;
        while (found > 0 && stack[found + HOLDER] != holder) {
            found -= ENTRY;
        }
        while (found > 0 && top >= found) {
            pop();
        }
    }

    /** Leaves the entries of constructors that threw. */
    void dropLeaked() {
        while ((stack[top + FLAGS] & LEAKS) != 0) {
            pop();
        }
    }

    /** Those on whose behalf this thread works now. */
    Sink[] sinks() {
        if (top > 0 || drivesUnits) {
            return new Sink[] {top > 0 ? sinkOf(row) : Recorder.segment};
        }
        Sink[] waiting = Threads.waiting;
        Sink[] sinks = Arrays.copyOf(waiting, waiting.length + 2);
        sinks[waiting.length] = Recorder.segment;
        sinks[waiting.length + 1] = birth != null ? birth : Recorder.segment;
        return sinks;
    }

    /** The innermost library cache that this thread is in, or null. */
    Sink namedHolder() {
        for (int entry = top; entry > 0; entry -= ENTRY) {
            if (stack[entry + HOLDER] == NAMED_HOLDER) {
                return sinkOf(stack[entry + ROW]);
            }
        }
        return null;
    }

    /** The holders that this thread is in. Another thread may ask, and gets a recent answer. */
    synchronized List<Sink> holders() {
        List<Sink> holders = new ArrayList<>(0);
        int[] seen = stack;
        for (int entry = top; entry > 0; entry -= ENTRY) {
            int index = seen[entry + ROW] / rows.words;
            if (index > 0 && index < rows.sinks.size()) {
                holders.add(rows.sinks.get(index));
            }
        }
        return holders;
    }

    @Inline.Never
    @Inline.NeverOn8
    private void report(int probe) {
        boolean wasMuted = muted;
        long allocated = Cloak.allocations(this);
        muted = true;
        try {
            mark(probe);
        } finally {
            muted = wasMuted;
            Cloak.hideAllocationsSince(this, allocated);
        }
    }

    private void mark(int probe) {
        if (marks == NO_MARKS) {
            startOver();
        }
        // Taken before the report, so that a mark can only land in rows that were valid for it.
        long[] known = marks;
        // A class of an earlier execution in this JVM has probes that this plan does not.
        if (probe >> 6 < rows.words) {
            for (Sink sink : sinks()) {
                Recorder.code(sink, probe);
            }
            if (known != NO_MARKS) {
                known[row + (probe >> 6)] |= 1L << probe;
            }
        }
    }

    private void startOver() {
        Sink segment = Recorder.segment;
        Plan plan = Recorder.plan;
        Rows fresh = new Rows(plan == null ? 0 : plan.probes);
        int[] renumbered = stack.clone();
        for (int entry = ENTRY; entry <= top; entry += ENTRY) {
            renumbered[entry + ROW] = fresh.rowOf(sinkOf(stack[entry + ROW]));
        }
        long[] blank = new long[(fresh.sinks.size() + 1) * fresh.words];
        synchronized (this) {
            rows = fresh;
            stack = renumbered;
            row = renumbered[top + ROW];
            marks = blank;
        }
        if (!drivesUnits) {
            Threads.awake(this);
        }
        if (Recorder.segment != segment) {
            forgetMarks();
        }
    }

    /** Enters a named state, or the holder with this probe if the state is null. */
    @Inline.Never
    @Inline.NeverOn8
    private void enterSlowly(int probe, int flags, Sink state) {
        boolean wasMuted = muted;
        long allocated = Cloak.allocations(this);
        muted = true;
        try {
            enterSink(probe, flags, state != null ? state : Recorder.holder(probe, sinks()));
        } finally {
            muted = wasMuted;
            Cloak.hideAllocationsSince(this, allocated);
        }
    }

    private void enterSink(int probe, int flags, Sink sink) {
        if (marks == NO_MARKS) {
            startOver();
        }
        Sink segment = Recorder.segment;
        int next;
        synchronized (this) {
            next = rows.rowOf(sink);
            stack = top + ENTRY == stack.length ? Arrays.copyOf(stack, 2 * stack.length) : stack;
            long[] known = marks;
            if (known != NO_MARKS && next + rows.words > known.length) {
                marks = Arrays.copyOf(known, 2 * (next + rows.words));
            }
        }
        if (Recorder.segment != segment) {
            forgetMarks();
        }
        if (sink.counted != segment) {
            sink.counted = segment;
            sink.entries = 0;
        }
        if (sink.entries < WATCHED_ENTRIES) {
            sink.entries++;
            Threads.mayWait(sink, this);
            push(probe, next, flags | WATCHED);
            return;
        }
        int[][] pages = rows.settled;
        if (probe >= 0 && probe >> PAGE_BITS < pages.length && sink.born == segment) {
            pages[probe >> PAGE_BITS] = pages[probe >> PAGE_BITS] != null ? pages[probe >> PAGE_BITS] : new int[1 << PAGE_BITS];
            pages[probe >> PAGE_BITS][probe & (1 << PAGE_BITS) - 1] = next;
        }
        push(probe, next, flags);
    }

    /** It makes no call, so a test that overflows its stack cannot leave it half done. */
    private void push(int holder, int next, int flags) {
        int entry = top + ENTRY;
        stack[entry + HOLDER] = holder;
        stack[entry + ROW] = next;
        stack[entry + FLAGS] = flags;
        top = entry;
        row = next;
    }

    private void pop() {
        int left = top;
        top = left - ENTRY;
        row = stack[top + ROW];
        if ((stack[left + FLAGS] & WATCHED) != 0) {
            long allocated = Cloak.allocations(this);
            Threads.waitsNoMore(sinkOf(stack[left + ROW]));
            Cloak.hideAllocationsSince(this, allocated);
        }
    }

    private Sink sinkOf(int start) {
        return rows.sinks.get(start / rows.words);
    }

    /** Which sink has which row. */
    private static final class Rows {
        /** The length of a row. */
        final int words;
        final List<Sink> sinks = new ArrayList<>();
        /** By probe, in pages, the rows of the holders whose calls are no longer watched. */
        final int[][] settled;

        private final Map<Sink, Integer> starts = new IdentityHashMap<>(4);

        Rows(int probes) {
            words = (probes >> 6) + 1;
            settled = new int[(probes >> PAGE_BITS) + 1][];
            sinks.add(null);
        }

        int rowOf(Sink sink) {
            Integer start = starts.get(sink);
            if (start == null) {
                start = sinks.size() * words;
                sinks.add(sink);
                starts.put(sink, start);
            }
            return start;
        }
    }
}
