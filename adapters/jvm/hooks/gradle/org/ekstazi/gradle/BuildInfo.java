package org.ekstazi.gradle;

import java.io.File;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
import org.ekstazi.hook.Connection;
import org.gradle.api.Task;
import org.gradle.api.initialization.Settings;
import org.gradle.api.provider.Provider;
import org.gradle.testing.jacoco.tasks.JacocoCoverageVerification;

/** What is known of the whole build at configuration time, as lines for each task's request. */
final class BuildInfo {
    /** The names that Gradle and the common plugins give to tasks that publish a build's artifacts. */
    private static final Pattern PUBLISHING = Pattern.compile(
            "(publish|release|deploy|upload|closeAndRelease|jreleaser(Full)?Release|jreleaserDeploy|artifactoryPublish)([A-Z].*)?");
    private static final Pattern KOVER_GATE = Pattern.compile("kover(Merged)?Verify.*");

    final String binary;
    final File root;
    private final List<String[]> lines = new ArrayList<>();

    BuildInfo(Settings settings) {
        binary = String.valueOf(settings.getExtensions().getExtraProperties().get("ekstaziBinary"));
        root = settings.getSettingsDir();
        lines.add(new String[] {"gradle", settings.getGradle().getGradleVersion(), String.valueOf(settings.getGradle().getGradleHomeDir())});
        lines.add(new String[] {"user-home", settings.getGradle().getGradleUserHomeDir().getPath()});
        lines.add(new String[] {"root", root.getPath()});
    }

    /** Starts the request for one task. */
    void send(Connection connection, Task task) throws IOException {
        connection.send("task", task.getPath());
        for (Object[] line : lines) {
            connection.send(line);
        }
    }

    void noteScheduledTasks(List<Task> tasks, Provider<CoverageGates> gates) {
        try {
            for (Task task : tasks) {
                if (task instanceof JacocoCoverageVerification) {
                    JacocoCoverageVerification gate = (JacocoCoverageVerification) task;
                    boolean halts = gate.getViolationRules().isFailOnViolation() && !gate.getViolationRules().getRules().isEmpty();
                    noteGate(task, "jacoco", halts, aggregates(gate), gates);
                } else if (KOVER_GATE.matcher(task.getName()).matches()) {
                    noteGate(task, "kover", true, true, gates);
                } else if (task.getEnabled() && PUBLISHING.matcher(task.getName()).matches()) {
                    lines.add(new String[] {"publishing", task.getPath()});
                }
            }
        } catch (RuntimeException | LinkageError failure) {
            lines.add(new String[] {"unreadable", failure.toString()});
        }
    }

    private void noteGate(Task task, String tool, boolean halts, boolean aggregates, Provider<CoverageGates> gates) {
        lines.add(new String[] {"gate", task.getPath(), String.valueOf(halts && task.getEnabled()), String.valueOf(aggregates), tool});
        task.usesService(gates);
        task.onlyIf("ekstazi skipped no test whose coverage this task checks", new CoverageGates.NotSkipped(gates));
    }

    /** Whether a coverage gate may read coverage data from outside its own project. */
    private static boolean aggregates(JacocoCoverageVerification gate) {
        try {
            File own = gate.getProject().getLayout().getBuildDirectory().get().getAsFile();
            Set<File> data = gate.getExecutionData().getFiles();
            // A file tree lists only the files of an earlier build, so an empty one tells nothing.
            return data.isEmpty() || data.stream().anyMatch(file -> !file.toPath().startsWith(own.toPath()))
                    || !gate.getProject().getChildProjects().isEmpty();
        } catch (RuntimeException notKnownYet) {
            return true;
        }
    }
}
