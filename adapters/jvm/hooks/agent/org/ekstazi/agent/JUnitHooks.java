package org.ekstazi.agent;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Set;

/** Boundaries and outcomes in JUnit 3 and 4, whatever a class's own runner is. */
public final class JUnitHooks {
    /** The runners that are known to make an instance for each method, and to judge each by itself. */
    private static final List<String> PLAIN_RUNNERS = Arrays.asList("org.junit.runners.JUnit4", "org.junit.runners.BlockJUnit4ClassRunner",
            "org.junit.runners.parameterized.BlockJUnit4ClassRunnerWithParameters");
    private static final Set<String> ORDERS = new java.util.HashSet<>(Arrays.asList("org.junit.FixMethodOrder", "org.junit.runner.OrderWith"));

    /** The runners that were built for listed classes, not those for the members of a suite. */
    private static final WeakIdentityMap<Object, String> UNITS = new WeakIdentityMap<>();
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

    /** Whether the gate keeps a class, or the class of this name, from starting. */
    public static boolean leaves(Object type) {
        return Runners.ownUnit() == null && Runners.leaves(Runners.unitOf(type));
    }

    public static boolean leavesSet(Object testSet) {
        return leaves(Runners.call(testSet, "getName"));
    }

    public static boolean leavesDefined(Object definition) {
        return leaves(Runners.call(definition, "getTestClassName"));
    }

    public static void enterClass(Object type) {
        Runners.enter(Runners.onPlatform ? "prepare" : "begin", Runners.unitOf(type));
    }

    public static void enterOldClass(Object type) {
        isOld = true;
        enterClass(type);
    }

    /** A suite starts a member, as Surefire's own does each class. True leaves it out. */
    public static boolean enterMember(Object runner) {
        if (!Runners.onPlatform && leaves(UNITS.get(runner))) {
            return true;
        }
        enterRunner(runner);
        return false;
    }

    /** A runner starts one method. True leaves it out. */
    public static boolean enterMethod(Object runner, Object method) {
        Plan plan = Recorder.plan;
        String unit = Runners.ownUnit();
        if (plan != null && plan.hasMethods(unit) && !Runners.brackets().contains(Runners.NESTED_RUN) && methodsStandAlone(runner, unit)) {
            return TestMethods.enter(unit, (String) Runners.call(method, "getName"));
        }
        Runners.brackets().add(null);
        return false;
    }

    /** Whether this is the unit's own runner, and runs the methods one at a time and in no order of the user's. */
    private static boolean methodsStandAlone(Object runner, String unit) {
        if (!PLAIN_RUNNERS.contains(runner.getClass().getName())) {
            return false;
        }
        Class<?> type = (Class<?>) Runners.call(Runners.call(runner, "getTestClass"), "getJavaClass");
        Object scheduler = Runners.field(runner, "scheduler");
        return type != null && type.getName().equals(unit) && !TestMethods.isAnnotated(type, ORDERS)
                && scheduler != null && scheduler.getClass().getName().startsWith("org.junit.runners.ParentRunner$");
    }

    private static void enterRunner(Object runner) {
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
            String named = Runners.unitOf(Runners.call(Runners.call(failure, "getDescription"), "getClassName"));
            fail(named);
            // Any other class may be a sample that a test runs with a notifier of its own, and expects to fail.
            if (named != null) {
                Runners.stop();
            }
        }
    }

    public static void oldFailure() {
        if (isOld && Recorder.plan != null) {
            fail(null);
        }
    }

    /** Surefire's own listener hears of a JUnit 3 failure, so it is not that of a sample that a test runs. */
    public static void countedFailure() {
        Runners.stop();
    }

    /** On a thread of a parallel run only the failed class is known, and any suite may hold that class too. */
    private static void fail(String named) {
        List<String> failed = new ArrayList<>();
        if (Runners.ownUnit() != null) {
            failed.add(Runners.ownUnit());
        } else {
            for (Object runner : UNITS.keys()) {
                boolean isSuite = Runners.isA(runner, "org.junit.runners.Suite") && !Runners.isA(runner, "org.junit.runners.Parameterized");
                if (named != null && (UNITS.get(runner).equals(named) || isSuite)) {
                    failed.add(UNITS.get(runner));
                }
            }
        }
        for (String unit : failed) {
            Runners.fail(unit);
        }
        if (failed.isEmpty()) {
            Runners.fail(null);
        }
    }
}
