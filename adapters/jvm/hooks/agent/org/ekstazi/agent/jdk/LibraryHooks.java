package org.ekstazi.agent.jdk;

import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.ekstazi.agent.runtime.Collector;
import org.ekstazi.agent.runtime.HidingHooks;
import org.ekstazi.agent.runtime.Instructions;
import org.ekstazi.agent.runtime.Recorder;
import org.ekstazi.agent.runtime.ThreadState;

/** Reports which classes were loaded, and who asked for a class, a resource or a jar that may be a library's. */
public final class LibraryHooks {
    private static final String ENTRY = "library-entry";
    private static final String JAR = "library";
    /** The name of a state that no unit inherits. It lists the loaded classes, and is also the note on their lines. */
    private static final String LOADED = "loaded";

    /** The note of a class that the JVM looked for to link another. */
    private static final String LINKED = "linked";

    /** The classes whose request a hook has seen. */
    private static final Set<String> REQUESTED = ConcurrentHashMap.newKeySet();

    private LibraryHooks() {}

    /** Initialises this class and those that tell who asks for an input, which must happen before any hook is in place. */
    public static void loadStackReaders(Instructions instructions) {
        new Origin(instructions);
        Origin.isLoading(instructions);
        Requester.ofJar(instructions);
        Requester.ofEntry(instructions);
        Requester.isJvm(instructions);
        Loggers.isCalling(instructions);
        ScanHooks.coversClass("");
        ClassReaderHooks.stream(null);
        WalkHooks.size(null);
    }

    /** A class that is not the project's is looked for, by code or by the JVM. */
    static void classRequested(String name) {
        REQUESTED.add(name);
        // A proxy generator looks up a random name in each run, to see that the name is free.
        if (!name.contains("$$Enhancer") && !name.contains("$$FastClass") && !name.contains("$MockitoMock$")) {
            report(ENTRY, name.replace('.', '/').concat(".class"));
        }
    }

    static void resourceRequested(String name) {
        report(ENTRY, name);
    }

    /** An entry of the jar at this path is read. */
    static void readEntry(String jar) {
        report(JAR, jar);
    }

    /** A library is listed or opened as a file, as by a search of the whole class path. */
    static void scan() {
        report(JAR, "");
    }

    /** A class that is not the project's is defined. If no hook saw a request for it, any test may be using it. */
    public static void loaded(String name) {
        if (Recorder.instructions != null) {
            String note = REQUESTED.contains(name) ? LOADED : LOADED.concat(" unasked");
            Recorder.writeOnce(Recorder.state(LOADED), LOADED, name, "use", ENTRY, name.replace('.', '/').concat(".class"), note);
        }
    }

    /**
     * Unlike other inputs, a library is reported once for each requester, since each requester may cache the result.
     */
    private static void report(String kind, String thing) {
        Instructions instructions = Recorder.instructions;
        ThreadState threadState = ThreadState.current();
        if (instructions == null || thing == null || threadState.muted) {
            return;
        }
        long allocated = HidingHooks.allocations(threadState);
        threadState.muted = true;
        try {
            String requester = kind.equals(JAR) ? Requester.ofJar(instructions) : Requester.ofEntry(instructions);
            if (requester != null) {
                threadState.lastRequested = thing;
                for (Collector collector : threadState.collectors()) {
                    if (!Recorder.isKnown(collector, requester, thing)) {
                        Recorder.writeOnce(collector, requester, thing, "use", kind, thing, requester);
                    }
                }
            } else if (kind.equals(ENTRY) && !thing.equals(threadState.lastRequested)) {
                Recorder.writeOnce(Recorder.state(LOADED), LINKED, thing, "use", ENTRY, thing, LINKED);
            }
        } catch (RuntimeException | LinkageError e) {
            Recorder.unrecordable("the agent could not trace the use of a library", e);
        } finally {
            threadState.muted = false;
            HidingHooks.hideAllocationsSince(threadState, allocated);
        }
    }
}
