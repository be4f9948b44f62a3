package org.ekstazi.plugin;

import java.io.File;
import java.util.HashMap;
import java.util.Map;
import javax.inject.Inject;
import org.apache.maven.execution.MavenSession;
import org.apache.maven.plugin.AbstractMojo;
import org.apache.maven.plugins.annotations.Parameter;
import org.apache.maven.project.MavenProject;
import org.eclipse.aether.RepositorySystem;
import org.ekstazi.loader.Binary;
import org.ekstazi.loader.Loader;

/** The parameters that all goals take. */
abstract class Goal extends AbstractMojo {
    @Parameter(defaultValue = "${session}", readonly = true, required = true)
    MavenSession session;

    @Parameter(defaultValue = "${project}", readonly = true, required = true)
    MavenProject project;

    /** Runs every test, and records none. */
    @Parameter(property = "ekstazi.skipme", defaultValue = "false")
    boolean skipme;

    /** Surefire's own switch, under which there is nothing to select. */
    @Parameter(property = "skipTests", defaultValue = "false")
    boolean skipTests;

    /** Runs every test, and records the passes. */
    @Parameter(property = "ekstazi.forceall", defaultValue = "false")
    boolean forceall;

    /** Changes nothing, because a test that failed always runs again. */
    @Parameter(property = "ekstazi.forcefailing", defaultValue = "false")
    boolean forcefailing;

    /**
     * The folder that holds `.ekstazi`. By default the project's settings name it, and otherwise it is the project's
     * root.
     */
    @Parameter(property = "ekstazi.parentdir")
    File parentdir;

    /** Options for the agent of the Java Ekstazi, which are not read. */
    @Parameter(property = "ekstazi.xargs")
    String xargs;

    @Inject
    private RepositorySystem repositorySystem;

    /** Offers the binary that was released with this plugin. It is resolved only if the build starts it. */
    final void offerBinary() {
        Binary.offer(session, new ResolvedBinary(repositorySystem, session, project));
    }

    /** Returns null where the binary finds the store by itself. */
    final String store() {
        return parentdir == null ? null : new File(parentdir, ".ekstazi").getAbsolutePath();
    }

    /** Stores this module's options in the session, where the extension reads them. */
    final void publishOptions() {
        if (xargs != null && !xargs.isEmpty()) {
            getLog().warn("ekstazi.xargs is not read; move its options to .ekstazirc");
        }
        Map<String, String> options = new HashMap<>();
        options.put("skipme", String.valueOf(skipme));
        options.put("forceall", String.valueOf(forceall));
        if (parentdir != null) {
            options.put("store", store());
        }
        session.getRepositorySession().getData().set(Loader.optionsKey(project), options);
    }
}
