package org.ekstazi.gradle;

import java.io.File;
import java.io.IOException;
import org.ekstazi.hook.Hook;
import org.gradle.api.Action;
import org.gradle.api.Task;
import org.gradle.api.file.Directory;
import org.gradle.api.provider.Provider;
import org.gradle.api.tasks.StopExecutionException;
import org.gradle.api.tasks.testing.Test;

/** The action that puts an {@link Execution} around a task's tests. A failure in here never fails the build. */
final class Install implements Action<Task> {
    final Build build;
    final Provider<Gates> gates;
    final Provider<Directory> buildFolder;

    Install(Build build, Provider<Gates> gates, Provider<Directory> buildFolder) {
        this.build = build;
        this.gates = gates;
        this.buildFolder = buildFolder;
    }

    @Override
    public void execute(Task task) {
        try {
            Execution.install((Test) task, this);
        } catch (Exception | LinkageError failure) {
            if (mustRunNothing(task, failure instanceof UnsupportedOperationException ? failure.getMessage() : failure.toString())) {
                throw new StopExecutionException();
            }
        }
    }

    /** Tells the binary why a task cannot be hooked. In a plan it must run no test all the same. */
    private boolean mustRunNothing(Task task, String reason) {
        try (Binary binary = new Binary(this)) {
            binary.hook.send("task", task.getPath());
            for (Object[] fact : build.facts) {
                binary.hook.send(fact);
            }
            binary.hook.send("unsupported", reason);
            boolean runsNothing = false;
            for (String[] order : binary.hook.ask("select", "go")) {
                runsNothing |= order[0].equals("run-nothing");
                if (order[0].equals("skip-gate")) {
                    gates.get().skipped.add(order[1]);
                }
            }
            binary.hook.ask("finish", "done");
            return runsNothing;
        } catch (IOException failure) {
            warn(task.getPath() + " runs every test and records none", failure);
            return isSelect();
        }
    }

    /** Whether the build runs under `ekstazi select`, for when the binary does not answer. */
    static boolean isSelect() {
        String run = System.getenv("EKSTAZI_RUN");
        return run != null && !run.isEmpty() && new File(run, "no-tests").exists();
    }

    static void warn(String what, Throwable failure) {
        Hook.warn(System.err, "ekstazi: " + what + ": " + failure);
    }
}
