package org.ekstazi.maven;

import java.io.File;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.maven.artifact.Artifact;
import org.apache.maven.plugin.Mojo;
import org.apache.maven.plugin.MojoExecutionException;
import org.apache.maven.plugin.MojoFailureException;
import org.apache.maven.project.MavenProject;
import org.ekstazi.hook.Reflection;

/**
 * Finds out whether an execution has any test, after one shard's classes turned out to have none. It runs the mojo
 * again on all classes, and discards its output and its reports.
 */
final class TestSearch {
    private static final String[] CHANGED = {"testClassesDirectory", "argLine", "failIfNoTests", "failIfNoSpecifiedTests"};
    private static final String[] DRY_RUN = {"junit.platform.execution.dryRun.enabled", "testng.mode.dryrun"};

    private final Surefire surefire;
    private final MojoLog log;
    private final MavenProject project;
    private final Set<Artifact> testDependencies;
    private final Map<String, Object> usersValues = new HashMap<>();
    private final Object usersProperties;

    /** Must be called before any command is applied, to see the user's own settings. */
    TestSearch(Surefire surefire, MojoLog log, MavenProject project) throws ReflectiveOperationException {
        this.surefire = surefire;
        this.log = log;
        this.project = project;
        testDependencies = project.getArtifacts();
        for (String name : CHANGED) {
            usersValues.put(name, Reflection.get(surefire.mojo, name));
        }
        usersProperties = Reflection.get(surefire.mojo, "systemPropertyVariables");
    }

    /** Whether Surefire could fail for having no tests. Older versions do so under any filter. */
    boolean mayRequireTests() throws ReflectiveOperationException {
        return Boolean.TRUE.equals(usersValues.get("failIfNoTests")) || Reflection.get(surefire.mojo, "test") != null;
    }

    /**
     * Tries the framework's dry run first. That finds most tests without executing them, but not those made at run
     * time, such as parameterized tests.
     */
    boolean findsTests() throws ReflectiveOperationException, IOException {
        // Maven gives each mojo its own dependencies, and Failsafe's `verify` has none.
        Set<Artifact> present = project.getArtifacts();
        project.setArtifacts(testDependencies);
        log.muted = true;
        try {
            // In Maven's own JVM, the properties of a dry run would reach the tests of other modules.
            boolean forks = surefire.forks();
            return forks && findsTests(true) || findsTests(false);
        } finally {
            log.muted = false;
            project.setArtifacts(present);
        }
    }

    private boolean findsTests(boolean isDry) throws ReflectiveOperationException, IOException {
        Object mojo = surefire.mojo;
        for (String name : CHANGED) {
            Reflection.set(mojo, name, usersValues.get(name));
        }
        Map<Object, Object> properties = new HashMap<>(usersProperties == null ? new HashMap<>() : (Map<?, ?>) usersProperties);
        for (String name : isDry ? DRY_RUN : new String[0]) {
            properties.put(name, "true");
        }
        Reflection.set(mojo, "systemPropertyVariables", properties);
        Path scratch = Files.createTempDirectory(surefire.testClasses().toPath().getParent(), "ekstazi-");
        try {
            Reflection.set(mojo, "reportsDirectory", scratch.resolve("reports").toFile());
            return surefire.isFailsafe() ? failsafeFindsTests(scratch.resolve("summary.xml")) : surefireFindsTests();
        } catch (MojoExecutionException crash) {
            // Some class crashed, and the shard that has that class fails the build.
            return true;
        } finally {
            try (Stream<Path> files = Files.walk(scratch)) {
                files.sorted(Comparator.reverseOrder()).map(Path::toFile).forEach(File::delete);
            }
        }
    }

    /** With test failures ignored, the mojo fails only if it has no tests. */
    private boolean surefireFindsTests() throws ReflectiveOperationException, MojoExecutionException {
        Reflection.set(surefire.mojo, "testFailureIgnore", true);
        return passes();
    }

    private boolean failsafeFindsTests(Path summary) throws ReflectiveOperationException, MojoExecutionException, IOException {
        Reflection.set(surefire.mojo, "summaryFile", summary.toFile());
        return passes() && Files.exists(summary)
                && !new String(Files.readAllBytes(summary), StandardCharsets.UTF_8).contains("<completed>0<");
    }

    private boolean passes() throws MojoExecutionException {
        try {
            ((Mojo) surefire.mojo).execute();
            return true;
        } catch (MojoFailureException noTests) {
            return false;
        }
    }
}
