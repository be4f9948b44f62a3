package org.ekstazi.gradle;

import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import org.ekstazi.hook.Reflection;
import org.gradle.api.internal.tasks.testing.JvmTestExecutionSpec;
import org.gradle.api.internal.tasks.testing.TestExecuter;
import org.gradle.api.internal.tasks.testing.TestResultProcessor;
import org.gradle.api.internal.tasks.testing.filter.DefaultTestFilter;
import org.gradle.api.provider.Provider;
import org.gradle.api.tasks.testing.Test;
import org.gradle.api.tasks.testing.TestDescriptor;

/**
 * Finds out whether a task has any test, after one shard's classes turned out to have none. It runs the executer again,
 * and hides the results from Gradle.
 */
final class TestSearch implements InvocationHandler {
    private final boolean isFiltered;
    private final boolean requiresTests;
    private volatile boolean found;

    /** Must be called before any command is applied, to see the user's own settings. */
    TestSearch(Test task) throws ReflectiveOperationException {
        DefaultTestFilter filter = (DefaultTestFilter) task.getFilter();
        isFiltered = !filter.getIncludePatterns().isEmpty() || !filter.getExcludePatterns().isEmpty()
                || !filter.getCommandLineIncludePatterns().isEmpty();
        Provider<?> unfiltered = (Provider<?>) Reflection.callGetter(task, "getFailOnNoDiscoveredTests");
        requiresTests = isFiltered ? filter.isFailOnNoMatchingTests()
                : unfiltered != null && Boolean.TRUE.equals(unfiltered.get()) && !hasTags(task);
    }

    /** Gradle does not require a test in a task that filters by tags, categories or groups. */
    private static boolean hasTags(Test task) {
        try {
            Method method = Test.class.getDeclaredMethod("testsAreNotFiltered");
            method.setAccessible(true);
            return !(Boolean) method.invoke(task);
        } catch (ReflectiveOperationException unknown) {
            return false;
        }
    }

    /**
     * Tries Gradle's dry run first. That finds most tests without executing them, but not those made at run time, such
     * as parameterized tests.
     */
    boolean lacksTests(TestExecuter<JvmTestExecutionSpec> executer, JvmTestExecutionSpec spec, Provider<Boolean> yes) {
        if (!requiresTests) {
            return false;
        }
        Class<?>[] types = {TestResultProcessor.class};
        TestResultProcessor listener = (TestResultProcessor) Proxy.newProxyInstance(types[0].getClassLoader(), types, this);
        try {
            Object usual = Reflection.replace(spec.getTestFramework(), "dryRun", yes);
            try {
                executer.execute(spec, listener);
            } finally {
                Reflection.replace(spec.getTestFramework(), "dryRun", usual);
            }
        } catch (ReflectiveOperationException noDryRun) {
            // Early versions of Gradle 8 have no dry run.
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
            // Without a filter, it is enough for Gradle that an engine has started a class.
            if (!test.isComposite() || !isFiltered && test.getClassName() != null) {
                found = true;
            }
        }
        return null;
    }
}
