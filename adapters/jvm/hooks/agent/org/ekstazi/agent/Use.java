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
    abstract String[] describe(Plan plan, String thing, Origin origin);

    /** Whether a line from this origin says less than one from elsewhere might, and so must not silence those. */
    boolean isNarrow(Origin origin) {
        return origin.isPartial;
    }

    /** Those for whom this thread makes such a use. */
    Sink[] sinks(Strand strand) {
        return strand.sinks();
    }

    /** A kind of use whose line needs no more than the thing's name and who asked. */
    static Use of(String kind) {
        return new Use(kind) {
            @Override
            String[] describe(Plan plan, String thing, Origin origin) {
                // What the JDK sets up at the runner's request, it keeps for the tests.
                boolean counts = !origin.isRunner || origin.note.equals(Origin.PLATFORM_SET_UP);
                return counts ? new String[] {"use", kind, thing, origin.note} : null;
            }
        };
    }

    final void report(String thing) {
        Plan plan = Recorder.plan;
        if (plan == null || thing == null || Witness.hears(name, thing)) {
            return;
        }
        Strand strand = Strand.current();
        if (strand.muted) {
            return;
        }
        long allocated = Cloak.allocations(strand);
        strand.muted = true;
        try {
            for (Sink sink : sinks(strand)) {
                if (!Recorder.isKnown(sink, name, thing)) {
                    write(plan, sink, thing);
                }
            }
        } catch (RuntimeException | LinkageError e) {
            Recorder.doubt("the agent could not trace a use of the kind " + name, e);
        } finally {
            strand.muted = false;
            Cloak.hideAllocationsSince(strand, allocated);
        }
    }

    private void write(Plan plan, Sink sink, String thing) {
        Origin origin = new Origin(plan);
        String[] line = describe(plan, thing, origin);
        if (line != null) {
            Recorder.factOnce(sink, name, isNarrow(origin) ? Lines.join(line) : thing, line);
        }
    }
}
