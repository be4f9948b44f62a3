package org.ekstazi.plugin;

import javax.inject.Inject;
import org.apache.maven.execution.MojoExecutionEvent;
import org.apache.maven.execution.MojoExecutionListener;
import org.apache.maven.plugin.MojoExecution;
import org.apache.maven.plugin.MojoExecutionException;
import org.apache.maven.plugins.annotations.LifecyclePhase;
import org.apache.maven.plugins.annotations.Mojo;
import org.apache.maven.plugins.annotations.Parameter;
import org.codehaus.plexus.PlexusContainer;
import org.ekstazi.loader.Loader;

/** Makes this module's executions of Surefire and Failsafe run only the affected tests. */
@Mojo(name = "select", defaultPhase = LifecyclePhase.PROCESS_TEST_CLASSES, threadSafe = true)
public final class SelectGoal extends Goal {
    private final PlexusContainer container;

    @Parameter(defaultValue = "${mojoExecution}", readonly = true, required = true)
    private MojoExecution execution;

    /** Maven calls this. */
    @Inject
    public SelectGoal(PlexusContainer container) {
        this.container = container;
    }

    @Override
    public void execute() throws MojoExecutionException {
        if (execution.getPlugin().getExecutions().stream().anyMatch(other -> other.getGoals().contains("restore"))) {
            ExcludesFile.provide(project);
        }
        publishOptions();
        if (skipme || skipTests) {
            return;
        }
        offerBinary();
        // In a parallel build, no other module may start its tests after the claim but before the listener is added.
        synchronized (session.getRequest()) {
            Loader loader = new Loader(container, SelectGoal::hasRunFor);
            if (loader.claim(session)) {
                container.addComponent(loader, MojoExecutionListener.class, "ekstazi-plugin");
            }
        }
    }

    private static boolean hasRunFor(MojoExecutionEvent event) {
        return event.getSession().getRepositorySession().getData().get(Loader.optionsKey(event.getProject())) != null;
    }
}
