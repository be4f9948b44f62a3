package org.ekstazi.agent.runtime;

import java.io.File;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** Captures the calls of the hooks in place of the recorder, on the thread that runs the self-test. */
public final class SelfTestLog {
    private static volatile SelfTestLog active;

    /** The methods of the JDK whose call no hook reported as it should. */
    public final List<String> unseen = new ArrayList<>();

    private final Thread thread = Thread.currentThread();
    private final Set<String> calls = new HashSet<>();

    /** Creates a log for the current thread. */
    public SelfTestLog() {}

    public static boolean isActive() {
        SelfTestLog log = active;
        return log != null && log.thread == Thread.currentThread();
    }

    /** Logs a hook's call and returns true if the self-test made it. The hook must then do nothing more. */
    public static boolean captures(String use, String thing) {
        if (!isActive()) {
            return false;
        }
        active.calls.add(use + " " + thing);
        return true;
    }

    public void start() {
        active = this;
    }

    public void stop() {
        active = null;
    }

    /** Drops the calls that were logged while a check was prepared. */
    public void forget() {
        calls.clear();
    }

    /** Checks that the hooks logged these pairs of a use and a thing for the JDK's method that has just been called. */
    public void expect(String method, Object... usesAndThings) {
        for (int i = 0; i < usesAndThings.length; i += 2) {
            Object thing = usesAndThings[i + 1];
            boolean isLogged = calls.contains(usesAndThings[i] + " " + (thing instanceof File ? ((File) thing).getPath() : thing));
            if (!isLogged && !unseen.contains(method)) {
                unseen.add(method);
            }
        }
        forget();
    }
}
