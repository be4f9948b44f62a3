package org.ekstazi.gradle;

import java.lang.reflect.InvocationHandler;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.gradle.api.internal.tasks.testing.DefaultTestClassDescriptor;
import org.gradle.api.internal.tasks.testing.DefaultTestDescriptor;
import org.gradle.api.internal.tasks.testing.DefaultTestFailure;
import org.gradle.api.internal.tasks.testing.DefaultTestOutputEvent;
import org.gradle.api.internal.tasks.testing.DefaultTestSuiteDescriptor;
import org.gradle.api.internal.tasks.testing.TestCompleteEvent;
import org.gradle.api.internal.tasks.testing.TestDescriptorInternal;
import org.gradle.api.internal.tasks.testing.TestResultProcessor;
import org.gradle.api.internal.tasks.testing.TestStartEvent;
import org.gradle.api.tasks.testing.TestFailure;
import org.gradle.api.tasks.testing.TestOutputEvent;
import org.gradle.api.tasks.testing.TestResult;

/**
 * Tells Gradle of the cases that ekstazi skipped, as if a runner had skipped them. Gradle deletes and rewrites its reports
 * after the tests, so this is the only way into them.
 */
final class SkippedCases {
    /** By class, the name of each case and why it was skipped. */
    private final Map<String, List<String[]>> classes = new LinkedHashMap<>();

    /** Whether the events go to the test-retry plugin, which takes the reason for a skip for a failure. */
    boolean goesToPlugin;

    void add(String className, String name, String why) {
        classes.computeIfAbsent(className, key -> new ArrayList<>()).add(new String[] {name, why});
    }

    /** A processor that gets the cases just before its first suite ends. {@code results} does not. */
    TestResultProcessor before(TestResultProcessor processor, TestResults results) {
        if (classes.isEmpty()) {
            return processor;
        }
        Object[] root = new Object[1];
        InvocationHandler handler = (proxy, method, arguments) -> {
            if (method.getName().equals("started") && root[0] == null) {
                root[0] = ((TestDescriptorInternal) arguments[0]).getId();
            } else if (method.getName().equals("completed") && arguments[0].equals(root[0])) {
                results.mute(true);
                try {
                    report(processor, root[0]);
                } catch (ReflectiveOperationException | LinkageError failure) {
                    InstallAction.warn("cannot add the skipped tests to the reports", failure);
                } finally {
                    results.mute(false);
                    classes.clear();
                }
            }
            try {
                return method.invoke(processor, arguments);
            } catch (InvocationTargetException thrown) {
                throw thrown.getCause();
            }
        };
        return (TestResultProcessor) Proxy.newProxyInstance(
                TestResultProcessor.class.getClassLoader(), new Class<?>[] {TestResultProcessor.class}, handler);
    }

    private void report(TestResultProcessor processor, Object root) throws ReflectiveOperationException {
        long now = System.currentTimeMillis();
        // Gradle's reports leave out this level, which is that of the test JVMs.
        Object worker = UUID.randomUUID();
        processor.started(new DefaultTestSuiteDescriptor(worker, "Skipped by ekstazi"), new TestStartEvent(now, root));
        for (Map.Entry<String, List<String[]>> type : classes.entrySet()) {
            Object suite = UUID.randomUUID();
            processor.started(new DefaultTestClassDescriptor(suite, type.getKey()), new TestStartEvent(now, worker));
            for (String[] skipped : type.getValue()) {
                Object test = UUID.randomUUID();
                processor.started(new DefaultTestDescriptor(test, type.getKey(), skipped[0]), new TestStartEvent(now, suite));
                explain(processor, test, skipped[1]);
                processor.completed(test, new TestCompleteEvent(now, TestResult.ResultType.SKIPPED));
            }
            processor.completed(suite, new TestCompleteEvent(now));
        }
        processor.completed(worker, new TestCompleteEvent(now));
    }

    /** Before 8.14 a skipped test has no reason, so it becomes the test's output. */
    private void explain(TestResultProcessor processor, Object test, String why) throws ReflectiveOperationException {
        for (Method factory : DefaultTestFailure.class.getMethods()) {
            if (!goesToPlugin && factory.getName().equals("fromTestAssumptionFailure")) {
                processor.failure(test, (TestFailure) factory.invoke(null, new Reason(why)));
                return;
            }
        }
        processor.output(test, DefaultTestOutputEvent.class
                .getConstructor(TestOutputEvent.Destination.class, String.class)
                .newInstance(TestOutputEvent.Destination.StdOut, why + System.lineSeparator()));
    }

    /** Prints as its message alone. */
    private static final class Reason extends Exception {
        private static final long serialVersionUID = 1;

        Reason(String why) {
            super(why, null, false, false);
        }

        @Override
        public String toString() {
            return getMessage();
        }
    }
}
