package org.ekstazi.agent;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.IdentityHashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;

/** What threads must know of each other, so that work handed to a pool counts for the holder that waits for it. */
final class Threads {
    static final Sink[] NOBODY = {};

    /** The holders that may be waiting for other threads. */
    static volatile Sink[] waiting = NOBODY;

    private static final Map<Thread, Strand> STRANDS = new IdentityHashMap<>();
    /** The helper threads that have marks, and so would not report the same work again for a holder. */
    private static final List<Strand> AWAKE = new ArrayList<>();
    private static int sweepAt = 64;

    private Threads() {}

    /** Returns the strand that the candidate's thread has from now on. */
    static synchronized Strand register(Strand candidate) {
        Strand known = STRANDS.get(candidate.thread);
        if (known != null) {
            return known;
        }
        if (STRANDS.size() >= sweepAt) {
            sweepAt = 2 * alive().size() + 64;
        }
        STRANDS.put(candidate.thread, candidate);
        return candidate;
    }

    static synchronized List<Strand> alive() {
        for (Iterator<Thread> threads = STRANDS.keySet().iterator(); threads.hasNext(); ) {
            if (!threads.next().isAlive()) {
                threads.remove();
            }
        }
        return new ArrayList<>(STRANDS.values());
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
