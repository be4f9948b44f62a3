package org.ekstazi.gradle;

import org.gradle.api.Action;
import org.gradle.api.Task;
import org.gradle.api.file.Directory;
import org.gradle.api.provider.Provider;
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
            warn(task.getPath() + " runs every test and records none", failure);
        }
    }

    /** Gradle shows standard error in a quiet build too. */
    static void warn(String what, Throwable failure) {
        System.err.println("warning: ekstazi: " + what + ": " + failure);
    }
}
