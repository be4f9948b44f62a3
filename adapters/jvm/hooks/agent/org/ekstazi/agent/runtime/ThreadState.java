package org.ekstazi.agent.runtime;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * One thread's stack of running state builders. What the thread uses is reported to the innermost builder only, since
 * that builder's callers inherit it. Outside all builders it is reported to the open units, and to the builders on
 * other threads that this thread may be working for.
 *
 * <p>Each collector has a row of bits, the marks, for the probes that this thread has already reported to it. Entering
 * and leaving a builder changes only ints, because storing a reference costs a write barrier of the garbage collector.
 */
public final class ThreadState {
    /** Takes the place of a probe on the stack for a library's cache, which has a name and no probe. */
    static final int NAMED_STATE = -1;

    /** How many calls of a state builder, in each segment, are watched for work that they hand to other threads. */
    private static final int WATCHED_ENTRIES = 4;
    private static final int[] NO_ROWS = {};
    private static final long[] NO_MARKS = {};

    // An entry of the stack is three ints: the builder's probe, the start of its row, and flags.
    private static final int BUILDER = 0;
    private static final int ROW = 1;
    private static final int FLAGS = 2;
    private static final int ENTRY = 3;

    /** The flag of a call that is listed in {@link Threads#waiting}. */
    private static final int WATCHED = 1;
    /** The flag of a constructor, whose entry stays on the stack if an exception passes through it. */
    private static final int MAY_MISS_EXIT = 2;

    private static final ThreadLocal<ThreadState> OWN = new ThreadLocal<>();
    /** The state builder that was running when a thread was created. */
    private static final ThreadLocal<Collector> CREATOR = new InheritableThreadLocal<Collector>() {
        @Override
        protected Collector childValue(Collector parentsOwn) {
            ThreadState parent = current();
            // A thread that a request starts may outlive it, as one of a pool does.
            return parent.top > 0 ? parent.collectorOf(parent.row).lasting() : parentsOwn;
        }
    };

    /** The state of the thread that hits most probes, which saves that thread the look-up in a {@code ThreadLocal}. */
    static ThreadState busiest = new ThreadState(null);

    /** Set only in {@link #busiest}, and only while its thread lives, so that the agent keeps no thread alive. */
    Thread thread;
    /** The rows of marks, one after the other. Any thread may drop them, and every probe is then reported again. */
    long[] marks = NO_MARKS;
    /** Where the row of the innermost builder starts. The first row is for work outside all builders. */
    int row;
    /**
     * Set while the agent's own code runs on this thread. Its use of the JDK is then not reported, and
     * {@link HidingHooks} hides it.
     */
    public boolean muted;
    /** The class or resource that code last requested. The JVM repeats that request to the class loaders. */
    public String lastRequested;
    /**
     * Whether the test runner opens units on this thread. Such a thread does not work for the builders of other
     * threads.
     */
    public boolean runsUnits;
    /** Whether the witness watches this thread only because it is starting a program. */
    public boolean isStarting;
    /** The JDK's {@code ThreadMXBean}, once this thread has asked it for the bytes that it allocated. */
    Object allocationCounter;
    /** The bytes that the agent has allocated on this thread since then. */
    long hiddenBytes;

    /** The project's classes whose files a loader has read on this thread, and not yet defined. */
    public final Set<String> readToDefine = new HashSet<>();
    final ApplicationHooks.Entries entries = new ApplicationHooks.Entries();

    private final Collector creator;
    private int[] stack = new int[8 * ENTRY];
    /** Where the innermost entry starts. The entry at zero stands for being outside all builders. */
    private int top;
    private Rows rows = new Rows(0);
    /** The rows of the builders whose calls are no longer watched, by probe. Entering such a builder takes no lock. */
    private int[] unwatched = NO_ROWS;
    private int lookUps;

    private ThreadState(Collector creator) {
        this.creator = creator;
    }

    public static ThreadState current() {
        ThreadState threadState = busiest;
        Thread thread = Thread.currentThread();
        return threadState.thread == thread ? threadState : lookUp(thread);
    }

    private static ThreadState lookUp(Thread thread) {
        ThreadState threadState = OWN.get();
        if (threadState == null) {
            // Some pools wipe their threads' locals, so the thread may be known already.
            threadState = Threads.register(thread, new ThreadState(CREATOR.get()));
            OWN.set(threadState);
        }
        if ((++threadState.lookUps & 4095) == 0) {
            threadState.becomeBusiest(thread);
        }
        return threadState;
    }

