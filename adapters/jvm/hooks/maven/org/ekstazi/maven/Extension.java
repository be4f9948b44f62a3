package org.ekstazi.maven;

import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.Map;
import javax.inject.Inject;
import javax.inject.Named;
import javax.inject.Singleton;
import org.apache.maven.eventspy.AbstractEventSpy;
import org.apache.maven.execution.ExecutionEvent;
import org.apache.maven.execution.MojoExecutionEvent;
import org.apache.maven.execution.MojoExecutionListener;
import org.apache.maven.plugin.MojoExecution;
import org.codehaus.plexus.PlexusContainer;

/**
 * Watches a build for executions of tests. It reports facts to the ekstazi binary and obeys its replies. A failure
 * in here is a warning, and never fails the build.
 */
@Named("ekstazi")
@Singleton
public final class Extension extends AbstractEventSpy implements MojoExecutionListener {
    private static final String SUREFIRE = "org.apache.maven.plugins:maven-surefire-plugin:test";
    private static final String FAILSAFE = "org.apache.maven.plugins:maven-failsafe-plugin:integration-test";

    private final String binary = "1".equals(System.getenv("EKSTAZI_SKIP")) ? null : System.getenv("EKSTAZI_BINARY");
    private final Map<MojoExecution, Execution> running = Collections.synchronizedMap(new IdentityHashMap<>());
    private final LaterChecks laterChecks = new LaterChecks();
    private final CoverageGates gates;

    /** Takes the container, because the components that we need depend on every listener in their turn. */
    @Inject
    public Extension(PlexusContainer container) {
        gates = new CoverageGates(container);
    }

    @Override
    public void beforeMojoExecution(MojoExecutionEvent event) {
        if (binary == null || binary.isEmpty()) {
            return;
        }
        String goal = Names.goal(event.getExecution());
        try {
            if (goal.equals(SUREFIRE) || goal.equals(FAILSAFE)) {
                Execution execution = new Execution(event, laterChecks);
                running.put(event.getExecution(), execution);
                execution.begin(binary, gates);
            } else {
                laterChecks.adjust(event);
            }
        } catch (Exception | LinkageError failure) {
            warn("cannot select for " + goal + " in " + Names.module(event.getProject()), failure);
        }
    }

    @Override
    public void afterMojoExecutionSuccess(MojoExecutionEvent event) {
        end(event.getExecution(), null);
    }

    @Override
    public void afterExecutionFailure(MojoExecutionEvent event) {
        end(event.getExecution(), event.getCause());
    }

    /** Maven tells a spy, and no listener, of a mojo that fails in the ordinary way. */
    @Override
    public void onEvent(Object event) {
        if (event instanceof ExecutionEvent && ((ExecutionEvent) event).getType() == ExecutionEvent.Type.MojoFailed) {
            Throwable wrapper = ((ExecutionEvent) event).getException();
            end(((ExecutionEvent) event).getMojoExecution(), wrapper.getCause() == null ? wrapper : wrapper.getCause());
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

    /** Writes past Maven's logger, which hides warnings from a quiet build. */
    private static void warn(String what, Throwable failure) {
        System.err.println("warning: ekstazi " + what + ": " + Members.describe(failure));
    }
}
