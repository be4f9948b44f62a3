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
import org.ekstazi.hook.Hook;

/**
 * Watches a build for executions of tests. It reports facts to the ekstazi binary and obeys its replies. A failure
 * in here is a warning, and only the want of tests that the build demands fails it.
 */
@Named("ekstazi")
@Singleton
public final class Extension implements MojoExecutionListener {
    static final String SUREFIRE = "org.apache.maven.plugins:maven-surefire-plugin:test";
    private static final String FAILSAFE = "org.apache.maven.plugins:maven-failsafe-plugin:integration-test";
    private static final String LISTENER = "ekstazi.listener";
    /** Maven 4 sends `System.err` to its logger. */
    private static final PrintStream CONSOLE = new PrintStream(new FileOutputStream(FileDescriptor.err), true);

    private final Launcher launcher;
    private final boolean isLoaded;
    private final Map<MojoExecution, Execution> running = Collections.synchronizedMap(new IdentityHashMap<>());
    private final LaterChecks laterChecks = new LaterChecks();
    private final CoverageGates gates;
    private boolean hearsFailures;

    /** Takes the container, because the components that we need depend on every listener in their turn. */
    @Inject
    public Extension(PlexusContainer container) {
        this(container, "1".equals(System.getenv("EKSTAZI_SKIP")) ? null : System.getenv("EKSTAZI_BINARY"), false);
    }

    /** A loader calls this by reflection, for one build. */
    public Extension(PlexusContainer container, String binary) {
        this(container, binary, true);
    }

    private Extension(PlexusContainer container, String binary, boolean isLoaded) {
        this.launcher = binary == null || binary.isEmpty() ? null : new Launcher(binary, false);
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
                hearFailures(event.getSession());
                Execution execution = new Execution(event, laterChecks);
                running.put(event.getExecution(), execution);
                execution.begin(launcher, gates);
            } else {
                warnOfOtherRunner(event.getExecution());
                laterChecks.adjust(event);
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

    /** Other plugins, such as ScalaTest's and Tycho's, go their own way. */
    private static void warnOfOtherRunner(MojoExecution execution) {
        if (execution.getGoal().matches("(integration-|plugin-)?test|launch") && System.getenv("EKSTAZI_RUN") != null
                && execution.getArtifactId().matches(".*(test|junit|surefire).*")) {
            Hook.warn(CONSOLE, execution.getArtifactId() + " is not supported, so it runs every test; ekstazi selects for Surefire and Failsafe");
        }
    }

    /** A build has one listener of ekstazi, however many ways lead into it. */
    private boolean claim(MavenSession session) {
        SessionData data = session.getRepositorySession().getData();
        return data.set(LISTENER, null, this) || data.get(LISTENER) == this;
    }

    private synchronized void hearFailures(MavenSession session) {
        if (!hearsFailures) {
            Failures.report(session.getRequest(), this::end);
            hearsFailures = true;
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
        Hook.warn(CONSOLE, "ekstazi " + what + ": " + Members.describe(failure));
    }
}
