package org.ekstazi.gradle;

import org.gradle.api.Plugin;
import org.gradle.api.initialization.Settings;
import org.gradle.api.invocation.Gradle;
import org.gradle.api.provider.Provider;
import org.gradle.api.specs.Specs;
import org.gradle.api.tasks.testing.Test;

/**
 * Hooks every test task of a build. Nothing that differs from run to run is computed before a task executes, so the
 * configuration cache stays valid. Objects that the cache stores must not be lambdas.
 */
public final class EkstaziPlugin implements Plugin<Settings> {
    /** Gradle makes the instance. */
    public EkstaziPlugin() {}

    @Override
    public void apply(Settings settings) {
        Gradle gradle = settings.getGradle();
        BuildInfo build = new BuildInfo(settings);
        Provider<CoverageGates> gates = gradle.getSharedServices().registerIfAbsent("ekstazi", CoverageGates.class, spec -> {});
        // Isolated projects forbid `allprojects`.
        gradle.beforeProject(project -> project.getTasks().withType(Test.class).configureEach(task -> {
            // Gradle does not know all that tests read, and must not reuse a partial result as a complete one.
            task.getOutputs().upToDateWhen(Specs.satisfyNone());
            task.getOutputs().doNotCacheIf("ekstazi may skip tests", Specs.satisfyAll());
            task.getInputs().property("ekstazi", true);
            task.usesService(gates);
            task.doFirst("ekstazi", new InstallAction(build, gates, project.getLayout().getBuildDirectory()));
        }));
        gradle.getTaskGraph().whenReady(graph -> build.noteScheduledTasks(graph.getAllTasks(), gates));
        settings.getExtensions().getExtraProperties().set("ekstaziApplied", true);
    }
}
