package org.ekstazi.maven;

import java.io.File;
import java.io.IOException;
import java.util.Collections;
import java.util.Map;
import org.apache.maven.execution.MojoExecutionEvent;

/** Starts `ekstazi hook`, which under a plain command finds the project from the folder that it starts in. */
final class Launcher {
    private final String binary;
    private final boolean onlyPlans;

    Launcher(String binary, boolean onlyPlans) {
        this.binary = binary;
        this.onlyPlans = onlyPlans;
    }

    /** What the plugin's goal has left for this module. */
    static Map<?, ?> options(MojoExecutionEvent event) {
        String key = "ekstazi.options:" + Names.module(event.getProject());
        Object options = event.getSession().getRepositorySession().getData().get(key);
        return options == null ? Collections.emptyMap() : (Map<?, ?>) options;
    }

    Process start(MojoExecutionEvent event) throws IOException {
        ProcessBuilder builder = new ProcessBuilder(binary).redirectError(ProcessBuilder.Redirect.INHERIT);
        Object store = options(event).get("store");
        if (store != null) {
            Collections.addAll(builder.command(), "--store", store.toString());
        }
        builder.command().add("hook");
        builder.environment().put("EKSTAZI_BUILD", String.valueOf(event.getSession().getStartTime().getTime()));
        if (onlyPlans) {
            builder.command().add("--plan");
            builder.environment().remove("EKSTAZI_RUN");
        }
        if (!builder.environment().containsKey("EKSTAZI_RUN")) {
            builder.directory(new File(event.getSession().getExecutionRootDirectory()));
        }
        return builder.start();
    }
}
