package org.ekstazi.agent;

import java.util.Arrays;

/** What the project's methods call. */
public final class Probes {
    /** For each probe, a window that has already reported it. */
    private static final Window[] REPORTED = new Window[Agent.capacity];

    static {
        Arrays.fill(REPORTED, Window.NONE);
    }

    private Probes() {}

    /** A method starts. The usual case is three loads and no store, so threads do not slow each other. */
    public static void hit(int probe) {
        if (REPORTED[probe].activeOn != Thread.currentThread()) {
            report(probe);
        }
    }

    /** A holder of state starts. */
    public static void enter(int probe) {
        hit(probe);
        Strand.current().enter(probe, false);
    }

    /** A holder starts that is a constructor, around whose call of the superclass no handler can stand. */
    public static void enterConstructor(int probe) {
        hit(probe);
        Strand.current().enter(probe, true);
    }

    /** A holder returns or throws. */
    public static void exit(int probe) {
        Strand.current().exit(probe);
    }

    /** Makes the first so many probes report again. */
    static void rearm(int probes) {
        Arrays.fill(REPORTED, 0, probes, Window.NONE);
    }

    private static void report(int probe) {
        Strand strand = Strand.current();
        Sink segment = Recorder.segment;
        Window window = strand.credit(probe);
        // A thread that is idle or dead must not keep a probe, and two busy ones must not fight over it.
        if (REPORTED[probe].activeOn == null || strand.takesTurn()) {
            REPORTED[probe] = window;
            if (Recorder.segment != segment) {
                REPORTED[probe] = Window.NONE;
            }
        }
    }
}
