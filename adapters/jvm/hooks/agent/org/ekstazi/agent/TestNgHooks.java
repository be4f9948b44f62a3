package org.ekstazi.agent;

import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.ArrayList;
import java.util.List;

/** Boundaries and outcomes in TestNG, which may interleave the methods of several classes. */
public final class TestNgHooks implements InvocationHandler {
    private static final String[] LISTENERS = {"IClassListener", "IInvokedMethodListener", "ITestListener", "IConfigurationListener"};
    /** Set-up and clean-up of these kinds serve every class. */
    private static final String[] SHARED = {"BeforeSuite", "AfterSuite", "BeforeTest", "AfterTest", "BeforeGroups", "AfterGroups"};

    /** The state that takes what those do, on which every unit depends. */
    private static final String SUITE_HOOKS = "suite hooks";

    /** The status of a result that TestNG has skipped. */
    private static final Integer SKIPPED = 3;

    private final List<String> openClasses = new ArrayList<>();
    private final ClassLoader loader;

    private TestNgHooks(ClassLoader loader) {
        this.loader = loader;
    }

    /** The JUnit Platform has a test's rows made while it discovers tests. A factory's rows are for other classes. */
    public static void provideRows(Object method) {
        boolean isDiscovered = Runners.onPlatform && !Recorder.isInUnit() && Boolean.TRUE.equals(Runners.call(method, "isTest"));
        Object testClass = isDiscovered ? Runners.call(method, "getTestClass") : null;
        Runners.open("prepare", Runners.unitOf(Runners.call(testClass, "getRealClass")));
    }

    public static void run(Object testNg) {
        if (Recorder.plan == null || Recorder.isInUnit()) {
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
            Recorder.doubt("the agent cannot listen to this version of TestNG, and needs 6.10 or later", e);
        }
    }

    @Override
    public Object invoke(Object proxy, Method method, Object[] arguments) {
        // The JUnit Platform tells the boundaries and the outcomes, but not which work is a suite hook's.
        boolean isEvent = method.getName().startsWith("on");
        if (Runners.onPlatform && isEvent) {
            return null;
        }
        switch (method.getName()) {
            case "onBeforeClass":
                beginClass(Runners.unitOf(Runners.call(arguments[0], "getRealClass")));
                return null;
            case "onAfterClass":
                endClass(Runners.unitOf(Runners.call(arguments[0], "getRealClass")));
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
                Runners.fail(unitOf(arguments[0]));
                Runners.stop();
                return null;
            case "onTestFailedButWithinSuccessPercentage":
                Runners.fail(unitOf(arguments[0]));
                return null;
            case "onTestSkipped":
                skipped(unitOf(arguments[0]), Runners.call(arguments[0], "getThrowable"));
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

    /** Some versions run a class's clean-up after they have said that the class is over. */
    private synchronized void invocation(String event, Object[] arguments) {
        String unit = arguments.length == 2 && !Runners.onPlatform ? unitOf(arguments[1]) : null;
        if (arguments.length == 2 && isShared(arguments[1])) {
            // A library's hook has no probe that would set its work apart from that of a class which is still open.
            if (event.startsWith("before")) {
                CacheHooks.enterState(SUITE_HOOKS);
            } else {
                CacheHooks.exit();
            }
        } else if (unit != null && event.startsWith("before")) {
            if (Runners.leaves(unit) && !SKIPPED.equals(Runners.call(arguments[1], "getStatus"))) {
                skip();
            }
            beginClass(unit);
        } else if (unit != null) {
            endClass(unit);
        }
    }

    /** TestNG has no way to leave a method out once the run has begun, but this. It then skips what depends on it too. */
    private void skip() {
        Object skip;
        try {
            skip = loader.loadClass("org.testng.SkipException").getConstructor(String.class).newInstance("ekstazi leaves it for the next run");
        } catch (ReflectiveOperationException e) {
            // The method runs, and its class stays due.
            return;
        }
        throw (RuntimeException) skip;
    }

    /** Only a test's own {@code SkipException} is a condition. TestNG also skips a try that it repeats, and what a failure blocks. */
    static void skipped(String unit, Object thrown) {
        if (!Runners.isA(thrown, "org.testng.SkipException")) {
            String why = "TestNG skipped or retried one of its methods";
            Recorder.outcome(unit == null ? new String[] {"doubt", why} : new String[] {"incomplete", unit, why});
        }
    }

    private static String unitOf(Object result) {
        return isShared(result) ? null : Runners.unitOf(Runners.call(Runners.call(result, "getTestClass"), "getRealClass"));
    }

    private static boolean isShared(Object result) {
        Object method = Runners.call(result, "getMethod");
        for (String kind : SHARED) {
            if (Boolean.TRUE.equals(Runners.call(method, "is" + kind + "Configuration"))) {
                return true;
            }
        }
        return false;
    }
}
