package org.ekstazi.agent.jdk;

import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import org.ekstazi.agent.runtime.HidingHooks;
import org.ekstazi.agent.runtime.Instructions;
import org.ekstazi.agent.runtime.Recorder;
import org.ekstazi.agent.runtime.SelfTestLog;
import org.ekstazi.agent.runtime.ThreadState;

/**
 * The hooks in the parsers of properties and YAML. Each opening of such a file is reported with a number. If the stream
 * then goes straight to a parser, that is reported with the same number. So a missing hook only costs precision.
 */
public final class ParserHooks {
    /** Each opening takes a line of the trace. Later ones are reported as plain reads, which are written once. */
    private static final int MOST_OPENINGS = 20_000;

    private static final AtomicLong OPENINGS = new AtomicLong();
    /** The thread's latest opening, until a parser starts. */
    private static final ThreadLocal<Opening> LATEST = new ThreadLocal<>();
    /**
     * Set while a parser needs a position itself: to copy it into an object whose getters are hooked too, or
     * to find {@code #---}, which the checksum covers.
     */
    private static final ThreadLocal<Boolean> IN_PARSER = new ThreadLocal<>();
    /** What has been reported as parsed, by the file's path or the resource's name. */
    private static final Map<String, Opening> PARSED = new ConcurrentHashMap<>();

    private static volatile boolean yamlKeepsComments;

    private ParserHooks() {}

    /** Reports a read of a file, or of a jar's entry if one is given. */
    static void open(InputReporter reporter, String name, Object entry) {
        boolean isYaml = name.endsWith(".yml") || name.endsWith(".yaml");
        long number = isYaml || name.endsWith(".properties") ? OPENINGS.incrementAndGet() : 0;
        if (number != 0) {
            forgetOpening();
        }
        if (number == 0 || number > MOST_OPENINGS || ThreadState.current().muted) {
            reporter.report(name);
        } else {
            Opening opening = new Opening(reporter, name, entry, isYaml, Long.toString(number));
            opening.report(name);
            LATEST.set(opening);
        }
    }

    /** A stream of a jar's entry does not tell its name, so it must be the thread's latest. */
    static void forgetOpening() {
        if (OPENINGS.get() != 0) {
            LATEST.remove();
        }
    }

    public static void properties(Object source) {
        if (!SelfTestLog.captures("parse", "")) {
            parse(source, false);
        }
    }

    public static void yaml(Object source) {
        if (!yamlKeepsComments) {
            parse(source, true);
        }
    }

    public static void keepComments(int keeps) {
        if (keeps != 0) {
            yamlKeepsComments = true;
            yamlPosition();
        }
    }

    /** Something asks on which line an entry stands, as for a message. Which file that is about is not known. */
    public static void position() {
        readAgain(false);
    }

    public static void yamlPosition() {
        readAgain(true);
    }

    public static void enterParser() {
        IN_PARSER.set(Boolean.TRUE);
    }

    public static void exitParser() {
        IN_PARSER.remove();
    }

    private static void readAgain(boolean onlyYaml) {
        if (IN_PARSER.get() != null) {
            return;
        }
        for (Opening opening : PARSED.values()) {
            if (opening.isYaml || !onlyYaml) {
                opening.plain.reportForCaller(opening.thing);
            }
        }
    }

    private static void parse(Object source, boolean isYaml) {
        Opening opening = Recorder.instructions == null ? null : LATEST.get();
        if (opening == null) {
            return;
        }
        LATEST.remove();
        ThreadState threadState = ThreadState.current();
        boolean muted = threadState.muted;
        long allocated = HidingHooks.allocations(threadState);
        threadState.muted = true;
        try {
            if (opening.isYaml == isYaml && Streams.isUnread(source, opening.thing, opening.entry, isYaml)) {
                PARSED.put(opening.thing, opening);
                Recorder.writeNow("parsed", opening.number);
            }
        } finally {
            threadState.muted = muted;
            HidingHooks.hideAllocationsSince(threadState, allocated);
        }
    }

    /** Writes the line of a plain read, with the opening's number before it. */
    private static final class Opening extends InputReporter {
        final InputReporter plain;
        final String thing;
        final Object entry;
        final boolean isYaml;
        final String number;

        Opening(InputReporter plain, String thing, Object entry, boolean isYaml, String number) {
            super("opening");
            this.plain = plain;
            this.thing = thing;
            this.entry = entry;
            this.isYaml = isYaml;
            this.number = number;
        }

        @Override
        String[] describe(Instructions instructions, String name, Origin origin) {
            String[] read = plain.describe(instructions, name, origin);
            if (read == null) {
                return null;
            }
            String[] line = new String[read.length + 2];
            line[0] = "opening";
            line[1] = number;
            System.arraycopy(read, 0, line, 2, read.length);
            return line;
        }

        @Override
        boolean coversOnlyPart(Origin origin) {
            return true;
        }
    }
}
