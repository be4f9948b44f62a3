package org.ekstazi.maven;

import java.io.File;
import java.io.IOException;
import java.util.Collections;
import java.util.Map;
import org.apache.maven.execution.MojoExecutionEvent;

/** Starts `ekstazi hook`. Under a plain command that process finds the project from its working folder. */
final class HookLauncher {
    private final String binary;
    private final boolean isDryRun;

    HookLauncher(String binary, boolean isDryRun) {
        this.binary = binary;
        this.isDryRun = isDryRun;
    }

    /** The options that ekstazi's Maven plugin has stored for this module. */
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
        if (isDryRun) {
            builder.command().add("--plan");
            builder.environment().remove("EKSTAZI_RUN");
        }
        if (!builder.environment().containsKey("EKSTAZI_RUN")) {
            builder.directory(new File(event.getSession().getExecutionRootDirectory()));
        }
        return builder.start();
    }
}
