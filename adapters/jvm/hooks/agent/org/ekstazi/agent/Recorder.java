package org.ekstazi.agent;

import java.io.File;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** Writes the trace. A segment is a time in which the same units are open, and facts wait in memory until it ends. */
final class Recorder {
    /** Null while nothing is recorded. */
    static volatile Plan plan;
    /** Collects for the units that are open. Each boundary starts a new one. */
    static volatile Sink segment = new Sink(null, null);

    private static final Set<Fact> KNOWN = ConcurrentHashMap.newKeySet();
    private static final Map<String, Sink> STATES = new HashMap<>();
    /** The sinks of the holders that were entered in this segment, by probe. */
    private static final Map<Integer, Sink> HOLDERS = new HashMap<>();
    /** The sinks of earlier segments under which work may still go on. */
    private static final List<Sink> CARRIED = new ArrayList<>();
    /** The open units, each as often as it was opened. */
    private static final List<String> OPEN = new ArrayList<>();
    private static final List<Sink> UNFLUSHED = new ArrayList<>();
    private static final StringBuilder TEXT = new StringBuilder();
    private static OutputStream trace;
    private static String within;
    private static int segments;
    private static boolean hasChange;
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
        OPEN.clear();
        HOLDERS.clear();
        Strand.current().drivesUnits = true;
        plan = next;
        boundary(Lines.join("ekstazi-trace", "1"));
    }

    /** Marks the trace as whole. Other shutdown hooks may still be at work, so later facts are written at once. */
    static synchronized void exiting() {
        if (!OPEN.isEmpty()) {
            // The classes that were still to come would pass for classes without tests.
            outcome("doubt", "the JVM exited in the middle of a test class");
        }
        boundary(Lines.join("exit"));
        exiting = true;
    }

    static synchronized void close() {
        if (plan != null) {
            boundary(Lines.join("exit"));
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
    static void begin(String verb, String unit) {
        Strand.current().drivesUnits = true;
        if (timesOpen(unit) == 0 && hasRunCode()) {
            StaticFields.compare();
        }
        mark(verb, unit, true);
    }

    static void end(String unit) {
        Strand.current().dropLeaked();
        if (timesOpen(unit) == 1 && hasRunCode()) {
            StaticFields.compare();
        }
        mark("end", unit, false);
    }

    /** Closes every opening of one unit and opens another so many times, with nothing between. Returns how many it closed. */
    static int handOver(String from, String verb, String to, int times) {
        Strand.current().dropLeaked();
        if (hasRunCode()) {
            StaticFields.compare();
        }
        synchronized (Recorder.class) {
            int closed = timesOpen(from);
            boolean overlaps = OPEN.size() > closed;
            String time = now();
            StringBuilder lines = new StringBuilder();
            while (OPEN.remove(from)) {
                lines.append(Lines.join("end", from, time));
            }
            for (int i = 0; i < times; i++) {
                OPEN.add(to);
                lines.append(Lines.join(verb, to, time));
            }
            nextSegment(lines.toString(), overlaps);
            return closed;
        }
    }

    static synchronized boolean isInUnit() {
        return !OPEN.isEmpty();
    }

    /** The sink of a holder for this segment, which its first callers inherit at once. */
    static synchronized Sink holder(int probe, Sink[] callers) {
        Sink holder = HOLDERS.get(probe);
        if (holder == null) {
            holder = new Sink(probe + " in " + segments, segment);
            HOLDERS.put(probe, holder);
        }
        for (Sink caller : callers) {
            // The probe may have been reported just before the segment began.
            code(caller, probe);
        }
        return holder;
    }

    /** The sinks for a fact that goes to the open units and to these holders' states, and to no other caller. */
    static synchronized Sink[] exactly(List<Sink> holders) {
        List<Sink> sinks = new ArrayList<>(Collections.singleton(segment));
        for (Sink holder : holders) {
            boolean isNamed = !Character.isDigit(holder.name.charAt(0));
            holder.aside = isNamed ? null : state(holder.name + " aside");
            sinks.add(isNamed ? holder : holder.aside);
        }
        return sinks.toArray(new Sink[0]);
    }

    /** Notes that the thing with this name changed in this segment. */
    static synchronized void changed(String name) {
        hasChange = true;
        inherit(state(name), state("segment " + segments));
    }

    private static synchronized int timesOpen(String unit) {
        return Collections.frequency(OPEN, unit);
    }

    /** Whether any of the project's code has run in this segment. */
    private static synchronized boolean hasRunCode() {
        for (Sink sink : UNFLUSHED) {
            if (sink.hasCode()) {
                return true;
            }
        }
        return false;
    }

    private static synchronized void mark(String verb, String unit, boolean opens) {
        boolean overlaps = OPEN.size() > timesOpen(unit);
        if (opens) {
            OPEN.add(unit);
        } else {
            OPEN.remove(unit);
        }
        if (timesOpen(unit) != (opens ? 1 : 0)) {
            outcome(verb, unit, now());
        } else {
            nextSegment(Lines.join(verb, unit, now()), overlaps);
        }
    }

    private static void nextSegment(String lines, boolean overlaps) {
        // Another unit may have changed a field since it was compared, and that shows only in the next segment.
        List<Sink> carried = new ArrayList<>(overlaps ? HOLDERS.values() : Collections.<Sink>emptyList());
        boundary(lines);
        // A thread that entered a holder earlier, such as a server's loop, now works for the open units too.
        for (Strand strand : Threads.alive()) {
            for (Sink holder : strand.holders()) {
                carried.add(holder);
                if (!OPEN.isEmpty()) {
                    inherit(segment, holder);
                }
            }
        }
        CARRIED.addAll(carried);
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
            state = new Sink(name, segment);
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

    private static void boundary(String lines) {
        if (plan == null) {
            return;
        }
        flush();
        if (hasChange) {
            CARRIED.addAll(HOLDERS.values());
            for (Sink holder : CARRIED) {
                inherit(state("segment " + segments), holder);
                if (holder.aside != null) {
                    inherit(state("segment " + segments), holder.aside);
                }
            }
        }
        TEXT.append(lines);
        write();
        hasChange = false;
        segments++;
        HOLDERS.clear();
        CARRIED.clear();
        segment = new Sink(null, null);
        KNOWN.clear();
        for (Strand strand : Threads.alive()) {
            strand.forgetMarks();
        }
    }

    private static void flush() {
        for (Sink sink : UNFLUSHED) {
            switchTo(sink);
            int[] probes = sink.take();
            TEXT.append("code");
            for (int probe : probes) {
                TEXT.append('\t').append(probe);
            }
            TEXT.append('\n');
            for (int probe : probes) {
                Sink holder = HOLDERS.get(probe);
                if (holder != null) {
                    TEXT.append("inherit\t").append(holder.name).append('\n');
                }
            }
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
            if (trace != null && TEXT.length() > 0) {
                trace.write(Lines.checked(TEXT.toString()));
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
