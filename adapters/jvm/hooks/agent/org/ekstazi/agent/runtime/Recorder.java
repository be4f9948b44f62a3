package org.ekstazi.agent.runtime;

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
import org.ekstazi.agent.util.LineFormat;

/**
 * Writes the trace. A segment is a span of time in which the same units are open, and a boundary is the point between
 * two segments. Events are buffered until the segment ends.
 */
public final class Recorder {
    /** The last field of a trace line whose input a library asked for. */
    public static final String LIBRARY_NOTE = "library";

    /** Null while nothing is recorded. */
    public static volatile Instructions instructions;
    /** The collector of the units that are open. Each boundary starts a new one. */
    public static volatile Collector segment = new Collector(null, null);

    /** The number of the current segment. */
    static int segments;

    private static final String NATIVE = "native ";
    private static final Set<Event> KNOWN = ConcurrentHashMap.newKeySet();
    private static final Map<String, Collector> STATES = new HashMap<>();
    /** The collectors of the state builders that were entered in this segment, by probe. */
    private static final Map<Integer, Collector> BUILDERS = new HashMap<>();
    /** The collectors of earlier segments' state builders that may still be running. */
    private static final List<Collector> CARRIED = new ArrayList<>();
    /** The open units, each as often as it was opened. */
    private static final List<String> OPEN = new ArrayList<>();
    private static final List<Collector> UNFLUSHED = new ArrayList<>();
    private static final StringBuilder TEXT = new StringBuilder();
    private static OutputStream trace;
    private static String within;
    /** How much the witness had logged at the last line that says so. */
    private static long witnessed;
    /** Whether that has happened in this segment. */
    private static boolean hasWitnessed;
    private static boolean hasChange;
    private static boolean exiting;

    private Recorder() {}

    public static synchronized void open(Instructions next) throws IOException {
        for (int attempt = 0; trace == null; attempt++) {
            File file = new File(next.traces, System.nanoTime() + "-" + attempt + ".trace");
            trace = file.createNewFile() ? new FileOutputStream(file) : null;
        }
        STATES.clear();
        UNFLUSHED.clear();
        TEXT.setLength(0);
        within = null;
        OPEN.clear();
        BUILDERS.clear();
        ThreadState.current().runsUnits = true;
        instructions = next;
        boundary(LineFormat.join("ekstazi-trace", "1"));
    }

    /** Marks the trace as complete. Other shutdown hooks may still be running, so later events are written at once. */
    public static synchronized void exiting() {
        if (!OPEN.isEmpty()) {
            // The classes that have not started yet would look like classes without tests.
            unrecordable("the JVM exited in the middle of a test class");
        }
        boundary(LineFormat.join("exit"));
        exiting = true;
    }

    public static synchronized void close() {
        if (instructions != null) {
            boundary(LineFormat.join("exit"));
            instructions = null;
            try {
                trace.close();
            } catch (IOException e) {
                // Every byte was written before, and the binary checks that the last line is there.
            }
            trace = null;
        }
    }

    /** Opens a unit. The verb is {@code begin} if the runner executes it, or {@code prepare}. */
    public static void begin(String verb, String unit) {
        ThreadState.current().runsUnits = true;
        if (timesOpen(unit) == 0 && hasRunCode()) {
            StaticFields.compare();
        }
        mark(verb, unit, true);
    }

    public static void end(String unit) {
        ThreadState.current().dropMissedExits();
        if (timesOpen(unit) == 1 && hasRunCode()) {
            StaticFields.compare();
        }
        mark("end", unit, false);
    }

    /**
     * Closes one unit as often as it is open, and opens another so many times, in a single boundary. Returns how often
     * it closed.
     */
    public static int switchUnit(String from, String verb, String to, int times) {
        ThreadState.current().dropMissedExits();
        if (hasRunCode()) {
            StaticFields.compare();
        }
        synchronized (Recorder.class) {
            int closed = timesOpen(from);
            boolean overlaps = OPEN.size() > closed;
            String time = now();
            StringBuilder lines = new StringBuilder();
            while (OPEN.remove(from)) {
                lines.append(LineFormat.join("end", from, time));
            }
            for (int i = 0; i < times; i++) {
                OPEN.add(to);
                lines.append(LineFormat.join(verb, to, time));
            }
            nextSegment(lines.toString(), overlaps);
            return closed;
        }
    }

    public static synchronized boolean isInUnit() {
        return !OPEN.isEmpty();
    }

    /** Whether this class, or a method of it, is an open unit. */
    static synchronized boolean isOpen(String type) {
        for (String unit : OPEN) {
            if (unit.equals(type) || unit.startsWith(type.concat("#"))) {
                return true;
            }
        }
        return false;
    }

