package org.ekstazi.agent;

import java.io.File;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** Writes the trace. Facts wait in memory until the next boundary of a unit. */
final class Recorder {
    /** Null while nothing is recorded. */
    static volatile Plan plan;
    /** Collects for the units that are open. Each boundary starts a new one. */
    static volatile Sink segment = new Sink(null);

    private static final Set<Fact> KNOWN = ConcurrentHashMap.newKeySet();
    private static final Map<String, Sink> STATES = new HashMap<>();
    private static final List<Sink> UNFLUSHED = new ArrayList<>();
    private static final StringBuilder TEXT = new StringBuilder();
    private static OutputStream trace;
    private static String within;
    private static int openUnits;
    private static boolean exiting;

    private Recorder() {}

    static synchronized void open(Plan next) throws IOException {
        for (int attempt = 0; trace == null; attempt++) {
            File file = new File(next.traces, System.nanoTime() + "-" + attempt + ".trace");
            trace = file.createNewFile() ? new FileOutputStream(file) : null;
        }
        STATES.clear();
        UNFLUSHED.clear();
        TEXT.setLength(0);
        within = null;
        openUnits = 0;
        for (Strand strand : Threads.alive()) {
            strand.forgetHolders();
        }
        Strand.current().drivesUnits = true;
        plan = next;
        boundary("ekstazi-trace", "1");
    }

    /** Marks the trace as whole. Other shutdown hooks may still be at work, so later facts are written at once. */
    static synchronized void exiting() {
        boundary("exit");
        exiting = true;
    }

    static synchronized void close() {
        if (plan != null) {
            boundary("exit");
            plan = null;
            try {
                trace.close();
            } catch (IOException e) {
                // Every byte was written before, and the binary checks that the last line is there.
            }
            trace = null;
        }
    }

    /** Opens a unit. The verb is {@code begin} if the runner executes it, or {@code prepare}. */
    static synchronized void begin(String verb, String unit) {
        Strand.current().drivesUnits = true;
        openUnits++;
        boundary(verb, unit, now());
        // A thread that entered a holder earlier, such as a server's loop, now works for this unit too.
        for (Strand strand : Threads.alive()) {
            for (Sink holder : strand.holders()) {
                inherit(segment, holder);
            }
        }
    }

    static synchronized void end(String unit) {
        Strand.current().dropLeaked();
        openUnits--;
        boundary("end", unit, now());
    }

    static synchronized boolean isInUnit() {
        return openUnits > 0;
    }

    /** Writes a line on the outcome of a unit, or of the process. */
    static synchronized void outcome(String... fields) {
        TEXT.append(Lines.join(fields));
        write();
    }

    /** Takes away the trace's power to prove a pass. The exception's message may hold a secret, and is left out. */
    static void doubt(String why, Throwable cause) {
        outcome("doubt", why + " (" + cause.getClass().getName() + ")");
    }

    static void code(Sink sink, int probe) {
        if (!sink.has(probe)) {
            addCode(sink, probe);
        }
    }

    static synchronized Sink state(String name) {
        Sink state = STATES.get(name);
        if (state == null) {
            state = new Sink(name);
            STATES.put(name, state);
        }
        return state;
    }

    /** Whether a sink has met this use of this thing since the last boundary. */
    static boolean isKnown(Sink sink, String use, String thing) {
        return KNOWN.contains(new Fact(sink, use, thing));
    }

    /** Writes a line unless its use of its thing is known. It becomes known only once it is written. */
    static synchronized void factOnce(Sink sink, String use, String thing, String... fields) {
        if (!isKnown(sink, use, thing)) {
            String line = Lines.join(fields);
            switchTo(sink);
            TEXT.append(line);
            KNOWN.add(new Fact(sink, use, thing));
            if (exiting) {
                write();
            }
        }
    }

    static void inherit(Sink heir, Sink state) {
        if (!isKnown(heir, "inherit", state.name)) {
            factOnce(heir, "inherit", state.name, "inherit", state.name);
        }
    }

    static synchronized void lookUp(Sink sink, String className) {
        if (!isKnown(sink, "class", className)) {
            flushLater(sink).lookups.add(className);
            KNOWN.add(new Fact(sink, "class", className));
        }
    }

    private static synchronized void addCode(Sink sink, int probe) {
        flushLater(sink).add(probe);
        if (exiting) {
            flush();
            write();
        }
    }

    private static Sink flushLater(Sink sink) {
        if (!sink.waitsForFlush) {
            UNFLUSHED.add(sink);
            sink.waitsForFlush = true;
        }
        return sink;
    }

    private static void boundary(String... line) {
        if (plan == null) {
            return;
        }
        flush();
        TEXT.append(Lines.join(line));
        write();
        segment = new Sink(null);
        KNOWN.clear();
        Probes.rearm(plan.probes);
    }

    private static void flush() {
        for (Sink sink : UNFLUSHED) {
            switchTo(sink);
            TEXT.append(sink.takeFresh());
            for (String name : sink.lookups) {
                if (!Transformer.wasLoaded(name)) {
                    TEXT.append(Lines.join("use", "shape", name, Origin.LIBRARY));
                }
            }
            sink.lookups.clear();
            sink.waitsForFlush = false;
        }
        UNFLUSHED.clear();
    }

    private static void switchTo(Sink sink) {
        if (sink.name == null ? within != null : !sink.name.equals(within)) {
            TEXT.append(sink.name == null ? Lines.join("within") : Lines.join("within", sink.name));
            within = sink.name;
        }
    }

    private static void write() {
        try {
            if (trace != null) {
                trace.write(TEXT.toString().getBytes(StandardCharsets.UTF_8));
            }
        } catch (IOException e) {
            // Nothing more may be written, since a trace with a gap must not get its last line.
            trace = null;
            plan = null;
        }
        TEXT.setLength(0);
    }

    private static String now() {
        return Long.toString(System.nanoTime() / 1_000_000 & Long.MAX_VALUE);
    }

    private static final class Fact {
        private final Sink sink;
        private final String use;
        private final String thing;

        Fact(Sink sink, String use, String thing) {
            this.sink = sink;
            this.use = use;
            this.thing = thing;
        }

        @Override
        public boolean equals(Object other) {
            Fact fact = (Fact) other;
            return sink == fact.sink && use.equals(fact.use) && thing.equals(fact.thing);
        }

        @Override
        public int hashCode() {
            return (System.identityHashCode(sink) * 31 + use.hashCode()) * 31 + thing.hashCode();
        }
    }
}
