package org.ekstazi.gradle;

import java.io.File;
import java.io.IOException;
import org.ekstazi.hook.Connection;
import org.gradle.api.Action;
import org.gradle.api.Task;
import org.gradle.api.file.Directory;
import org.gradle.api.provider.Provider;
import org.gradle.api.tasks.StopExecutionException;
import org.gradle.api.tasks.testing.Test;

/** The action that puts an {@link Execution} around a task's tests. A failure in here never fails the build. */
final class InstallAction implements Action<Task> {
    final BuildInfo build;
    final Provider<CoverageGates> gates;
    final Provider<Directory> buildFolder;

    InstallAction(BuildInfo build, Provider<CoverageGates> gates, Provider<Directory> buildFolder) {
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

    /**
     * Tells the binary why a task cannot be hooked. Returns true in a dry run, in which the task must still run no
     * test.
     */
    private boolean mustRunNothing(Task task, String reason) {
        try (HookProcess process = new HookProcess(this)) {
            build.send(process.connection, task);
            process.connection.send("unsupported", reason);
            boolean runsNothing = false;
            for (String[] command : process.connection.ask("select", "go")) {
                runsNothing |= command[0].equals("run-nothing");
                if (command[0].equals("skip-gate")) {
                    gates.get().skipped.add(command[1]);
                }
            }
            process.connection.ask("finish", "done");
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
        Connection.warn(System.err, "ekstazi: " + what + ": " + failure);
    }
}
