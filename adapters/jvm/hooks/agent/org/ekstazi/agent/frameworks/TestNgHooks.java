package org.ekstazi.agent.frameworks;

import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.ArrayList;
import java.util.List;
import org.ekstazi.agent.runtime.CacheHooks;
import org.ekstazi.agent.runtime.Recorder;

/**
 * Reports where units begin and end, and their outcomes, in TestNG, which may interleave the methods of several
 * classes.
 */
public final class TestNgHooks implements InvocationHandler {
    private static final String[] LISTENERS = {"IClassListener", "IInvokedMethodListener", "ITestListener", "IConfigurationListener"};
    /** The kinds of suite hooks: set-up and clean-up that serves every class. */
    private static final String[] SUITE_HOOK_KINDS = {"BeforeSuite", "AfterSuite", "BeforeTest", "AfterTest", "BeforeGroups", "AfterGroups"};

    /** The state that collects what suite hooks use. Every unit depends on it. */
    private static final String SUITE_HOOKS = "suite hooks";

    /** The status of a result that TestNG has skipped. */
    private static final Integer SKIPPED = 3;

    private final List<String> openClasses = new ArrayList<>();
    private final ClassLoader loader;

    private TestNgHooks(ClassLoader loader) {
        this.loader = loader;
    }

    /**
     * A data provider is called, which on the JUnit Platform happens during discovery. It counts for its test's class,
     * unless it feeds a factory, which makes other classes.
     */
    public static void enterDataProvider(Object method) {
        boolean isDiscovered = RunnerEvents.onPlatform && !Recorder.isInUnit() && Boolean.TRUE.equals(Reflection.call(method, "isTest"));
        Object testClass = isDiscovered ? Reflection.call(method, "getTestClass") : null;
        RunnerEvents.open("prepare", RunnerEvents.unitOf(Reflection.call(testClass, "getRealClass")));
    }

    public static void run(Object testNg) {
        if (Recorder.instructions == null || Recorder.isInUnit()) {
            return;
        }
        try {
            ClassLoader loader = testNg.getClass().getClassLoader();
            Class<?>[] listeners = new Class<?>[LISTENERS.length];
            for (int i = 0; i < listeners.length; i++) {
                listeners[i] = loader.loadClass("org.testng." + LISTENERS[i]);
            }
            Object listener = Proxy.newProxyInstance(loader, listeners, new TestNgHooks(loader));
            testNg.getClass().getMethod("addListener", loader.loadClass("org.testng.ITestNGListener")).invoke(testNg, listener);
        } catch (ReflectiveOperationException | RuntimeException e) {
            Recorder.unrecordable("the agent cannot listen to this version of TestNG, and needs 6.10 or later", e);
        }
    }

    @Override
    public Object invoke(Object proxy, Method method, Object[] arguments) {
        // The JUnit Platform reports the boundaries and the outcomes, but not which work is a suite hook's.
        boolean isEvent = method.getName().startsWith("on");
        if (RunnerEvents.onPlatform && isEvent) {
            return null;
        }
        switch (method.getName()) {
            case "onBeforeClass":
                beginClass(RunnerEvents.unitOf(Reflection.call(arguments[0], "getRealClass")));
                return null;
            case "onAfterClass":
                endClass(RunnerEvents.unitOf(Reflection.call(arguments[0], "getRealClass")));
                return null;
            case "onFinish":
                endAll();
                return null;
            case "beforeInvocation":
            case "afterInvocation":
                invocation(method.getName(), arguments);
                return null;
            case "onTestFailure":
            case "onTestFailedWithTimeout":
            case "onConfigurationFailure":
                RunnerEvents.fail(unitOf(arguments[0]));
                RunnerEvents.stop();
                return null;
            case "onTestFailedButWithinSuccessPercentage":
                RunnerEvents.fail(unitOf(arguments[0]));
                return null;
            case "onTestSkipped":
                skipped(unitOf(arguments[0]), Reflection.call(arguments[0], "getThrowable"));
                return null;
            case "isEnabled":
                return true;
            case "equals":
                return proxy == arguments[0];
            case "hashCode":
                return hashCode();
            case "toString":
                return "ekstazi";
            default:
                return null;
        }
    }

    private synchronized void beginClass(String unit) {
        if (unit != null) {
            openClasses.add(unit);
            Recorder.begin("begin", unit);
        }
    }

    private synchronized void endClass(String unit) {
        if (openClasses.remove(unit)) {
            Recorder.end(unit);
        }
    }

    private synchronized void endAll() {
        while (!openClasses.isEmpty()) {
            endClass(openClasses.get(0));
        }
    }

    /**
     * Keeps a class open around each of its methods, since some versions run a class's clean-up after
     * {@code onAfterClass}.
     */
    private synchronized void invocation(String event, Object[] arguments) {
        String unit = arguments.length == 2 && !RunnerEvents.onPlatform ? unitOf(arguments[1]) : null;
        if (arguments.length == 2 && isSuiteHook(arguments[1])) {
            // A suite hook in a library has no probe that would separate its work from that of a class which is still
            // open.
            if (event.startsWith("before")) {
                CacheHooks.enterState(SUITE_HOOKS);
            } else {
                CacheHooks.exit();
            }
        } else if (unit != null && event.startsWith("before")) {
            if (RunnerEvents.defers(unit) && !SKIPPED.equals(Reflection.call(arguments[1], "getStatus"))) {
                skip();
            }
            beginClass(unit);
        } else if (unit != null) {
            endClass(unit);
        }
    }

    /**
     * Throws {@code SkipException}, the only way to leave a method out once the run has begun. TestNG then skips its
     * dependents too.
     */
    private void skip() {
        Object skip;
        try {
            skip = loader.loadClass("org.testng.SkipException").getConstructor(String.class).newInstance("ekstazi deferred this test to the next run");
        } catch (ReflectiveOperationException e) {
            // The method runs, but its class still counts as deferred.
            return;
        }
        throw (RuntimeException) skip;
    }

    /**
     * Marks a unit as incomplete, unless the test threw {@code SkipException} itself. TestNG also reports as skipped an
     * attempt that it retries, and a method that a failure blocks.
     */
    static void skipped(String unit, Object thrown) {
        if (!Reflection.isA(thrown, "org.testng.SkipException")) {
            String why = "TestNG skipped or retried one of its methods";
            if (unit == null) {
                Recorder.unrecordable(why);
            } else {
                Recorder.writeNow("incomplete", unit, why);
            }
        }
    }

    private static String unitOf(Object result) {
        return isSuiteHook(result) ? null : RunnerEvents.unitOf(Reflection.call(Reflection.call(result, "getTestClass"), "getRealClass"));
    }

    private static boolean isSuiteHook(Object result) {
        Object method = Reflection.call(result, "getMethod");
        for (String kind : SUITE_HOOK_KINDS) {
            if (Boolean.TRUE.equals(Reflection.call(method, "is" + kind + "Configuration"))) {
                return true;
            }
        }
        return false;
    }
}
