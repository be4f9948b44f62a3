package org.ekstazi.maven;

import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.function.Function;
import org.apache.maven.artifact.Artifact;
import org.apache.maven.artifact.resolver.filter.CumulativeScopeArtifactFilter;
import org.apache.maven.execution.MavenSession;
import org.apache.maven.execution.MojoExecutionEvent;
import org.apache.maven.lifecycle.LifecycleExecutor;
import org.apache.maven.plugin.BuildPluginManager;
import org.apache.maven.plugin.MavenPluginManager;
import org.apache.maven.plugin.Mojo;
import org.apache.maven.plugin.MojoExecution;
import org.apache.maven.project.MavenProject;
import org.codehaus.plexus.PlexusContainer;

/** Names the classes that the current module's test phase would skip. It configures Surefire, and never runs it. */
public final class Prediction implements Function<MavenSession, List<String>> {
    private final PlexusContainer container;
    private final HookLauncher launcher;

    /** The plugin calls this by reflection. */
    public Prediction(PlexusContainer container, String binary) {
        this.container = container;
        this.launcher = new HookLauncher(binary, true);
    }

    @Override
    public List<String> apply(MavenSession session) {
        MavenProject project = session.getCurrentProject();
        // The goal has compiled a copy of the project, which alone has its dependencies and properties.
        MavenProject compiled = project.getExecutionProject();
        compiled.setArtifactFilter(new CumulativeScopeArtifactFilter(Collections.singleton(Artifact.SCOPE_TEST)));
        session.setCurrentProject(compiled);
        List<String> classes = new ArrayList<>();
        try {
            LifecycleExecutor lifecycle = container.lookup(LifecycleExecutor.class);
            for (MojoExecution tests : lifecycle.calculateExecutionPlan(session, "test").getMojoExecutions()) {
                if (Names.goal(tests).equals(Extension.SUREFIRE)) {
                    classes.addAll(unaffected(session, tests));
                }
            }
        } catch (Exception | LinkageError failure) {
            Extension.warn("cannot predict for " + Names.module(project), failure);
        } finally {
            session.setCurrentProject(project);
        }
        return classes;
    }

    private List<String> unaffected(MavenSession session, MojoExecution tests) throws Exception {
        ClassLoader realm = container.lookup(BuildPluginManager.class)
                .getPluginRealm(session, tests.getMojoDescriptor().getPluginDescriptor());
        MavenPluginManager plugins = container.lookup(MavenPluginManager.class);
        Mojo mojo = plugins.getConfiguredMojo(Mojo.class, session, tests);
        ClassLoader own = Thread.currentThread().getContextClassLoader();
        Thread.currentThread().setContextClassLoader(realm);
        try {
            return ask(new MojoExecutionEvent(session, session.getCurrentProject(), tests, mojo));
        } finally {
            Thread.currentThread().setContextClassLoader(own);
            plugins.releaseMojo(mojo, tests);
        }
    }

    private List<String> ask(MojoExecutionEvent event) throws IOException, ReflectiveOperationException {
        Execution execution = new Execution(event, new ResultChecks());
        try {
            execution.begin(launcher, new CoverageGates(container));
        } finally {
            execution.end(null);
        }
        return execution.commands("unaffected");
    }
}
