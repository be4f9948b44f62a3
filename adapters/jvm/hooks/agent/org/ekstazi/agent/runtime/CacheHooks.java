package org.ekstazi.agent.runtime;

import org.ekstazi.agent.util.WeakIdentityMap;

/** The hooks in the caches of libraries and of the JDK, which make each cache count as a state builder. */
public final class CacheHooks {
    /** The state that every unit which uses any library inherits. */
    private static final String LIBRARIES = "libraries";

    /** The start of the name of each cache's state. */
    static final String CACHE = "cache ";

    private static final WeakIdentityMap<Object, String> CONTAINERS = new WeakIdentityMap<>();

    private CacheHooks() {}

    /**
     * A cache is asked for the entry with this key. Different keys with the same hash share one state, which is safe.
     */
    public static void enter(Object key) {
        enterState(stateOf(key));
    }

    public static String stateOf(Object key) {
        return CACHE + (key == null ? 0 : key.hashCode());
    }

    /**
     * A dependency injection container creates a singleton. A lazy one still belongs to the cache that holds the
     * container.
     */
    public static void enterContainer(Object container) {
        ThreadState threadState = ThreadState.current();
        Collector outer = threadState.namedState();
        if (outer != null && CONTAINERS.get(container) == null) {
            CONTAINERS.put(container, outer.name);
        }
        String cache = CONTAINERS.get(container);
        enterState(cache != null ? cache : "container " + System.identityHashCode(container));
    }

    /** The logging system starts. Its configuration outlives the test that first used it. */
    public static void enterLogging() {
        enterState(LIBRARIES);
    }

    public static void exit() {
        if (!SelfTestLog.captures("cache-exit", "")) {
            ThreadState.current().exit(ThreadState.NAMED_STATE);
        }
    }

    /**
     * Until {@link #exit}, what this thread uses is added to the shared state of this name, which the callers inherit.
     */
    public static void enterState(String name) {
        enterState(name, null);
    }

    /** The same, except that one caller does not inherit the state. */
    static void enterState(String name, Collector exempt) {
        if (SelfTestLog.captures("cache", name)) {
            return;
        }
        ThreadState threadState = ThreadState.current();
        Collector state = Recorder.state(name);
        if (Recorder.instructions != null) {
            for (Collector collector : threadState.collectors()) {
                if (collector != exempt) {
                    Recorder.inherit(collector, state);
                }
            }
        }
        threadState.enterNamed(state);
    }
}
