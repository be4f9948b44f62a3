package org.ekstazi.agent;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.WeakHashMap;

/** Boundaries and outcomes in JUnit 3 and 4, whatever a class's own runner is. */
public final class JUnitHooks {
    /** The runners that were built for listed classes, not those for the members of a suite. */
    private static final Map<Object, String> UNITS = Collections.synchronizedMap(new WeakHashMap<Object, String>());
    /** Whether JUnit 3 itself runs the tests. Under JUnit 4 its failures arrive through the notifier. */
    private static volatile boolean isOld;

    private JUnitHooks() {}

    /** Building a runner computes a class's parameters, and calls its {@code suite} method. */
    public static void build(Object type) {
        Runners.enter("prepare", Runners.unitOf(type));
    }

    public static void built(Object runner) {
        List<String> brackets = Runners.brackets();
        String unit = brackets.get(brackets.size() - 1);
        if (unit != null && runner != null) {
            UNITS.put(runner, unit);
        }
        Runners.leave();
    }

    public static void enterClass(Object type) {
        Runners.enter(Runners.onPlatform ? "prepare" : "begin", Runners.unitOf(type));
    }

    public static void enterOldClass(Object type) {
        isOld = true;
        enterClass(type);
    }

    public static void enterRunner(Object runner) {
        Runners.enter(Runners.onPlatform ? "prepare" : "begin", UNITS.get(runner));
    }

    public static void enterCore(Object runner) {
        if (Runners.ownUnit() != null && !isCalledByGradle()) {
            Runners.brackets().add(Runners.NESTED_RUN);
        } else {
            enterRunner(runner);
        }
    }

    /** Gradle may run a class through {@code JUnitCore} from a method that has opened the class's unit. */
    private static boolean isCalledByGradle() {
        for (StackTraceElement frame : new Throwable().getStackTrace()) {
            String type = frame.getClassName();
            if (!type.startsWith("org.ekstazi.agent.") && !type.equals("org.junit.runner.JUnitCore")) {
                return type.startsWith("org.gradle.api.internal.tasks.testing.junit.");
            }
        }
        return false;
    }

    public static void failure(Object failure) {
        if (!Runners.onPlatform && Recorder.plan != null && !Runners.brackets().contains(Runners.NESTED_RUN)) {
            fail(Runners.unitOf(Runners.call(Runners.call(failure, "getDescription"), "getClassName")));
        }
    }

    public static void oldFailure() {
        if (isOld && Recorder.plan != null) {
            fail(null);
        }
    }

    /** On a thread of a parallel run only the failed class is known, and any suite may hold that class too. */
    private static void fail(String named) {
        List<String> failed = new ArrayList<>();
        if (Runners.ownUnit() != null) {
            failed.add(Runners.ownUnit());
        } else {
            synchronized (UNITS) {
                for (Map.Entry<Object, String> built : UNITS.entrySet()) {
                    boolean isSuite = Runners.isA(built.getKey(), "org.junit.runners.Suite") && !Runners.isA(built.getKey(), "org.junit.runners.Parameterized");
                    if (named != null && (built.getValue().equals(named) || isSuite)) {
                        failed.add(built.getValue());
                    }
                }
            }
        }
        for (String unit : failed) {
            Recorder.outcome("fail", unit);
        }
        if (failed.isEmpty()) {
            Recorder.outcome("fail");
        }
    }
}
