package org.ekstazi.agent.runtime;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.util.HashSet;
import java.util.Set;

/**
 * Keeps units from starting once the budget is used up, or after a failure. Its state is in files, which all JVMs of a
 * run share. If such a file cannot be used, every unit may start.
 */
public final class AdmissionCheck {
    /** The first unit creates this file, and no unit starts once it is {@link #budgetMs} old. Null without a budget. */
    File clock;
    long budgetMs;
    /** While this file exists, no unit starts. Null unless the run stops at a failure. */
    File stop;
    /** The folder in which failed classes are noted, if the build retries them. A retry may run in another JVM. */
    File retries;

    private final Set<String> started = new HashSet<>();
    /** The classes that have started, and have yet to start a method. */
    private final Set<String> settingUp = new HashSet<>();

    /**
     * Whether a class, or one of its methods, is deferred, which is then written to the trace. A unit that has started
     * runs to its end.
     */
    public boolean defers(String type, String unit) {
        if ((clock == null && stop == null) || admits(type, unit)) {
            return false;
        }
        Recorder.writeNow("left", unit);
        return true;
    }

    /** Keeps further units from starting after a failure, unless a retry may still pass. */
    public void stop() {
        if (retries == null) {
            create(stop);
        }
    }

    /** Lets the retry of a failed class start at any time. */
    public void admitRetry(String type) {
        if (retries != null && (clock != null || stop != null)) {
            create(failureOf(type));
        }
    }

    private synchronized boolean admits(String type, String unit) {
        ThreadState threadState = ThreadState.current();
        boolean muted = threadState.muted;
        threadState.muted = true;
        try {
            // A class's first method always starts with its class. Otherwise a long set-up could use up the budget of
            // every run.
            boolean isFirst = !unit.equals(type) && settingUp.remove(type);
            boolean isOpen = !(stop != null && stop.exists()) && (isFirst || isInTime());
            if (!isOpen && !started.contains(unit) && !(retries != null && failureOf(type).exists())) {
                return false;
            }
        } catch (IOException | RuntimeException e) {
            // A test may have mocked the file system. Running the unit is always safe.
        } finally {
            threadState.muted = muted;
        }
        if (started.add(unit) && unit.equals(type)) {
            settingUp.add(type);
        }
        return true;
    }

    private boolean isInTime() throws IOException {
        return clock == null || clock.createNewFile() || System.currentTimeMillis() - Files.getLastModifiedTime(clock.toPath()).toMillis() < budgetMs;
    }

    private File failureOf(String type) {
        return new File(retries, Integer.toHexString(type.hashCode()) + ".failed");
    }

    private static void create(File file) {
        ThreadState threadState = ThreadState.current();
        boolean muted = threadState.muted;
        threadState.muted = true;
        try {
            if (file != null) {
                file.createNewFile();
            }
        } catch (IOException | RuntimeException e) {
            // Without a stop file, later units start. Without a note of the failure, a retry may be deferred.
        } finally {
            threadState.muted = muted;
        }
    }
}
