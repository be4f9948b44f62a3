package org.ekstazi.agent.frameworks;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import org.ekstazi.agent.runtime.Instructions;
import org.ekstazi.agent.runtime.Recorder;
import org.ekstazi.agent.util.ClassNames;
import org.ekstazi.agent.util.UnsafeAccess;
import org.ekstazi.agent.util.WeakIdentityMap;

/** Reports where units begin and end, and their outcomes, in JUnit 3 and 4, whatever a class's own runner is. */
public final class JUnitHooks {
    /**
     * The runners that are known to make an instance for each method, and to report each method's outcome separately.
     */
    private static final List<String> PLAIN_RUNNERS = Arrays.asList("org.junit.runners.JUnit4", "org.junit.runners.BlockJUnit4ClassRunner",
            "org.junit.runners.parameterized.BlockJUnit4ClassRunnerWithParameters");
    private static final Set<String> ORDER_ANNOTATIONS = new java.util.HashSet<>(Arrays.asList("org.junit.FixMethodOrder", "org.junit.runner.OrderWith"));

    /** The unit of each runner that was built for one. The runners of a suite's members are not listed. */
    private static final WeakIdentityMap<Object, String> UNITS = new WeakIdentityMap<>();
    /** Whether JUnit 3 itself runs the tests. Under JUnit 4 its failures arrive through the notifier. */
    private static volatile boolean isJUnit3;

    private JUnitHooks() {}

    /** Building a runner computes a class's parameters, and calls its {@code suite} method. */
    public static void build(Object type) {
        RunnerEvents.enter("prepare", RunnerEvents.unitOf(type));
    }

    public static void built(Object runner) {
        List<String> unitStack = RunnerEvents.unitStack();
        String unit = unitStack.get(unitStack.size() - 1);
        if (unit != null && runner != null) {
            UNITS.put(runner, unit);
        }
        RunnerEvents.leave();
    }

    /** Whether a class, or the class of this name, is deferred. */
    public static boolean defers(Object type) {
        return RunnerEvents.ownUnit() == null && RunnerEvents.defers(RunnerEvents.unitOf(type));
    }

    public static boolean defersTestSet(Object testSet) {
        return defers(Reflection.call(testSet, "getName"));
    }

    public static boolean defersDefinition(Object definition) {
        return defers(Reflection.call(definition, "getTestClassName"));
    }

    public static void enterClass(Object type) {
        RunnerEvents.enter(RunnerEvents.onPlatform ? "prepare" : "begin", RunnerEvents.unitOf(type));
    }

    public static void enterJUnit3Class(Object type) {
        isJUnit3 = true;
        enterClass(type);
    }

    /** A suite starts a member, as Surefire's own suite starts each class. Returning true skips the member. */
    public static boolean enterMember(Object runner) {
        if (!RunnerEvents.onPlatform && defers(UNITS.get(runner))) {
            return true;
        }
        enterRunner(runner);
        return false;
    }

    /** A runner starts one method. Returning true skips the method. */
    public static boolean enterMethod(Object runner, Object method) {
        Instructions instructions = Recorder.instructions;
        String unit = RunnerEvents.ownUnit();
        if (instructions != null && instructions.hasMethods(unit) && !RunnerEvents.unitStack().contains(RunnerEvents.NESTED_RUN) && methodsAreIndependent(runner, unit)) {
            return TestMethods.enter(unit, (String) Reflection.call(method, "getName"));
        }
        RunnerEvents.unitStack().add(null);
        return false;
    }

    /**
     * Whether this is the unit's own runner, and runs the methods one at a time and in no order that the user has set.
     */
    private static boolean methodsAreIndependent(Object runner, String unit) {
        if (!PLAIN_RUNNERS.contains(runner.getClass().getName())) {
            return false;
        }
        Class<?> type = (Class<?>) Reflection.call(Reflection.call(runner, "getTestClass"), "getJavaClass");
        Object scheduler = UnsafeAccess.field(runner, "scheduler");
        return type != null && type.getName().equals(unit) && !TestMethods.isAnnotated(type, ORDER_ANNOTATIONS)
                && scheduler != null && scheduler.getClass().getName().startsWith("org.junit.runners.ParentRunner$");
    }

    private static void enterRunner(Object runner) {
        RunnerEvents.enter(RunnerEvents.onPlatform ? "prepare" : "begin", UNITS.get(runner));
    }

    public static void enterCore(Object runner) {
        if (RunnerEvents.ownUnit() != null && !isCalledByGradle()) {
            RunnerEvents.unitStack().add(RunnerEvents.NESTED_RUN);
        } else {
            enterRunner(runner);
        }
    }

    /** Gradle may run a class through {@code JUnitCore} from a method that has opened the class's unit. */
    private static boolean isCalledByGradle() {
        for (StackTraceElement frame : new Throwable().getStackTrace()) {
            String type = frame.getClassName();
            if (!ClassNames.isAgent(type) && !type.equals("org.junit.runner.JUnitCore")) {
                return type.startsWith("org.gradle.api.internal.tasks.testing.junit.");
            }
        }
        return false;
    }

    public static void failure(Object failure) {
        if (!RunnerEvents.onPlatform && Recorder.instructions != null && !RunnerEvents.unitStack().contains(RunnerEvents.NESTED_RUN)) {
            String named = RunnerEvents.unitOf(Reflection.call(Reflection.call(failure, "getDescription"), "getClassName"));
            fail(named);
            // A class that is not a unit may be a sample that a test runs with its own notifier, and expects to fail.
            if (named != null) {
                RunnerEvents.stop();
            }
        }
    }

    public static void junit3Failure() {
        if (isJUnit3 && Recorder.instructions != null) {
            fail(null);
        }
    }

    /**
     * Surefire's own listener gets a JUnit 3 failure, so the failure is real and not that of a sample that a test runs.
     */
    public static void countedFailure() {
        RunnerEvents.stop();
    }

    /**
     * Reports a failure. A thread of a parallel run knows only the failed class, so every suite fails too, as it may
     * contain that class.
     */
    private static void fail(String named) {
        List<String> failed = new ArrayList<>();
        if (RunnerEvents.ownUnit() != null) {
            failed.add(RunnerEvents.ownUnit());
        } else {
            for (Object runner : UNITS.keys()) {
                boolean isSuite = Reflection.isA(runner, "org.junit.runners.Suite") && !Reflection.isA(runner, "org.junit.runners.Parameterized");
                if (named != null && (UNITS.get(runner).equals(named) || isSuite)) {
                    failed.add(UNITS.get(runner));
                }
            }
        }
        for (String unit : failed) {
            RunnerEvents.fail(unit);
        }
        if (failed.isEmpty()) {
            RunnerEvents.fail(null);
        }
    }
}
