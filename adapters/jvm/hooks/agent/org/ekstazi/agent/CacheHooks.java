package org.ekstazi.agent;

/** What the caches inside libraries call, so that they count as holders of state. */
public final class CacheHooks {
    /** The state that every unit which uses any library inherits. */
    private static final String LIBRARIES = "libraries";

    private CacheHooks() {}

    /** A cache is asked for the entry with this key. Keys that only share a hash share their state, which is safe. */
    public static void enter(Object key) {
        enterState("cache " + (key == null ? 0 : key.hashCode()));
    }

    /** A library sets itself up, and no later use of it passes this way. */
    public static void enterSetUp() {
        Sink outer = Strand.current().namedHolder();
        enterState(outer != null ? outer.name : LIBRARIES);
    }

    /** The logging system is set up, which outlives whatever first asked for it. */
    public static void enterLogging() {
        enterState(LIBRARIES);
    }

    public static void exit() {
        Strand.current().exit(Strand.NAMED_HOLDER);
    }

    private static void enterState(String name) {
        Strand strand = Strand.current();
        if (Recorder.plan != null) {
            for (Sink sink : strand.sinks()) {
                if (Recorder.isNews(sink, "inherit", name)) {
                    Recorder.fact(sink, "inherit", name);
                }
            }
        }
        strand.enterNamed(Recorder.state(name));
    }
}
