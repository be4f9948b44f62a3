package org.ekstazi.agent;

/**
 * One kind of use of an input. It is reported once for each sink between two boundaries, with the agent's own
 * use of the JDK muted. A failure in here casts doubt on the trace, and never reaches the test.
 */
abstract class Use {
    private final String name;

    Use(String name) {
        this.name = name;
    }

    /** The trace line for a use of this thing, or null if it is none of a test's business. */
    abstract String[] describe(Plan plan, String thing);

    /** A kind of use whose line needs no more than the thing's name and who asked. */
    static Use of(String kind) {
        return new Use(kind) {
            @Override
            String[] describe(Plan plan, String thing) {
                Origin origin = new Origin(plan);
                // What the JDK sets up at the runner's request, it keeps for the tests.
                boolean counts = !origin.isRunner || origin.note.equals(Origin.PLATFORM_SET_UP);
                return counts ? new String[] {"use", kind, thing, origin.note} : null;
            }
        };
    }

    final void report(String thing) {
        Plan plan = Recorder.plan;
        if (plan == null || thing == null) {
            return;
        }
        Strand strand = Strand.current();
        if (strand.muted) {
            return;
        }
        strand.muted = true;
        try {
            String[] line = null;
            for (Sink sink : strand.sinks()) {
                if (Recorder.isNews(sink, name, thing)) {
                    line = line != null ? line : describe(plan, thing);
                    if (line == null) {
                        Recorder.forget(sink, name, thing);
                        return;
                    }
                    Recorder.fact(sink, line);
                }
            }
        } catch (RuntimeException | LinkageError e) {
            Recorder.doubt("the agent could not trace a use of the kind " + name, e);
        } finally {
            strand.muted = false;
        }
    }
}
