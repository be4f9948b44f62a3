package org.ekstazi.loader;

import java.util.function.Predicate;
import javax.inject.Inject;
import javax.inject.Named;
import javax.inject.Singleton;
import org.apache.maven.execution.MavenSession;
import org.apache.maven.execution.MojoExecutionEvent;
import org.apache.maven.execution.MojoExecutionListener;
import org.apache.maven.plugin.MojoExecutionException;
import org.apache.maven.project.MavenProject;
import org.codehaus.plexus.PlexusContainer;
import org.eclipse.aether.SessionData;

/**
 * Passes a build's events on to the extension of the installed ekstazi. A project or a repository keeps this class
 * across upgrades, so it knows nothing of selection, and the names that it shares with the extension never change.
 */
@Named("ekstazi-loader")
@Singleton
public final class Loader implements MojoExecutionListener {
    private static final String LISTENER = "ekstazi.listener";
    private static final String EXTENSION = "ekstazi.extension";

    private final PlexusContainer container;
    private final Predicate<MojoExecutionEvent> wanted;

    /** Selects in every module. */
    @Inject
    public Loader(PlexusContainer container) {
        this(container, event -> true);
    }

    /** Selects only in the executions of tests that the predicate accepts. */
    public Loader(PlexusContainer container, Predicate<MojoExecutionEvent> wanted) {
        this.container = container;
        this.wanted = wanted;
    }

    /** The key under which the session's data holds a module's options, as a map of strings. */
    public static String optionsKey(MavenProject project) {
        return "ekstazi.options:" + project.getGroupId() + ":" + project.getArtifactId();
    }

    /** Becomes the one listener of ekstazi in this build. Returns false if there already is one. */
    public boolean claim(MavenSession session) {
        return session.getRepositorySession().getData().set(LISTENER, null, this);
    }

    @Override
    public void beforeMojoExecution(MojoExecutionEvent event) throws MojoExecutionException {
        SessionData data = event.getSession().getRepositorySession().getData();
        if (!claim(event.getSession()) && data.get(LISTENER) != this) {
            return;
        }
        String plugin = event.getExecution().getArtifactId();
        if (plugin.equals("maven-surefire-plugin") || plugin.equals("maven-failsafe-plugin")) {
            if (!wanted.test(event)) {
                return;
            }
            load(event.getSession(), data);
        }
        MojoExecutionListener extension = extension(event);
        if (extension != null) {
            extension.beforeMojoExecution(event);
        }
    }

    @Override
    public void afterMojoExecutionSuccess(MojoExecutionEvent event) throws MojoExecutionException {
        MojoExecutionListener extension = extension(event);
        if (extension != null) {
            extension.afterMojoExecutionSuccess(event);
        }
    }

    @Override
    public void afterExecutionFailure(MojoExecutionEvent event) {
        MojoExecutionListener extension = extension(event);
        if (extension != null) {
            extension.afterExecutionFailure(event);
        }
    }

    /** Loads the extension. It tries only once in a build. */
    private synchronized void load(MavenSession session, SessionData data) {
        if (data.get(EXTENSION) == null) {
            Object extension = Binary.create("org.ekstazi.maven.Extension", container, session, "every test runs");
            data.set(EXTENSION, extension == null ? Boolean.FALSE : extension);
        }
    }

    private MojoExecutionListener extension(MojoExecutionEvent event) {
        SessionData data = event.getSession().getRepositorySession().getData();
        Object extension = data.get(LISTENER) == this ? data.get(EXTENSION) : null;
        return extension instanceof MojoExecutionListener ? (MojoExecutionListener) extension : null;
    }
}