    /**
     * The collector of a state builder in this segment. It also reports the builder's probe to the callers, so that
     * they inherit it.
     */
    static synchronized Collector builder(int probe, Collector[] callers) {
        Collector builder = BUILDERS.get(probe);
        if (builder == null) {
            builder = new Collector(probe + " in " + segments, segment);
            BUILDERS.put(probe, builder);
        }
        for (Collector caller : callers) {
            // The probe may have been reported just before the segment began.
            code(caller, probe);
        }
        return builder;
    }

    /**
     * The collector of an application's work for requests in this segment. The open units inherit it, and so do the
     * state builders that may have sent a request.
     */
    static synchronized Collector request(Collector application, Collector[] waiting) {
        Collector request = state("request " + segments + " " + application.name);
        request.application = application;
        inherit(segment, request);
        for (Collector builder : waiting) {
            inherit(builder, request);
        }
        return request;
    }

    /**
     * The collectors for an event that counts for the open units and for these builders' states, but not for the
     * builders' other callers.
     */
    public static synchronized Collector[] withoutCallers(List<Collector> builders) {
        List<Collector> collectors = new ArrayList<>(Collections.singleton(segment));
        for (Collector builder : builders) {
            boolean isNamed = !Character.isDigit(builder.name.charAt(0));
            builder.stateOnly = isNamed ? null : state(builder.name + " aside");
            collectors.add(isNamed ? builder : builder.stateOnly);
        }
        return collectors.toArray(new Collector[0]);
    }

    /**
     * Notes that the state with this name changed in this segment, and so inherits what the segment's state builders
     * used.
     */
    static synchronized void changed(String name) {
        hasChange = true;
        inherit(state(name), state("segment " + segments));
    }

    private static synchronized int timesOpen(String unit) {
        return Collections.frequency(OPEN, unit);
    }

