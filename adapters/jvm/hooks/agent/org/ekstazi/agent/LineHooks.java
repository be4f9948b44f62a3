package org.ekstazi.agent;

/** What the JDK calls when debug information, which checksums leave out, reaches code that runs. */
public final class LineHooks {
    private static final Use LINES = new Use("lines") {
        @Override
        String[] describe(Plan plan, String className, Origin origin) {
            return origin.isForReports ? null : new String[] {"use", "type-bytes", className, Origin.PROJECT};
        }
    };

    private LineHooks() {}

    /** A stack frame of this class is asked for its line or its file, or is printed or compared. */
    public static void frame(Object className) {
        Plan plan = Recorder.plan;
        if (!Witness.hears("frame", (String) className) && plan != null && plan.type((String) className) != null) {
            LINES.report((String) className);
        }
    }

    /** The JVM's own message for a null pointer names local variables of the method in which it arose. */
    public static void nullPointerMessage(Object exception) {
        // A subclass may override the methods that are called here, and the JVM throws none.
        if (Recorder.plan == null || exception.getClass() != NullPointerException.class) {
            return;
        }
        Strand strand = Strand.current();
        boolean muted = strand.muted;
        StackTraceElement[] frames;
        strand.muted = true;
        try {
            frames = Runners.field(exception, "detailMessage") == null ? ((Throwable) exception).getStackTrace() : null;
        } finally {
            strand.muted = muted;
        }
        if (frames != null && frames.length > 0) {
            frame(frames[0].getClassName());
        }
    }
}
