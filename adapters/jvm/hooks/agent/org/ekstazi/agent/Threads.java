package org.ekstazi.agent;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** What threads must know of each other, so that work handed to a pool counts for the holder that waits for it. */
final class Threads {
    static final Sink[] NOBODY = {};

    /** The holders that may be waiting for other threads. */
    static volatile Sink[] waiting = NOBODY;

    private static final WeakIdentityMap<Thread, Strand> STRANDS = new WeakIdentityMap<>();
    /** The helper threads that have marks, and so would not report the same work again for a holder. */
    private static final List<Strand> AWAKE = new ArrayList<>();

    private Threads() {}

    /** Returns the strand that a thread has from now on, which is the candidate unless it has one. */
    static synchronized Strand register(Thread thread, Strand candidate) {
        Strand known = STRANDS.get(thread);
        if (known != null) {
            return known;
        }
        STRANDS.put(thread, candidate);
        return candidate;
    }

    static synchronized List<Thread> aliveThreads() {
        List<Thread> alive = new ArrayList<>();
        for (Thread thread : STRANDS.keys()) {
            if (thread.isAlive()) {
                alive.add(thread);
            } else {
                STRANDS.remove(thread);
            }
        }
        return alive;
    }

    static synchronized List<Strand> alive() {
        List<Strand> alive = new ArrayList<>();
        for (Thread thread : aliveThreads()) {
            alive.add(STRANDS.get(thread));
        }
        return alive;
    }

    static synchronized void awake(Strand helper) {
        if (AWAKE.size() >= 1024) {
            forgetMarks(helper);
        }
        AWAKE.add(helper);
    }

    static synchronized void mayWait(Sink holder, Strand caller) {
        Sink[] more = Arrays.copyOf(waiting, waiting.length + 1);
        more[waiting.length] = holder;
        waiting = more;
        forgetMarks(caller);
    }

    static synchronized void waitsNoMore(Sink holder) {
        Sink[] before = waiting;
        for (int i = before.length - 1; i >= 0; i--) {
            if (before[i] == holder) {
                Sink[] fewer = Arrays.copyOf(before, before.length - 1);
                System.arraycopy(before, i + 1, fewer, i, fewer.length - i);
                waiting = fewer;
                return;
            }
        }
    }

    private static void forgetMarks(Strand except) {
        boolean wasAwake = AWAKE.contains(except);
        for (Strand helper : AWAKE) {
            if (helper != except) {
                helper.forgetMarks();
            }
        }
        AWAKE.clear();
        if (wasAwake) {
            AWAKE.add(except);
        }
    }
}
