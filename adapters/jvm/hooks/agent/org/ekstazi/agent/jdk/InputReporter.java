package org.ekstazi.agent.jdk;

import org.ekstazi.agent.runtime.Collector;
import org.ekstazi.agent.runtime.HidingHooks;
import org.ekstazi.agent.runtime.Instructions;
import org.ekstazi.agent.runtime.Recorder;
import org.ekstazi.agent.runtime.SelfTestLog;
import org.ekstazi.agent.runtime.ThreadState;
import org.ekstazi.agent.util.LineFormat;

/**
 * Reports one kind of use of an input, once for each collector in a segment, and with the thread muted. An exception in
 * here makes the trace unrecordable, and never reaches the test.
 */
abstract class InputReporter {
    private final String name;

    InputReporter(String name) {
        this.name = name;
    }

    /** The trace line for a use of this thing, or null if the use is no test's input. */
    abstract String[] describe(Instructions instructions, String thing, Origin origin);

    /** A quick test for some of the uses for which {@link #describe} gives null. */
    boolean isPlainlyNoInput(Instructions instructions, String thing) {
        return false;
    }

    /**
     * Whether a line from this origin covers only part of the thing, so that a later use from elsewhere must still be
     * reported.
     */
    boolean coversOnlyPart(Origin origin) {
        return origin.isPartial;
    }

    /** The collectors that this thread's use counts for. */
    Collector[] collectors(ThreadState threadState) {
        return threadState.collectors();
    }

    /** A reporter whose line needs only the thing's name and the origin. */
    static InputReporter of(String kind) {
        return new InputReporter(kind) {
            @Override
            String[] describe(Instructions instructions, String thing, Origin origin) {
                // What the JDK initialises at the runner's request, it keeps for the tests.
                boolean counts = !origin.isRunner || origin.note.equals(Origin.PLATFORM_SET_UP);
                return counts ? new String[] {"use", kind, thing, origin.note} : null;
            }
        };
    }

    final void report(String thing) {
        report(thing, false);
    }

    /** Reports a use by the caller of the hooked class, which only hands out what it was given. */
    final void reportForCaller(String thing) {
        report(thing, true);
    }

    private void report(String thing, boolean isForCaller) {
        Instructions instructions = Recorder.instructions;
        if (instructions == null || thing == null || SelfTestLog.captures(name, thing)) {
            return;
        }
        ThreadState threadState = ThreadState.current();
        if (threadState.muted) {
            return;
        }
        long allocated = HidingHooks.allocations(threadState);
        threadState.muted = true;
        try {
            Collector[] collectors = collectors(threadState);
            for (Collector collector : collectors) {
                if (!Recorder.isKnown(collector, name, thing)) {
                    if (!isPlainlyNoInput(instructions, thing)) {
                        write(instructions, collectors, thing, new Origin(instructions, isForCaller));
                    }
                    break;
                }
            }
        } catch (RuntimeException | LinkageError e) {
            Recorder.unrecordable("the agent could not trace a use of the kind " + name, e);
        } finally {
            threadState.muted = false;
            HidingHooks.hideAllocationsSince(threadState, allocated);
        }
    }

    private void write(Instructions instructions, Collector[] collectors, String thing, Origin origin) {
        String[] described = describe(instructions, thing, origin);
        String[] line = described == null ? null : ScanReads.refine(instructions, described, origin);
        if (line != null) {
            boolean isPartial = coversOnlyPart(origin) || line != described || line[0].equals(Loggers.VERB);
            for (Collector collector : collectors) {
                if (!Recorder.isKnown(collector, name, thing)) {
                    Recorder.writeOnce(collector, name, isPartial ? LineFormat.join(line) : thing, line);
                    Readers.name(instructions, collector, line);
                }
            }
        }
    }
}
