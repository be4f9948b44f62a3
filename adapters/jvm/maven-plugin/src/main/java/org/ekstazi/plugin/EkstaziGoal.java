package org.ekstazi.plugin;

import org.apache.maven.plugins.annotations.Execute;
import org.apache.maven.plugins.annotations.LifecyclePhase;
import org.apache.maven.plugins.annotations.Mojo;

/** Builds up to the test phase with `select` in it, also where the POM binds no goal. */
@Mojo(name = "ekstazi", defaultPhase = LifecyclePhase.TEST, threadSafe = true)
@Execute(phase = LifecyclePhase.TEST, lifecycle = "ekstazi")
public final class EkstaziGoal extends Goal {
    /** Maven calls this. */
    public EkstaziGoal() {}

    @Override
    public void execute() {
        getLog().debug("The tests have run in the forked lifecycle.");
    }
}
