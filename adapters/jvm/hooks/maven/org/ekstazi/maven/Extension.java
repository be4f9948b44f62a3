package org.ekstazi.maven;

import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.PrintStream;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.Map;
import javax.inject.Inject;
import javax.inject.Named;
import javax.inject.Singleton;
import org.apache.maven.execution.MavenSession;
import org.apache.maven.execution.MojoExecutionEvent;
import org.apache.maven.execution.MojoExecutionListener;
import org.apache.maven.plugin.MojoExecution;
import org.apache.maven.plugin.MojoExecutionException;
import org.codehaus.plexus.PlexusContainer;
import org.eclipse.aether.SessionData;
import org.ekstazi.hook.Connection;
import org.ekstazi.hook.Reflection;

/**
 * Watches a build for executions of tests. For each it sends a request to the ekstazi binary, and applies the commands
 * that come back. An error in here is only a warning. It fails a build only if the build requires a test and no shard
 * has one.
 */
@Named("ekstazi")
@Singleton
public final class Extension implements MojoExecutionListener {
    static final String SUREFIRE = "org.apache.maven.plugins:maven-surefire-plugin:test";
    private static final String FAILSAFE = "org.apache.maven.plugins:maven-failsafe-plugin:integration-test";
    private static final String LISTENER = "ekstazi.listener";
    /** Maven 4 sends `System.err` to its logger. */
    private static final PrintStream CONSOLE = new PrintStream(new FileOutputStream(FileDescriptor.err), true);

    private final HookLauncher launcher;
    private final boolean isLoaded;
    private final Map<MojoExecution, Execution> running = Collections.synchronizedMap(new IdentityHashMap<>());
    private final ResultChecks resultChecks = new ResultChecks();
    private final CoverageGates gates;
    private boolean listensForFailures;

    /**
     * Takes the container and looks components up later, because the components that we need themselves depend on every
     * listener.
     */
    @Inject
    public Extension(PlexusContainer container) {
        this(container, "1".equals(System.getenv("EKSTAZI_SKIP")) ? null : System.getenv("EKSTAZI_BINARY"), false);
    }

    /** A loader calls this by reflection, for one build. */
    public Extension(PlexusContainer container, String binary) {
        this(container, binary, true);
    }

    private Extension(PlexusContainer container, String binary, boolean isLoaded) {
        this.launcher = binary == null || binary.isEmpty() ? null : new HookLauncher(binary, false);
        this.isLoaded = isLoaded;
        gates = new CoverageGates(container);
    }

    @Override
    public void beforeMojoExecution(MojoExecutionEvent event) {
        if (launcher == null || !isLoaded && !claim(event.getSession())) {
            return;
        }
        String goal = Names.goal(event.getExecution());
        try {
            if (goal.equals(SUREFIRE) || goal.equals(FAILSAFE)) {
                listenForFailures(event.getSession());
                Execution execution = new Execution(event, resultChecks);
                running.put(event.getExecution(), execution);
                execution.begin(launcher, gates);
            } else {
                warnOfOtherRunner(event.getExecution());
                resultChecks.adjust(event);
            }
        } catch (Exception | LinkageError failure) {
            warn("cannot select for " + goal + " in " + Names.module(event.getProject()), failure);
        }
    }

    @Override
    public void afterMojoExecutionSuccess(MojoExecutionEvent event) throws MojoExecutionException {
        Execution execution = running.get(event.getExecution());
        end(event.getExecution(), null);
        if (execution != null && lacksTests(execution)) {
            throw new MojoExecutionException("No tests were executed, and no other shard has any! "
                    + "(Set -DfailIfNoTests=false to ignore this error.)");
        }
    }

    @Override
    public void afterExecutionFailure(MojoExecutionEvent event) {
        end(event.getExecution(), event.getCause());
    }

    private static boolean lacksTests(Execution execution) {
        try {
            return execution.lacksTests();
        } catch (Exception | LinkageError failure) {
            warn("cannot tell whether another shard has a test", failure);
            return true;
        }
    }

    /** Other plugins that run tests, such as ScalaTest's and Tycho's, are not supported. */
    private static void warnOfOtherRunner(MojoExecution execution) {
        if (execution.getGoal().matches("(integration-|plugin-)?test|launch") && System.getenv("EKSTAZI_RUN") != null
                && execution.getArtifactId().matches(".*(test|junit|surefire).*")) {
            Connection.warn(CONSOLE, execution.getArtifactId() + " is not supported, so it runs every test; ekstazi selects for Surefire and Failsafe");
        }
    }

    /**
     * Makes this the build's only listener of ekstazi, which `run`, `init` and the plugin may each load. Returns false
     * if another came first.
     */
    private boolean claim(MavenSession session) {
        SessionData data = session.getRepositorySession().getData();
        return data.set(LISTENER, null, this) || data.get(LISTENER) == this;
    }

    private synchronized void listenForFailures(MavenSession session) {
        if (!listensForFailures) {
            MojoFailureListener.report(session.getRequest(), this::end);
            listensForFailures = true;
        }
    }

    private void end(MojoExecution mojoExecution, Throwable thrown) {
        Execution execution = running.remove(mojoExecution);
        if (execution == null) {
            return;
        }
        try {
            execution.end(thrown);
        } catch (Exception | LinkageError failure) {
            warn("cannot record " + Names.goal(mojoExecution), failure);
        }
    }

    static void warn(String what, Throwable failure) {
        Connection.warn(CONSOLE, "ekstazi " + what + ": " + Reflection.describe(failure));
    }
}
