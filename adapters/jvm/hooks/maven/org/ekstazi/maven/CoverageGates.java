package org.ekstazi.maven;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.maven.execution.MavenSession;
import org.apache.maven.lifecycle.LifecycleExecutor;
import org.apache.maven.model.Plugin;
import org.apache.maven.model.PluginExecution;
import org.apache.maven.plugin.MojoExecution;
import org.apache.maven.plugin.PluginParameterExpressionEvaluator;
import org.apache.maven.project.MavenProject;
import org.codehaus.plexus.PlexusContainer;
import org.codehaus.plexus.component.configurator.expression.ExpressionEvaluationException;
import org.codehaus.plexus.util.xml.Xpp3Dom;

/** Finds the coverage gates that this build is going to run, in any of its modules. */
final class CoverageGates {
    private static final List<String> GATES = Arrays.asList(
            "jacoco-maven-plugin:check",
            "kover-maven-plugin:verify",
            "cobertura-maven-plugin:check",
            "cobertura-maven-plugin:check-integration-test",
            "clover-maven-plugin:check",
            "maven-clover2-plugin:check");

    private final PlexusContainer container;
    private final Map<MavenProject, List<Object[]>> known = new HashMap<>();

    CoverageGates(PlexusContainer container) {
        this.container = container;
    }

    static boolean isGate(MojoExecution execution) {
        return GATES.contains(execution.getArtifactId() + ":" + execution.getGoal());
    }

    /** Returns one `gate` line of the request for each coverage gate. */
    synchronized List<Object[]> lines(MavenSession session) throws Exception {
        List<Object[]> lines = new ArrayList<>();
        for (MavenProject project : session.getProjects()) {
            if (!known.containsKey(project)) {
                known.put(project, scheduledIn(project, session));
            }
            lines.addAll(known.get(project));
        }
        return lines;
    }

    private List<Object[]> scheduledIn(MavenProject project, MavenSession build) throws Exception {
        List<Object[]> lines = new ArrayList<>();
        List<String> tasks = Names.tasks(build);
        if (!mayHaveGate(project, tasks)) {
            return lines;
        }
        MavenSession session = build.clone();
        session.setCurrentProject(project);
        List<MojoExecution> executions = container.lookup(LifecycleExecutor.class)
                .calculateExecutionPlan(session, tasks.toArray(new String[0]))
                .getMojoExecutions();
        for (MojoExecution gate : executions) {
            if (isGate(gate) && !"true".equals(value(session, gate, "skip"))) {
                boolean halts = !"false".equals(value(session, gate, "haltOnFailure"));
                boolean aggregates = aggregates(session, gate, executions);
                lines.add(new Object[] {"gate", Names.module(project), Names.goal(gate), halts, aggregates});
            }
        }
        return lines;
    }

    /**
     * Maven's execution plan for a module is slow to compute, so that is done only if the POM or the command names a
     * gate's goal.
     */
    private static boolean mayHaveGate(MavenProject project, List<String> tasks) {
        for (Plugin plugin : project.getBuildPlugins()) {
            for (PluginExecution execution : plugin.getExecutions()) {
                for (String goal : execution.getGoals()) {
                    if (GATES.contains(plugin.getArtifactId() + ":" + goal)) {
                        return true;
                    }
                }
            }
        }
        return tasks.stream().anyMatch(task -> task.contains(":check") || task.contains(":verify"));
    }

    /** Whether the gate can see what the tests of other modules covered. */
    private static boolean aggregates(MavenSession session, MojoExecution gate, List<MojoExecution> executions)
            throws ExpressionEvaluationException {
        String dataFile = value(session, gate, "dataFile");
        String ownFolder = session.getCurrentProject().getBuild().getDirectory();
        if ("true".equals(value(session, gate, "aggregate"))
                || "true".equals(value(session, gate, "singleCloverDatabase"))
                || dataFile != null && (!dataFile.startsWith(ownFolder) || dataFile.contains(".."))
                || !session.getCurrentProject().getModules().isEmpty() && isConfigured(gate, "dataFile")) {
            return true;
        }
        return executions.stream().anyMatch(other -> other.getArtifactId().equals(gate.getArtifactId())
                && (other.getGoal().equals("merge") || other.getGoal().contains("aggregate")));
    }

    private static boolean isConfigured(MojoExecution execution, String parameter) {
        Xpp3Dom element = element(execution, parameter);
        return element != null && element.getValue() != null;
    }

    private static String value(MavenSession session, MojoExecution execution, String parameter)
            throws ExpressionEvaluationException {
        Xpp3Dom element = element(execution, parameter);
        if (element == null) {
            return null;
        }
        PluginParameterExpressionEvaluator evaluator = new PluginParameterExpressionEvaluator(session, execution);
        Object value = evaluator.evaluate(element.getValue());
        if (value == null) {
            value = evaluator.evaluate(element.getAttribute("default-value"));
        }
        return value == null ? null : value.toString();
    }

    private static Xpp3Dom element(MojoExecution execution, String parameter) {
        return execution.getConfiguration() == null ? null : execution.getConfiguration().getChild(parameter);
    }
}