    /** Whether any of the project's code has run in this segment. */
    private static synchronized boolean hasRunCode() {
        for (Collector collector : UNFLUSHED) {
            if (collector.hasCode()) {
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
            writeNow(verb, unit, now());
        } else {
            nextSegment(LineFormat.join(verb, unit, now()), overlaps);
        }
    }

    private static void nextSegment(String lines, boolean overlaps) {
        // Another unit may have changed a field since it was compared, and that shows only in the next segment.
        List<Collector> carried = new ArrayList<>(overlaps ? BUILDERS.values() : Collections.<Collector>emptyList());
        boundary(lines);
        // A thread that is still inside a state builder, such as a server's loop, now works for the open units too.
        for (ThreadState threadState : Threads.alive()) {
            for (Collector builder : threadState.builders()) {
                carried.add(builder);
                if (!OPEN.isEmpty()) {
                    inherit(segment, builder);
                }
            }
        }
        CARRIED.addAll(carried);
    }

    /** Writes a line at once, such as the outcome of a unit. */
    public static synchronized void writeNow(String... fields) {
        TEXT.append(LineFormat.join(fields));
        write();
    }

    /** Writes whole lines at once, after the code that has run so far. */
    static synchronized void writeLines(String lines) {
        flush();
        TEXT.append(lines);
        write();
    }

    /**
     * Marks the trace as unrecordable because of an exception. The exception's message may hold a secret, and is left
     * out.
     */
    public static void unrecordable(String why, Throwable cause) {
        unrecordable(why + " (" + cause.getClass().getName() + ")");
    }

    /** Marks the trace as unrecordable, so that no pass in it is recorded. */
    public static void unrecordable(String why) {
        writeNow("doubt", why);
    }

    public static void code(Collector collector, int probe) {
        if (!collector.has(probe)) {
            addCode(collector, probe);
        }
    }

    public static synchronized Collector state(String name) {
        Collector state = STATES.get(name);
        if (state == null) {
            state = new Collector(name, segment);
            STATES.put(name, state);
        }
        return state;
    }

    /** Whether this kind of use of this thing has been written for a collector since the last boundary. */
    public static boolean isKnown(Collector collector, String use, String thing) {
        return KNOWN.contains(new Event(collector, use, thing));
    }

    /**
     * Writes a line unless {@link #isKnown}. The use becomes known only after the line is written, so that an error
     * cannot lose it.
     */
    public static synchronized void writeOnce(Collector collector, String use, String thing, String... fields) {
        if (!isKnown(collector, use, thing)) {
            String line = LineFormat.join(fields);
            markWitness();
            switchTo(collector);
            TEXT.append(line);
            KNOWN.add(new Event(collector, use, thing));
            if (exiting) {
                write();
            }
        }
    }

    static void inherit(Collector dependent, Collector state) {
        if (!isKnown(dependent, "inherit", state.name)) {
            writeOnce(dependent, "inherit", state.name, "inherit", state.name);
        }
    }

    public static synchronized void lookUp(Collector collector, String className) {
        if (!isKnown(collector, "class", className)) {
            flushLater(collector).lookups.add(className);
            KNOWN.add(new Event(collector, "class", className));
        }
    }

    private static synchronized void addCode(Collector collector, int probe) {
        flushLater(collector).add(probe);
        if (exiting) {
            flush();
            write();
        }
    }

    private static Collector flushLater(Collector collector) {
        if (!collector.waitsForFlush) {
            UNFLUSHED.add(collector);
            collector.waitsForFlush = true;
        }
        return collector;
    }

    private static void boundary(String lines) {
        if (instructions == null) {
            return;
        }
        markWitness();
        if (hasWitnessed && Witness.watchesAll) {
            // Nothing shows on whose behalf native code worked, so it counts for all who were at work.
            List<Collector> working = new ArrayList<>(UNFLUSHED);
            working.addAll(BUILDERS.values());
            working.add(segment);
            for (Collector collector : working) {
                inherit(collector, state(NATIVE + segments));
            }
        }
        hasWitnessed = false;
        flush();
        // The first boundary is the trace's header.
        if (instructions.measuresCoverage && segments > 0) {
            TEXT.append(CoverageHooks.take("segment"));
        }
        if (hasChange) {
            CARRIED.addAll(BUILDERS.values());
            for (Collector builder : CARRIED) {
                inherit(state("segment " + segments), builder);
                if (builder.stateOnly != null) {
                    inherit(state("segment " + segments), builder.stateOnly);
                }
            }
        }
        TEXT.append(lines);
        write();
        hasChange = false;
        segments++;
        BUILDERS.clear();
        CARRIED.clear();
        segment = new Collector(null, null);
        KNOWN.clear();
        for (ThreadState threadState : Threads.alive()) {
            threadState.forgetMarks();
        }
    }

    /** Places what the witness has logged among the lines, and names the state that native code's part of it goes to. */
    private static void markWitness() {
        long position = Witness.position();
        if (position > witnessed) {
            TEXT.append(LineFormat.join("witness", Long.toString(Witness.process), Long.toString(position), NATIVE + segments));
            witnessed = position;
            hasWitnessed = true;
        }
    }

    private static void flush() {
        for (Collector collector : UNFLUSHED) {
            switchTo(collector);
            int[] probes = collector.take();
            TEXT.append("code");
            for (int probe : probes) {
                TEXT.append('\t').append(probe);
            }
            TEXT.append('\n');
            for (int probe : probes) {
                Collector builder = BUILDERS.get(probe);
                if (builder != null) {
                    TEXT.append("inherit\t").append(builder.name).append('\n');
                }
            }
            for (String name : collector.lookups) {
                if (!LoadedClasses.contains(name)) {
                    TEXT.append(LineFormat.join("use", "shape", name, LIBRARY_NOTE));
                }
            }
            collector.lookups.clear();
            collector.waitsForFlush = false;
        }
        UNFLUSHED.clear();
    }

    private static void switchTo(Collector collector) {
        if (collector.name == null ? within != null : !collector.name.equals(within)) {
            TEXT.append(collector.name == null ? LineFormat.join("within") : LineFormat.join("within", collector.name));
            within = collector.name;
        }
    }

    private static void write() {
        try {
            if (trace != null && TEXT.length() > 0) {
                trace.write(LineFormat.checked(TEXT.toString()));
            }
        } catch (IOException e) {
            // Nothing more may be written, since a trace with a gap must not get its last line.
            trace = null;
            instructions = null;
        }
        TEXT.setLength(0);
    }

    private static String now() {
        return Long.toString(System.nanoTime() / 1_000_000 & Long.MAX_VALUE);
    }

    private static final class Event {
        private final Collector collector;
        private final String use;
        private final String thing;

        Event(Collector collector, String use, String thing) {
            this.collector = collector;
            this.use = use;
            this.thing = thing;
        }

        @Override
        public boolean equals(Object other) {
            Event event = (Event) other;
            return collector == event.collector && use.equals(event.use) && thing.equals(event.thing);
        }

        @Override
        public int hashCode() {
            return (System.identityHashCode(collector) * 31 + use.hashCode()) * 31 + thing.hashCode();
        }
    }
}
