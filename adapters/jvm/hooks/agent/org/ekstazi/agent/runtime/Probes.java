package org.ekstazi.agent.runtime;

/** The methods that the probes in the project's classes call. */
public final class Probes {
    private Probes() {}

    /** A method starts. */
    @Inline.Always
    @Inline.AlwaysOn8
    public static void hit(int probe) {
        ThreadState threadState = ThreadState.busiest;
        long[] marks = threadState.marks;
        int word = threadState.row + (probe >> 6);
        if (threadState.thread != Thread.currentThread() || word >= marks.length || (marks[word] & 1L << probe) == 0) {
            miss(probe);
        }
    }

    /** A state builder starts. */
    @Inline.Never
    @Inline.NeverOn8
    public static void enter(int probe) {
        ThreadState.current().enter(probe, false);
    }

    /**
     * A state builder starts that is a constructor. No handler may cover its call of {@code super}, so an exception can
     * skip {@link #exit}.
     */
    @Inline.Never
    @Inline.NeverOn8
    public static void enterConstructor(int probe) {
        ThreadState.current().enter(probe, true);
    }

    /** A state builder returns or throws. */
    @Inline.Never
    @Inline.NeverOn8
    public static void exit(int probe) {
        ThreadState.current().exit(probe);
    }

    /** The static initialiser of the class with this first probe returns. */
    public static void initialised(int firstProbe) {
        Instructions instructions = Recorder.instructions;
        if (instructions != null && instructions.typeAt(firstProbe) != null) {
            StaticFields.initialised(instructions.typeAt(firstProbe));
        }
    }

    @Inline.Never
    @Inline.NeverOn8
    private static void miss(int probe) {
        ThreadState.current().hit(probe);
    }
}
