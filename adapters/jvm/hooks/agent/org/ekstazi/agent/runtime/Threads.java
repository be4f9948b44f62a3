package org.ekstazi.agent.runtime;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.ekstazi.agent.util.WeakIdentityMap;

/** The state that threads share, so that work handed to a pool counts for the state builder that waits for it. */
final class Threads {
    static final Collector[] NONE = {};

    /** The state builders that may be waiting for other threads. */
    static volatile Collector[] waiting = NONE;

    private static final WeakIdentityMap<Thread, ThreadState> STATES = new WeakIdentityMap<>();
    /**
     * The helper threads that have marks. The marks must be dropped, or these threads would not report the same work
     * for a new builder.
     */
    private static final List<ThreadState> MARKED = new ArrayList<>();

    private Threads() {}

    /** Returns a thread's state. The candidate becomes that state unless the thread already has one. */
    static synchronized ThreadState register(Thread thread, ThreadState candidate) {
        ThreadState known = STATES.get(thread);
        if (known != null) {
            return known;
        }
        STATES.put(thread, candidate);
        return candidate;
    }

    static synchronized List<Thread> aliveThreads() {
        List<Thread> alive = new ArrayList<>();
        for (Thread thread : STATES.keys()) {
            if (thread.isAlive()) {
                alive.add(thread);
            } else {
                STATES.remove(thread);
            }
        }
        return alive;
    }

    static synchronized List<ThreadState> alive() {
        List<ThreadState> alive = new ArrayList<>();
        for (Thread thread : aliveThreads()) {
            alive.add(STATES.get(thread));
        }
        return alive;
    }

    static synchronized void noteMarks(ThreadState helper) {
        if (MARKED.size() >= 1024) {
            forgetMarks(helper);
        }
        MARKED.add(helper);
    }

    static synchronized void mayWait(Collector builder, ThreadState caller) {
        Collector[] more = Arrays.copyOf(waiting, waiting.length + 1);
        more[waiting.length] = builder;
        waiting = more;
        forgetMarks(caller);
    }

    static synchronized void stopsWaiting(Collector builder) {
        Collector[] before = waiting;
        for (int i = before.length - 1; i >= 0; i--) {
            if (before[i] == builder) {
                Collector[] fewer = Arrays.copyOf(before, before.length - 1);
                System.arraycopy(before, i + 1, fewer, i, fewer.length - i);
                waiting = fewer;
                return;
            }
        }
    }

    private static void forgetMarks(ThreadState except) {
        boolean hadMarks = MARKED.contains(except);
        for (ThreadState helper : MARKED) {
            if (helper != except) {
                helper.forgetMarks();
            }
        }
        MARKED.clear();
        if (hadMarks) {
            MARKED.add(except);
        }
    }
}
