package org.ekstazi.gradle;

import java.io.File;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
import org.gradle.api.Task;
import org.gradle.api.initialization.Settings;
import org.gradle.api.provider.Provider;
import org.gradle.testing.jacoco.tasks.JacocoCoverageVerification;

/** What is known of the whole build while it is configured. */
final class Build {
    /** The names that Gradle and the common plugins give the tasks which hand out a build's results. */
    private static final Pattern PUBLISHING = Pattern.compile(
            "(publish|release|deploy|upload|closeAndRelease|jreleaser(Full)?Release|jreleaserDeploy|artifactoryPublish)([A-Z].*)?");
    private static final Pattern KOVER_GATE = Pattern.compile("kover(Merged)?Verify.*");

    final String binary;
    final File root;
    final List<String[]> facts = new ArrayList<>();

    Build(Settings settings) {
        binary = String.valueOf(settings.getExtensions().getExtraProperties().get("ekstaziBinary"));
        root = settings.getSettingsDir();
        facts.add(new String[] {"gradle", settings.getGradle().getGradleVersion(), String.valueOf(settings.getGradle().getGradleHomeDir())});
        facts.add(new String[] {"user-home", settings.getGradle().getGradleUserHomeDir().getPath()});
        facts.add(new String[] {"root", root.getPath()});
    }

    void notePlannedTasks(List<Task> tasks, Provider<Gates> gates) {
        try {
            for (Task task : tasks) {
                if (task instanceof JacocoCoverageVerification) {
                    JacocoCoverageVerification gate = (JacocoCoverageVerification) task;
                    boolean halts = gate.getViolationRules().isFailOnViolation() && !gate.getViolationRules().getRules().isEmpty();
                    noteGate(task, halts, aggregates(gate), gates);
                } else if (KOVER_GATE.matcher(task.getName()).matches()) {
                    noteGate(task, true, true, gates);
                } else if (task.getEnabled() && PUBLISHING.matcher(task.getName()).matches()) {
                    facts.add(new String[] {"publishing", task.getPath()});
                }
            }
        } catch (RuntimeException | LinkageError failure) {
            facts.add(new String[] {"unreadable", failure.toString()});
        }
    }

    private void noteGate(Task task, boolean halts, boolean aggregates, Provider<Gates> gates) {
        facts.add(new String[] {"gate", task.getPath(), String.valueOf(halts && task.getEnabled()), String.valueOf(aggregates)});
        task.usesService(gates);
        task.onlyIf("ekstazi skipped no test that it counts on", new Gates.NotSkipped(gates));
    }

    /** Whether a gate may read coverage from outside its own project. */
    private static boolean aggregates(JacocoCoverageVerification gate) {
        try {
            File own = gate.getProject().getLayout().getBuildDirectory().get().getAsFile();
            Set<File> data = gate.getExecutionData().getFiles();
            // A tree of files shows only what an earlier build has left.
            return data.isEmpty() || data.stream().anyMatch(file -> !file.toPath().startsWith(own.toPath()))
                    || !gate.getProject().getChildProjects().isEmpty();
        } catch (RuntimeException notKnownYet) {
            return true;
        }
    }
}
