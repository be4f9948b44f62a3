package org.ekstazi.gradle;

import java.io.IOException;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.gradle.api.file.FileTreeElement;
import org.gradle.api.internal.tasks.testing.JvmTestExecutionSpec;
import org.gradle.api.internal.tasks.testing.TestExecuter;
import org.gradle.api.internal.tasks.testing.TestResultProcessor;
import org.gradle.api.specs.Spec;
import org.gradle.api.tasks.StopExecutionException;
import org.gradle.api.tasks.testing.Test;
import org.gradle.process.JavaForkOptions;

/**
 * The conversation about one task's tests. It stands in for the task's executer, as the test-retry plugin does,
 * because only there are the JVM's options final, and a failure seen.
 */
final class Execution implements TestExecuter<JvmTestExecutionSpec> {
    private final Test task;
    private final Install install;
    private final TestExecuter<JvmTestExecutionSpec> executer;
    private final Results results = new Results();
    private final Map<String, List<String>> orders = new HashMap<>();
    private final Set<String> hidden = new HashSet<>();

    private boolean begun;
    private boolean answered;
    private boolean hidesTests;
    private Binary binary;
    private TestSearch search;
    private List<String> usersOptions;

    private Execution(Test task, Install install, TestExecuter<JvmTestExecutionSpec> executer) {
        this.task = task;
        this.install = install;
        this.executer = executer;
    }

    static void install(Test task, Install install) throws ReflectiveOperationException {
        for (Class<?> type = task.getClass(); type != Test.class; type = type.getSuperclass()) {
            if (Arrays.stream(type.getDeclaredMethods()).anyMatch(method -> method.getName().equals("createTestExecuter"))) {
                throw new UnsupportedOperationException(type.getName() + " runs tests in a way of its own");
            }
        }
        Execution execution = new Execution(task, install, executerOf(task));
        task.addTestListener(execution.results);
        setExecuter(task, execution);
    }

    @Override
    public void execute(JvmTestExecutionSpec spec, TestResultProcessor processor) {
        // A plugin that retries tests may have put its executer around this one.
        if (!begun) {
            begun = true;
            begin(spec);
        }
        try {
            // Nothing else keeps a plan from running tests that could not be hidden.
            if (!hidesTests && (orders.containsKey("run-nothing") || Install.isSelect())) {
                throw new StopExecutionException();
            }
            executer.execute(spec, processor);
            if (search != null && hidesTests && results.isEmpty()) {
                lookForTests(spec);
            }
        } catch (RuntimeException | Error failure) {
            results.note("thrown");
            throw failure;
        } finally {
            end();
        }
    }

    @Override
    public void stopNow() {
        results.note("stopped");
        executer.stopNow();
    }

    /** Lets Gradle fail the task for want of tests, if the other shards have none either. */
    private void lookForTests(JvmTestExecutionSpec spec) {
        hidden.clear();
        spec.getJavaForkOptions().setJvmArgs(usersOptions);
        if (search.lacksTests(executer, spec, install.gates.map(gates -> true))) {
            task.getFilter().setFailOnNoMatchingTests(true);
            hidesTests = false;
        }
    }

    private void begin(JvmTestExecutionSpec spec) {
        try {
            Object outermost = executerOf(task);
            // The test-retry plugin looks for its own executer afterwards.
            if (outermost == this && executer.getClass().getName().contains("Retry")) {
                setExecuter(task, executer);
            }
            binary = new Binary(install);
            Facts facts = new Facts(binary.hook, task, spec);
            facts.send(install, outermost == this ? Arrays.asList(executer) : Arrays.asList(executer, outermost));
            for (String[] order : binary.hook.ask("select", "go")) {
                orders.computeIfAbsent(order[0], kind -> new ArrayList<>()).add(order[order.length - 1]);
            }
            answered = true;
            obey(spec);
        } catch (Exception | LinkageError failure) {
            Install.warn("cannot select for " + task.getPath(), failure);
            results.note("not-recorded", failure.toString());
        }
    }

    private void obey(JvmTestExecutionSpec spec) throws ReflectiveOperationException {
        search = orders.containsKey("look-for-tests") ? new TestSearch(task) : null;
        JavaForkOptions fork = spec.getJavaForkOptions();
        usersOptions = fork.getJvmArgs() == null ? new ArrayList<>() : new ArrayList<>(fork.getJvmArgs());
        List<String> arguments = new ArrayList<>(orders("argument"));
        if (!arguments.isEmpty()) {
            arguments.addAll(usersOptions);
            fork.setJvmArgs(arguments);
        }
        boolean skips = orders.containsKey("skip") || orders.containsKey("skip-methods") || orders.containsKey("skip-definitions");
        if (!skips || hide(new HashSet<>(orders("skip")), spec)) {
            install.gates.get().skipped.addAll(orders("skip-gate"));
        }
        try {
            if (orders.containsKey("next")) {
                OrderedScan.install(spec, orders("next"));
            }
        } catch (ReflectiveOperationException | RuntimeException | LinkageError failure) {
            results.note("not-ordered", failure.toString());
        }
    }

    private boolean hide(Set<String> skipped, JvmTestExecutionSpec spec) {
        try {
            Set<String> expected = Facts.scan(spec);
            expected.removeAll(skipped);
            task.exclude((Spec<FileTreeElement>) file -> hidden.contains(Facts.className(file)));
            hidden.addAll(skipped);
            if (!Facts.scan(spec).equals(expected)) {
                throw new IllegalStateException("its scan does not find the selected classes");
            }
            if (orders.containsKey("skip-definitions") && !Facts.definitions(spec).isEmpty()) {
                Members.replace(spec, "candidateTestDefinitionDirs", Collections.emptySet());
            }
            task.getFilter().setFailOnNoMatchingTests(false);
            hidesTests = true;
        } catch (ReflectiveOperationException | RuntimeException | LinkageError failure) {
            hidden.clear();
            results.note("not-skipped", failure.toString());
        }
        return hidesTests;
    }

    private void end() {
        try (Binary closing = binary) {
            binary = null;
            if (hidesTests) {
                // Gradle minds an empty run unless it has a filter. The tests are over, so this one leaves nothing out.
                task.getFilter().excludeTestsMatching("skipped by ekstazi");
            }
            if (closing != null && answered) {
                results.send(closing.hook);
                closing.hook.ask("finish", "done");
            }
        } catch (IOException | RuntimeException | LinkageError failure) {
            Install.warn("cannot record " + task.getPath(), failure);
        }
    }

    private List<String> orders(String kind) {
        return orders.getOrDefault(kind, Collections.emptyList());
    }

    @SuppressWarnings("unchecked")
    private static TestExecuter<JvmTestExecutionSpec> executerOf(Test task) throws ReflectiveOperationException {
        Method create = Test.class.getDeclaredMethod("createTestExecuter");
        create.setAccessible(true);
        return (TestExecuter<JvmTestExecutionSpec>) create.invoke(task);
    }

    private static void setExecuter(Test task, TestExecuter<JvmTestExecutionSpec> executer) throws ReflectiveOperationException {
        Method set = Test.class.getDeclaredMethod("setTestExecuter", TestExecuter.class);
        set.setAccessible(true);
        set.invoke(task, executer);
    }
}
