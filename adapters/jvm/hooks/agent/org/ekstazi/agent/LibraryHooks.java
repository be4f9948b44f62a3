package org.ekstazi.agent;

import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** Reports which classes were loaded, and who asked for a class, a resource or a jar that may be a library's. */
final class LibraryHooks {
    private static final String ENTRY = "library-entry";
    private static final String JAR = "library";
    /** The name of a state that nobody inherits, and the note of the lines in it. */
    private static final String LOADED = "loaded";

    /** The note of a class that the JVM looked for to link another. */
    private static final String LINKED = "linked";

    /** The classes that a hook has seen somebody ask for. */
    private static final Set<String> ASKED = ConcurrentHashMap.newKeySet();

    private LibraryHooks() {}

    /** A class that is not the project's is looked for, by code or by the JVM. */
    static void askForClass(String name) {
        ASKED.add(name);
        // A proxy maker tries a new name in each run, to see that it is free.
        if (!name.contains("$$Enhancer") && !name.contains("$$FastClass") && !name.contains("$MockitoMock$")) {
            report(ENTRY, name.replace('.', '/').concat(".class"));
        }
    }

    static void askForResource(String name) {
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

    /** A class that is not the project's is defined. One that came in a way that no hook sees may serve anybody. */
    static void loaded(String name) {
        if (Recorder.plan != null) {
            String note = ASKED.contains(name) ? LOADED : LOADED.concat(" unasked");
            Recorder.factOnce(Recorder.state(LOADED), LOADED, name, "use", ENTRY, name.replace('.', '/').concat(".class"), note);
        }
    }

    /** Unlike other uses, each is traced to its asker, since each asker may keep the answer. */
    private static void report(String kind, String thing) {
        Plan plan = Recorder.plan;
        Strand strand = Strand.current();
        if (plan == null || thing == null || strand.muted) {
            return;
        }
        long allocated = Cloak.allocations(strand);
        strand.muted = true;
        try {
            String asker = kind.equals(JAR) ? Asker.ofJar(plan) : Asker.ofEntry(plan);
            if (asker != null) {
                strand.lastAsked = thing;
                for (Sink sink : strand.sinks()) {
                    if (!Recorder.isKnown(sink, asker, thing)) {
                        Recorder.factOnce(sink, asker, thing, "use", kind, thing, asker);
                    }
                }
            } else if (kind.equals(ENTRY) && !thing.equals(strand.lastAsked)) {
                Recorder.factOnce(Recorder.state(LOADED), LINKED, thing, "use", ENTRY, thing, LINKED);
            }
        } catch (RuntimeException | LinkageError e) {
            Recorder.doubt("the agent could not trace the use of a library", e);
        } finally {
            strand.muted = false;
            Cloak.hideAllocationsSince(strand, allocated);
        }
    }
}
