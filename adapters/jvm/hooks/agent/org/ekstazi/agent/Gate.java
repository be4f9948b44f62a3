package org.ekstazi.agent;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.util.HashSet;
import java.util.Set;

/**
 * Keeps units from starting once the time is up, or after a failure. Its state is in files, which all JVMs of a run
 * share. A file that cannot be used leaves it open.
 */
final class Gate {
    /** The first unit creates it, and no other starts once it is {@link #ms} old. Null without a budget. */
    File clock;
    long ms;
    /** While it exists, no unit starts. Null unless the run stops at a failure. */
    File stop;
    /** Where failed classes are noted, if the build tries them again. It may do that in another JVM. */
    File retries;

    private final Set<String> started = new HashSet<>();
    /** The classes that have started, and have yet to start a method. */
    private final Set<String> settingUp = new HashSet<>();

    /** Whether a class or a method of it must not start, which the trace then says. What has started runs to its end. */
    boolean leaves(String type, String unit) {
        if ((clock == null && stop == null) || admits(type, unit)) {
            return false;
        }
        Recorder.outcome("left", unit);
        return true;
    }

    /** Closes after a failure, unless a retry may undo it. */
    void stop() {
        if (retries == null) {
            create(stop);
        }
    }

    /** Lets the retry of a failed class start at any time. */
    void admitAgain(String type) {
        if (retries != null && (clock != null || stop != null)) {
            create(failureOf(type));
        }
    }

    private synchronized boolean admits(String type, String unit) {
        Strand strand = Strand.current();
        boolean muted = strand.muted;
        strand.muted = true;
        try {
            // A class's first method starts with it, or a long set-up would keep every run from getting anywhere.
            boolean isFirst = !unit.equals(type) && settingUp.remove(type);
            boolean isOpen = !(stop != null && stop.exists()) && (isFirst || isInTime());
            if (!isOpen && !started.contains(unit) && !(retries != null && failureOf(type).exists())) {
                return false;
            }
        } catch (IOException | RuntimeException e) {
            // A test may have mocked the file system. Running it is always safe.
        } finally {
            strand.muted = muted;
        }
        if (started.add(unit) && unit.equals(type)) {
            settingUp.add(type);
        }
        return true;
    }

    private boolean isInTime() throws IOException {
        return clock == null || clock.createNewFile() || System.currentTimeMillis() - Files.getLastModifiedTime(clock.toPath()).toMillis() < ms;
    }

    private File failureOf(String type) {
        return new File(retries, Integer.toHexString(type.hashCode()) + ".failed");
    }

    private static void create(File file) {
        Strand strand = Strand.current();
        boolean muted = strand.muted;
        strand.muted = true;
        try {
            if (file != null) {
                file.createNewFile();
            }
        } catch (IOException | RuntimeException e) {
            // The gate stays open.
        } finally {
            strand.muted = muted;
        }
    }
}
