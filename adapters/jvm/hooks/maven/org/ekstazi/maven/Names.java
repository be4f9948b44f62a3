package org.ekstazi.maven;

import org.apache.maven.plugin.MojoExecution;
import org.apache.maven.project.MavenProject;

/** Names that hold no version. */
final class Names {
    private Names() {}

    static String module(MavenProject project) {
        return project.getGroupId() + ":" + project.getArtifactId();
    }

    static String goal(MojoExecution execution) {
        return execution.getGroupId() + ":" + execution.getArtifactId() + ":" + execution.getGoal();
    }
}
