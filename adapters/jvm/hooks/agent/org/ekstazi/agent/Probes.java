package org.ekstazi.agent;

/** What the project's methods call. */
public final class Probes {
    private Probes() {}

    /** A method starts. */
    @Inline.Always
    @Inline.AlwaysOn8
    public static void hit(int probe) {
        Strand strand = Strand.busiest;
        long[] marks = strand.marks;
        int word = strand.row + (probe >> 6);
        if (strand.thread != Thread.currentThread() || word >= marks.length || (marks[word] & 1L << probe) == 0) {
            miss(probe);
        }
    }

    /** A holder of state starts. */
    @Inline.Never
    @Inline.NeverOn8
    public static void enter(int probe) {
        Strand.current().enter(probe, false);
    }

    /** A holder starts that is a constructor, around whose call of the superclass no handler can stand. */
    @Inline.Never
    @Inline.NeverOn8
    public static void enterConstructor(int probe) {
        Strand.current().enter(probe, true);
    }

    /** A holder returns or throws. */
    @Inline.Never
    @Inline.NeverOn8
    public static void exit(int probe) {
        Strand.current().exit(probe);
    }

    /** The static initialiser of the class with this first probe returns. */
    public static void initialised(int firstProbe) {
        Plan plan = Recorder.plan;
        if (plan != null && plan.type(firstProbe) != null) {
            StaticFields.initialised(plan.type(firstProbe));
        }
    }

    @Inline.Never
    @Inline.NeverOn8
    private static void miss(int probe) {
        Strand.current().hit(probe);
    }
}
