package org.ekstazi.plugin;

import java.util.Arrays;
import java.util.List;
import org.apache.maven.plugin.MojoExecutionException;
import org.apache.maven.plugins.annotations.LifecyclePhase;
import org.apache.maven.plugins.annotations.Mojo;
import org.ekstazi.loader.Binary;

/** Removes the records, so that every test runs the next time. */
@Mojo(name = "clean", defaultPhase = LifecyclePhase.CLEAN, threadSafe = true)
public final class CleanGoal extends Goal {
    /** Maven calls this. */
    public CleanGoal() {}

    @Override
    public void execute() throws MojoExecutionException {
        // Modules share a store, and a later one must not remove what an earlier one has just recorded.
        synchronized (session.getRequest()) {
            if (session.getRepositorySession().getData().set("ekstazi.cleaned:" + store(), null, Boolean.TRUE)) {
                clean();
            }
        }
    }

    private void clean() throws MojoExecutionException {
        List<String> arguments = store() == null ? Arrays.asList("clean") : Arrays.asList("--store", store(), "clean");
        offerBinary();
        Process process = Binary.start(session, arguments, "no records are removed");
        try {
            if (process != null && process.waitFor() != 0) {
                throw new MojoExecutionException("`ekstazi clean` failed, for the reason above");
            }
        } catch (InterruptedException interruption) {
            Thread.currentThread().interrupt();
            throw new MojoExecutionException("`ekstazi clean` was interrupted", interruption);
        }
    }
}
