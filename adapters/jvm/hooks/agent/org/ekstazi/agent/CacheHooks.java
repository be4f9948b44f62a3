package org.ekstazi.agent;

/** What the caches inside libraries call, so that they count as holders of state. */
public final class CacheHooks {
    /** The state that every unit which uses any library inherits. */
    private static final String LIBRARIES = "libraries";

    private static final WeakIdentityMap<Object, String> CONTAINERS = new WeakIdentityMap<>();

    private CacheHooks() {}

    /** A cache is asked for the entry with this key. Keys that only share a hash share their state, which is safe. */
    public static void enter(Object key) {
        enterState(stateOf(key));
    }

    static String stateOf(Object key) {
        return "cache " + (key == null ? 0 : key.hashCode());
    }

    /** A bundle that is a class builds its table when it is first asked. */
    public static void enterBundle(Object bundle) {
        enter(bundle.getClass().getName());
    }

    /** A container makes an object that it keeps. One made late still belongs to the cache that holds the container. */
    public static void enterContainer(Object container) {
        Strand strand = Strand.current();
        Sink outer = strand.namedHolder();
        if (outer != null && CONTAINERS.get(container) == null) {
            CONTAINERS.put(container, outer.name);
        }
        String cache = CONTAINERS.get(container);
        enterState(cache != null ? cache : "container " + System.identityHashCode(container));
    }

    /** The logging system is set up, which outlives whatever first asked for it. */
    public static void enterLogging() {
        enterState(LIBRARIES);
    }

    public static void exit() {
        if (!Witness.hears("cache-exit", "")) {
            Strand.current().exit(Strand.NAMED_HOLDER);
        }
    }

    /** Until {@link #exit}, this thread works for the state of this name, which its callers inherit. */
    static void enterState(String name) {
        if (Witness.hears("cache", name)) {
            return;
        }
        Strand strand = Strand.current();
        Sink state = Recorder.state(name);
        if (Recorder.plan != null) {
            for (Sink sink : strand.sinks()) {
                Recorder.inherit(sink, state);
            }
        }
        strand.enterNamed(state);
    }
}
