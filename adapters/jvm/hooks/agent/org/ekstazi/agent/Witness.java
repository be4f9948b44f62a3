package org.ekstazi.agent;

import java.io.File;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** Takes the calls of the hooks in place of the recorder, on the thread that runs the self-test. */
final class Witness {
    private static volatile Witness listening;

    /** The methods of the JDK whose call no hook reported as it should. */
    final List<String> unseen = new ArrayList<>();

    private final Thread thread = Thread.currentThread();
    private final Set<String> heard = new HashSet<>();

    static boolean isListening() {
        Witness witness = listening;
        return witness != null && witness.thread == Thread.currentThread();
    }

    /** Whether a hook's call belongs to the self-test, in which case the hook must do no more. */
    static boolean hears(String use, String thing) {
        if (!isListening()) {
            return false;
        }
        listening.heard.add(use + " " + thing);
        return true;
    }

    void start() {
        listening = this;
    }

    void stop() {
        listening = null;
    }

    /** Drops what was heard while a proof was prepared. */
    void forget() {
        heard.clear();
    }

    /** Checks that the JDK's method, which has just been called, was reported as these uses and things in turn. */
    void expect(String method, Object... usesAndThings) {
        for (int i = 0; i < usesAndThings.length; i += 2) {
            Object thing = usesAndThings[i + 1];
            boolean isHeard = heard.contains(usesAndThings[i] + " " + (thing instanceof File ? ((File) thing).getPath() : thing));
            if (!isHeard && !unseen.contains(method)) {
                unseen.add(method);
            }
        }
        forget();
    }
}
