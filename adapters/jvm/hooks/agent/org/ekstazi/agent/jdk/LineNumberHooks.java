package org.ekstazi.agent.jdk;

import org.ekstazi.agent.runtime.Instructions;
import org.ekstazi.agent.runtime.Recorder;
import org.ekstazi.agent.runtime.SelfTestLog;
import org.ekstazi.agent.runtime.ThreadState;
import org.ekstazi.agent.util.UnsafeAccess;

/** The hooks that the JDK calls when running code reads debug information, which checksums otherwise leave out. */
public final class LineNumberHooks {
    private static final InputReporter LINES = new InputReporter("lines") {
        @Override
        String[] describe(Instructions instructions, String className, Origin origin) {
            return origin.isForReports ? null : new String[] {"use", "type-bytes", className, Origin.PROJECT};
        }
    };

    private LineNumberHooks() {}

    /** A stack frame of this class is asked for its line or its file, or is printed or compared. */
    public static void frame(Object className) {
        Instructions instructions = Recorder.instructions;
        if (!SelfTestLog.captures("frame", (String) className) && instructions != null && instructions.type((String) className) != null) {
            LINES.report((String) className);
        }
    }

    /** The JVM's own message for a null pointer names local variables of the method in which it arose. */
    public static void nullPointerMessage(Object exception) {
        // A subclass may override the methods that are called here, and the JVM itself never throws a subclass.
        if (Recorder.instructions == null || exception.getClass() != NullPointerException.class) {
            return;
        }
        ThreadState threadState = ThreadState.current();
        boolean muted = threadState.muted;
        StackTraceElement[] frames;
        threadState.muted = true;
        try {
            frames = UnsafeAccess.field(exception, "detailMessage") == null ? ((Throwable) exception).getStackTrace() : null;
        } finally {
            threadState.muted = muted;
        }
        if (frames != null && frames.length > 0) {
            frame(frames[0].getClassName());
        }
    }
}
