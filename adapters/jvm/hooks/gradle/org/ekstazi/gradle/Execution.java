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
import org.ekstazi.hook.Reflection;
import org.gradle.api.file.FileTreeElement;
import org.gradle.api.internal.tasks.testing.JvmTestExecutionSpec;
import org.gradle.api.internal.tasks.testing.TestExecuter;
import org.gradle.api.internal.tasks.testing.TestResultProcessor;
import org.gradle.api.specs.Spec;
import org.gradle.api.tasks.StopExecutionException;
import org.gradle.api.tasks.testing.Test;
import org.gradle.process.JavaForkOptions;

/**
 * One execution of a task's tests: it sends the request, applies the commands and sends the results. It replaces the
 * task's executer, as the test-retry plugin does, because only there are the JVM's options final and failures visible.
 */
final class Execution implements TestExecuter<JvmTestExecutionSpec> {
    private final Test task;
    private final InstallAction install;
    private final TestExecuter<JvmTestExecutionSpec> executer;
    private final TestResults results = new TestResults();
    private final Map<String, List<String>> commands = new HashMap<>();
    private final SkippedCases skippedCases = new SkippedCases();
    private final Set<String> hidden = new HashSet<>();

    private boolean begun;
    private boolean answered;
    private boolean hidesTests;
    private HookProcess process;
    private TestSearch search;
    private List<String> usersOptions;

    private Execution(Test task, InstallAction install, TestExecuter<JvmTestExecutionSpec> executer) {
        this.task = task;
        this.install = install;
        this.executer = executer;
    }

    static void install(Test task, InstallAction install) throws ReflectiveOperationException {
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
            // This is the only way to keep `ekstazi select` from running tests that could not be hidden.
            if (!hidesTests && (commands.containsKey("run-nothing") || InstallAction.isSelect())) {
                throw new StopExecutionException();
            }
            executer.execute(spec, hidesTests ? skippedCases.before(processor, results) : processor);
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

    /** Lets Gradle fail the task for having no tests, if the other shards have none either. */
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
            skippedCases.goesToPlugin = outermost != this;
            process = new HookProcess(install);
            Request request = new Request(process.connection, task, spec);
            request.send(install, outermost == this ? Arrays.asList(executer) : Arrays.asList(executer, outermost));
            for (String[] command : process.connection.ask("select", "go")) {
                if (command[0].equals("skipped-case")) {
                    skippedCases.add(command[1], command[2], command[3]);
                } else {
                    commands.computeIfAbsent(command[0], kind -> new ArrayList<>()).add(command[command.length - 1]);
                }
            }
            answered = true;
            applyCommands(spec);
        } catch (Exception | LinkageError failure) {
            InstallAction.warn("cannot select for " + task.getPath(), failure);
            results.note("not-recorded", failure.toString());
        }
    }

    private void applyCommands(JvmTestExecutionSpec spec) throws ReflectiveOperationException {
        search = commands.containsKey("look-for-tests") ? new TestSearch(task) : null;
        JavaForkOptions fork = spec.getJavaForkOptions();
        usersOptions = fork.getJvmArgs() == null ? new ArrayList<>() : new ArrayList<>(fork.getJvmArgs());
        List<String> arguments = new ArrayList<>(commands("argument"));
        if (!arguments.isEmpty()) {
            arguments.addAll(usersOptions);
            fork.setJvmArgs(arguments);
        }
        boolean skips = commands.containsKey("skip") || commands.containsKey("skip-methods") || commands.containsKey("skip-definitions");
        if (!skips || hide(new HashSet<>(commands("skip")), spec)) {
            install.gates.get().skipped.addAll(commands("skip-gate"));
        }
        try {
            if (commands.containsKey("next")) {
                OrderedScan.install(spec, commands("next"));
            }
        } catch (ReflectiveOperationException | RuntimeException | LinkageError failure) {
            results.note("not-ordered", failure.toString());
        }
    }

    private boolean hide(Set<String> skipped, JvmTestExecutionSpec spec) {
        try {
            Set<String> expected = Request.scan(spec);
            expected.removeAll(skipped);
            task.exclude((Spec<FileTreeElement>) file -> hidden.contains(Request.className(file)));
            hidden.addAll(skipped);
            if (!Request.scan(spec).equals(expected)) {
                throw new IllegalStateException("the task's scan does not find the selected classes");
            }
            if (commands.containsKey("skip-definitions") && !Request.definitions(spec).isEmpty()) {
                Reflection.replace(spec, "candidateTestDefinitionDirs", Collections.emptySet());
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
        try (HookProcess closing = process) {
            process = null;
            if (hidesTests) {
                // Gradle objects to a run without tests unless it has a filter. The tests are over, so this filter
                // excludes nothing.
                task.getFilter().excludeTestsMatching("skipped by ekstazi");
            }
            if (closing != null && answered) {
                results.send(closing.connection);
                closing.connection.ask("finish", "done");
            }
        } catch (IOException | RuntimeException | LinkageError failure) {
            InstallAction.warn("cannot record " + task.getPath(), failure);
        }
    }

    private List<String> commands(String kind) {
        return commands.getOrDefault(kind, Collections.emptyList());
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
