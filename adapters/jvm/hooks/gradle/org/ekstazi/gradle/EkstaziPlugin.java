package org.ekstazi.gradle;

import org.gradle.api.Plugin;
import org.gradle.api.initialization.Settings;
import org.gradle.api.invocation.Gradle;
import org.gradle.api.provider.Provider;
import org.gradle.api.specs.Specs;
import org.gradle.api.tasks.testing.Test;

/**
 * Hooks every test task of a build. Nothing that differs from run to run is known before a task executes, so the
 * configuration cache stays valid. What that cache stores must not be a lambda.
 */
public final class EkstaziPlugin implements Plugin<Settings> {
    /** Gradle makes the instance. */
    public EkstaziPlugin() {}

    @Override
    public void apply(Settings settings) {
        Gradle gradle = settings.getGradle();
        Build build = new Build(settings);
        Provider<Gates> gates = gradle.getSharedServices().registerIfAbsent("ekstazi", Gates.class, spec -> {});
        // Isolated projects forbid `allprojects`.
        gradle.beforeProject(project -> project.getTasks().withType(Test.class).configureEach(task -> {
            // Gradle does not know all that tests read, and a partial result must not stand for a whole one.
            task.getOutputs().upToDateWhen(Specs.satisfyNone());
            task.getOutputs().doNotCacheIf("ekstazi may skip tests", Specs.satisfyAll());
            task.getInputs().property("ekstazi", true);
            task.usesService(gates);
            task.doFirst("ekstazi", new Install(build, gates, project.getLayout().getBuildDirectory()));
        }));
        gradle.getTaskGraph().whenReady(graph -> build.notePlannedTasks(graph.getAllTasks(), gates));
        settings.getExtensions().getExtraProperties().set("ekstaziApplied", true);
    }
}
