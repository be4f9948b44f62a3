package org.ekstazi.plugin;

import org.apache.maven.plugin.MojoExecutionException;
import org.apache.maven.plugins.annotations.LifecyclePhase;
import org.apache.maven.plugins.annotations.Mojo;

/** Removes the empty excludesFile that `select` made for Surefire. */
@Mojo(name = "restore", defaultPhase = LifecyclePhase.TEST, threadSafe = true)
public final class RestoreGoal extends Goal {
    /** Maven calls this. */
    public RestoreGoal() {}

    @Override
    public void execute() throws MojoExecutionException {
        ExcludesFile.restore(project);
    }
}