    /**
     * Whether the agent's own code runs on this thread. It creates no thread state, since the JDK's constructors may
     * call it.
     */
    static boolean isMuted() {
        ThreadState threadState = busiest;
        threadState = threadState.thread == Thread.currentThread() ? threadState : OWN.get();
        return threadState != null && threadState.muted;
    }

    /** Drops the reference to the current thread, which is ending. */
    static void releaseBusiest() {
        ThreadState threadState = busiest;
        if (threadState.thread == Thread.currentThread()) {
            threadState.thread = null;
        }
    }

    private void becomeBusiest(Thread own) {
        // No hook sees a virtual thread end.
        if (!own.getClass().getName().equals("java.lang.VirtualThread")) {
            synchronized (ThreadState.class) {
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

    void enter(int probe, boolean mayMissExit) {
        long[] known = marks;
        int word = row + (probe >> 6);
        int[] unwatched = this.unwatched;
        int next = word < known.length && (known[word] & 1L << probe) != 0 && probe < unwatched.length ? unwatched[probe] : 0;
        if (next == 0 || top + ENTRY == stack.length) {
            enterSlowly(probe, mayMissExit ? MAY_MISS_EXIT : 0, null);
        } else {
            push(probe, next, mayMissExit ? MAY_MISS_EXIT : 0);
        }
    }

    void enterNamed(Collector state) {
        enterSlowly(NAMED_STATE, 0, state);
    }

    /**
     * Pops the innermost entry of this builder, and the entries above it, which constructors that threw have left
     * behind.
     */
    void exit(int builder) {
        int[] entries = stack;
        int innermost = top;
        if (innermost > 0 && entries[innermost + BUILDER] == builder && entries[innermost + FLAGS] == 0) {
            top = innermost - ENTRY;
            row = entries[innermost - ENTRY + ROW];
        } else {
            exitSlowly(builder);
        }
    }

    @Inline.Never
    @Inline.NeverOn8
    private void exitSlowly(int builder) {
        int found = top;
        while (found > 0 && stack[found + BUILDER] != builder) {
            found -= ENTRY;
        }
        while (found > 0 && top >= found) {
            pop();
        }
    }

    /** Pops the entries that constructors have left behind by throwing. */
    void dropMissedExits() {
        while ((stack[top + FLAGS] & MAY_MISS_EXIT) != 0) {
            pop();
        }
    }

    /** The collectors that this thread's work counts for now. */
    public Collector[] collectors() {
        if (top > 0 || runsUnits) {
            return new Collector[] {top > 0 ? collectorOf(row) : Recorder.segment};
        }
        Collector[] waiting = Threads.waiting;
        Collector[] collectors = Arrays.copyOf(waiting, waiting.length + 2);
        collectors[waiting.length] = helpsCache(waiting) ? creator : Recorder.segment;
        collectors[waiting.length + 1] = creator != null ? creator : Recorder.segment;
        return collectors;
    }

    /** Whether the cache that started this thread is being filled. Whoever waits for that inherits the thread's work. */
    private boolean helpsCache(Collector[] waiting) {
        for (Collector builder : waiting) {
            if (builder == creator) {
                return creator.name.startsWith(CacheHooks.CACHE);
            }
        }
        return false;
    }

    /** The innermost library cache that this thread is in, or null. */
    Collector namedState() {
        for (int entry = top; entry > 0; entry -= ENTRY) {
            if (stack[entry + BUILDER] == NAMED_STATE) {
                return collectorOf(stack[entry + ROW]).lasting();
            }
        }
        return null;
    }

    /** The cached application that started this thread, if the thread is in no state builder. Otherwise null. */
    Collector idleInApplication() {
        return top == 0 && !runsUnits && creator != null && creator.name.startsWith(CacheHooks.CACHE) ? creator : null;
    }

    /** The state builders that this thread is in. Another thread may call this, and gets a recent answer. */
    public synchronized List<Collector> builders() {
        List<Collector> builders = new ArrayList<>(0);
        int[] seen = stack;
        for (int entry = top; entry > 0; entry -= ENTRY) {
            int index = seen[entry + ROW] / rows.words;
            if (index > 0 && index < rows.collectors.size()) {
                builders.add(rows.collectors.get(index));
            }
        }
        return builders;
    }

    @Inline.Never
    @Inline.NeverOn8
    private void report(int probe) {
        boolean wasMuted = muted;
        long allocated = HidingHooks.allocations(this);
        muted = true;
        try {
            mark(probe);
        } finally {
            muted = wasMuted;
            HidingHooks.hideAllocationsSince(this, allocated);
        }
    }

    private void mark(int probe) {
        if (marks == NO_MARKS) {
            resetMarks();
        }
        // Read before the report. If the marks are dropped meanwhile, the new mark then goes into the dropped array.
        long[] known = marks;
        // A class of an earlier execution in this JVM may have probes that the current instructions lack.
        if (probe >> 6 < rows.words) {
            for (Collector collector : collectors()) {
                Recorder.code(collector, probe);
            }
            if (known != NO_MARKS) {
                known[row + (probe >> 6)] |= 1L << probe;
            }
        }
    }

    private void resetMarks() {
        Collector segment = Recorder.segment;
        Instructions instructions = Recorder.instructions;
        Rows fresh = new Rows(instructions == null ? 0 : instructions.probes);
        int[] renumbered = stack.clone();
        for (int entry = ENTRY; entry <= top; entry += ENTRY) {
            renumbered[entry + ROW] = fresh.rowOf(collectorOf(stack[entry + ROW]));
        }
        long[] blank = new long[(fresh.collectors.size() + 1) * fresh.words];
        synchronized (this) {
            rows = fresh;
            unwatched = NO_ROWS;
            stack = renumbered;
            row = renumbered[top + ROW];
            marks = blank;
        }
        if (!runsUnits) {
            Threads.noteMarks(this);
        }
        if (Recorder.segment != segment) {
            forgetMarks();
        }
    }

    /** Enters a named state, or the builder with this probe if the state is null. */
    @Inline.Never
    @Inline.NeverOn8
    private void enterSlowly(int probe, int flags, Collector state) {
        if (state == null) {
            hit(probe);
            if (probe < unwatched.length && unwatched[probe] != 0 && top + ENTRY < stack.length) {
                push(probe, unwatched[probe], flags);
                return;
            }
        }
        boolean wasMuted = muted;
        long allocated = HidingHooks.allocations(this);
        muted = true;
        try {
            enterCollector(probe, flags, state != null ? state : Recorder.builder(probe, collectors()));
        } finally {
            muted = wasMuted;
            HidingHooks.hideAllocationsSince(this, allocated);
        }
    }

    private void enterCollector(int probe, int flags, Collector collector) {
        if (marks == NO_MARKS) {
            resetMarks();
        }
        Collector segment = Recorder.segment;
        int next;
        synchronized (this) {
            next = rows.rowOf(collector);
            stack = top + ENTRY == stack.length ? Arrays.copyOf(stack, 2 * stack.length) : stack;
            long[] known = marks;
            if (known != NO_MARKS && next + rows.words > known.length) {
                marks = Arrays.copyOf(known, 2 * (next + rows.words));
            }
        }
        if (Recorder.segment != segment) {
            forgetMarks();
        }
        if (collector.countedIn != segment) {
            collector.countedIn = segment;
            collector.entries = 0;
        }
        if (collector.entries < WATCHED_ENTRIES) {
            collector.entries++;
            Threads.mayWait(collector, this);
            push(probe, next, flags | WATCHED);
            return;
        }
        if (probe >= 0 && probe >> 6 < rows.words && collector.createdIn == segment) {
            if (probe >= unwatched.length) {
                unwatched = Arrays.copyOf(unwatched, Math.min(2 * probe + 1, rows.words << 6));
            }
            unwatched[probe] = next;
        }
        push(probe, next, flags);
    }

    /** Makes no call, so that a stack overflow cannot leave it half done. */
    private void push(int builder, int next, int flags) {
        int entry = top + ENTRY;
        stack[entry + BUILDER] = builder;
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
            long allocated = HidingHooks.allocations(this);
            Threads.stopsWaiting(collectorOf(stack[left + ROW]));
            HidingHooks.hideAllocationsSince(this, allocated);
        }
    }

    private Collector collectorOf(int start) {
        return rows.collectors.get(start / rows.words);
    }

    /** Assigns a row of marks to each collector. */
    private static final class Rows {
        /** The length of a row, in longs. */
        final int words;
        final List<Collector> collectors = new ArrayList<>();

        private final Map<Collector, Integer> starts = new IdentityHashMap<>(4);

        Rows(int probes) {
            words = (probes >> 6) + 1;
            collectors.add(null);
        }

        int rowOf(Collector collector) {
            Integer start = starts.get(collector);
            if (start == null) {
                start = collectors.size() * words;
                collectors.add(collector);
                starts.put(collector, start);
            }
            return start;
        }
    }
}
