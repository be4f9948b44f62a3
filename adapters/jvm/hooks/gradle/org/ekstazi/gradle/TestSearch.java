package org.ekstazi.gradle;

import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import org.gradle.api.internal.tasks.testing.JvmTestExecutionSpec;
import org.gradle.api.internal.tasks.testing.TestExecuter;
import org.gradle.api.internal.tasks.testing.TestResultProcessor;
import org.gradle.api.internal.tasks.testing.filter.DefaultTestFilter;
import org.gradle.api.provider.Provider;
import org.gradle.api.tasks.testing.Test;
import org.gradle.api.tasks.testing.TestDescriptor;

/**
 * Finds out whether a task has any test, after one shard's classes turned out to hold none. It runs the executer
 * again, and keeps the results from Gradle.
 */
final class TestSearch implements InvocationHandler {
    private final boolean isFiltered;
    private final boolean demandsTests;
    private volatile boolean found;

    /** It must be made before any order is obeyed. */
    TestSearch(Test task) throws ReflectiveOperationException {
        DefaultTestFilter filter = (DefaultTestFilter) task.getFilter();
        isFiltered = !filter.getIncludePatterns().isEmpty() || !filter.getExcludePatterns().isEmpty()
                || !filter.getCommandLineIncludePatterns().isEmpty();
        Provider<?> unfiltered = (Provider<?>) Members.get(task, "getFailOnNoDiscoveredTests");
        demandsTests = isFiltered ? filter.isFailOnNoMatchingTests()
                : unfiltered != null && Boolean.TRUE.equals(unfiltered.get()) && !hasTags(task);
    }

    /** Gradle demands no test of a task with tags, categories or groups. */
    private static boolean hasTags(Test task) {
        try {
            Method method = Test.class.getDeclaredMethod("testsAreNotFiltered");
            method.setAccessible(true);
            return !(Boolean) method.invoke(task);
        } catch (ReflectiveOperationException unknown) {
            return false;
        }
    }

    /** A dry run finds most tests without executing one, but none that is made at run time, as a parameterized one is. */
    boolean lacksTests(TestExecuter<JvmTestExecutionSpec> executer, JvmTestExecutionSpec spec, Provider<Boolean> yes) {
        if (!demandsTests) {
            return false;
        }
        Class<?>[] types = {TestResultProcessor.class};
        TestResultProcessor listener = (TestResultProcessor) Proxy.newProxyInstance(types[0].getClassLoader(), types, this);
        try {
            Object usual = Members.replace(spec.getTestFramework(), "dryRun", yes);
            try {
                executer.execute(spec, listener);
            } finally {
                Members.replace(spec.getTestFramework(), "dryRun", usual);
            }
        } catch (ReflectiveOperationException noDryRun) {
            // Early versions of Gradle 8 have none.
        }
        if (!found) {
            executer.execute(spec, listener);
        }
        return !found;
    }

    @Override
    public Object invoke(Object proxy, Method method, Object[] arguments) throws ReflectiveOperationException {
        if (method.getDeclaringClass() == Object.class) {
            return method.invoke(this, arguments);
        }
        if (method.getName().equals("started")) {
            TestDescriptor test = (TestDescriptor) arguments[0];
            // Without a filter, Gradle is content with a class that an engine has taken on.
            if (!test.isComposite() || !isFiltered && test.getClassName() != null) {
                found = true;
            }
        }
        return null;
    }
}
