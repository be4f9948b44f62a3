package org.ekstazi.agent;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/**
 * One thread's stack of windows. Work goes to the innermost holder only: whoever ran that holder inherits all of it.
 * Outside all holders it goes to the open units, and to the holders that this thread may be working for.
 */
final class Strand {
    static final int NO_HOLDER = -1;
    /** A cache inside a library, which has a name and no probe. */
    static final int NAMED_HOLDER = -2;

    /** How many calls of a holder, in each unit, are watched for work that they hand to other threads. */
    private static final int WATCHED_ENTRIES = 4;
    private static final int PAGE_BITS = 8;

    private static final ThreadLocal<Strand> OWN = new ThreadLocal<>();
    /** The holder that was running when a thread was made. */
    private static final ThreadLocal<Sink> BIRTH = new InheritableThreadLocal<Sink>() {
        @Override
        protected Sink childValue(Sink parentsOwn) {
            Sink innermost = current().innermost.sink;
            return innermost != null ? innermost : parentsOwn;
        }
    };

    /** Spares the busiest thread the look-up of its own strand. */
    private static Strand busiest = new Strand(null, null);

    final Thread thread;
    /** Set while the agent itself works on this thread, whose use of the JDK is then no event. */
    boolean muted;
    /** Whether the test runner drives units on this thread, which then does not work for other threads' holders. */
    boolean drivesUnits;

    private final Sink birth;
    private final Window[][] windows = new Window[(Agent.capacity >> PAGE_BITS) + 1][];
    private Window[] stack = new Window[8];
    private boolean[] watched = new boolean[8];
    private int depth;
    private Window innermost = new Window(null, NO_HOLDER);
    private int reports;

    private Strand(Thread thread, Sink birth) {
        this.thread = thread;
        this.birth = birth;
        stack[0] = innermost;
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
            strand = Threads.register(new Strand(thread, BIRTH.get()));
            OWN.set(strand);
        }
        if (strand.takesTurn()) {
            busiest = strand;
        }
        return strand;
    }

    /** Forgets the numbers of holders, between two executions in one JVM. */
    void forgetHolders() {
        Arrays.fill(windows, null);
    }

    /** True once in a while. */
    boolean takesTurn() {
        return (++reports & 63) == 0;
    }

    /** Reports a probe, and returns the window that need not do so again. */
    Window credit(int probe) {
        if (depth > 0) {
            Recorder.code(innermost.sink, probe);
            return innermost;
        }
        if (innermost.activeOn == null) {
            // Another thread has entered a holder, so what this one reported before must be heard again.
            stack[0] = innermost = new Window(null, NO_HOLDER);
            innermost.activeOn = thread;
            if (!drivesUnits) {
                Threads.awake(innermost);
            }
        }
        Recorder.code(Recorder.segment, probe);
        if (birth != null && !drivesUnits) {
            Recorder.code(birth, probe);
        }
        for (Sink holder : drivesUnits ? Threads.NOBODY : Threads.waiting) {
            Recorder.code(holder, probe);
        }
        return innermost;
    }

    /** Those on whose behalf this thread works now. */
    Sink[] sinks() {
        if (depth > 0 || drivesUnits) {
            return new Sink[] {depth > 0 ? innermost.sink : Recorder.segment};
        }
        Sink[] waiting = Threads.waiting;
        Sink[] sinks = Arrays.copyOf(waiting, waiting.length + 2);
        sinks[waiting.length] = Recorder.segment;
        sinks[waiting.length + 1] = birth != null ? birth : Recorder.segment;
        return sinks;
    }

    void enter(int probe, boolean leaks) {
        Window[] page = windows[probe >> PAGE_BITS];
        if (page == null) {
            page = windows[probe >> PAGE_BITS] = new Window[1 << PAGE_BITS];
        }
        int slot = probe & ((1 << PAGE_BITS) - 1);
        if (page[slot] == null) {
            page[slot] = new Window(Recorder.state(Integer.toString(probe)), probe);
            page[slot].leaks = leaks;
        }
        push(page[slot]);
    }

    void enterNamed(Sink state) {
        push(new Window(state, NAMED_HOLDER));
    }

    /** Leaves the innermost window of this holder, and any that leaked above it. */
    void exit(int holder) {
        int found = depth;
        while (found > 0 && stack[found].holder != holder) {
            found--;
        }
        while (found > 0 && depth >= found) {
            pop();
        }
    }

    /** Leaves the windows of constructors that threw. */
    void dropLeaked() {
        while (innermost.leaks) {
            pop();
        }
    }

    /** The innermost library cache that this thread is in, or null. */
    Sink namedHolder() {
        for (int i = depth; i > 0; i--) {
            if (stack[i].holder == NAMED_HOLDER) {
                return stack[i].sink;
            }
        }
        return null;
    }

    /** The holders that this thread is in. Another thread may ask, and gets a recent answer. */
    List<Sink> holders() {
        List<Sink> holders = new ArrayList<>(0);
        Window[] seen = stack;
        for (int i = Math.min(depth, seen.length - 1); i > 0; i--) {
            if (seen[i] != null) {
                holders.add(seen[i].sink);
            }
        }
        return holders;
    }

    private void push(Window window) {
        if (depth + 1 == stack.length) {
            watched = Arrays.copyOf(watched, 2 * stack.length);
            stack = Arrays.copyOf(stack, 2 * stack.length);
        }
        Sink sink = window.sink;
        if (sink.segment != Recorder.segment) {
            sink.segment = Recorder.segment;
            sink.entries = 0;
        }
        boolean watch = sink.entries < WATCHED_ENTRIES;
        if (watch) {
            sink.entries++;
            Threads.mayWait(sink);
        }
        // No call follows, so a test that overflows its stack cannot leave this half done.
        innermost.activeOn = null;
        stack[++depth] = innermost = window;
        watched[depth] = watch;
        window.activeOn = thread;
    }

    private void pop() {
        Window left = innermost;
        boolean wasWatched = watched[depth];
        left.activeOn = null;
        innermost = stack[--depth];
        // A helper's outermost window may have been retired meanwhile, so it starts a new one.
        if (depth > 0 || drivesUnits) {
            innermost.activeOn = thread;
        }
        if (wasWatched) {
            Threads.waitsNoMore(left.sink);
        }
    }
}
