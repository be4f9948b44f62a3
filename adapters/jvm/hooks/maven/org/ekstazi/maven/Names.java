package org.ekstazi.maven;

import java.util.Arrays;
import java.util.List;
import org.apache.maven.execution.MavenSession;
import org.apache.maven.plugin.MojoExecution;
import org.apache.maven.project.MavenProject;

/** The names of modules and goals, without their versions. */
final class Names {
    private Names() {}

    static String module(MavenProject project) {
        return project.getGroupId() + ":" + project.getArtifactId();
    }

    static String goal(MojoExecution execution) {
        return execution.getGroupId() + ":" + execution.getArtifactId() + ":" + execution.getGoal();
    }

    /** The goals and phases of the command, or else those that the POM gives. */
    static List<String> tasks(MavenSession build) {
        String usual = build.getTopLevelProject().getDefaultGoal();
        boolean given = !build.getGoals().isEmpty() || usual == null;
        return given ? build.getGoals() : Arrays.asList(usual.trim().split("\\s+"));
    }
}
