package org.ekstazi.maven;

import java.io.File;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Properties;
import java.util.Set;
import java.util.TimeZone;
import org.apache.maven.artifact.Artifact;
import org.apache.maven.execution.MojoExecutionEvent;
import org.apache.maven.model.Dependency;
import org.apache.maven.plugin.PluginParameterExpressionEvaluator;
import org.apache.maven.plugin.descriptor.Parameter;
import org.apache.maven.project.MavenProject;
import org.codehaus.plexus.component.configurator.expression.ExpressionEvaluationException;
import org.codehaus.plexus.util.xml.Xpp3Dom;
import org.ekstazi.hook.Connection;
import org.ekstazi.hook.Reflection;

/**
 * Tells the binary all that Maven and the mojo know of an execution. Values may be secrets, and are sent nowhere else.
 * `docs/design/jvm.md` lists the lines.
 */
final class Request {
    private final Connection connection;
    private final MojoExecutionEvent event;
    private final Surefire surefire;

    Request(Connection connection, MojoExecutionEvent event, Surefire surefire) {
        this.connection = connection;
        this.event = event;
        this.surefire = surefire;
    }

    /** Sends the lines that need no particular version of Surefire or Failsafe. */
    void sendIdentity() throws IOException {
        connection.send("module", Names.module(event.getProject()));
        connection.send("execution", event.getExecution().getArtifactId(), event.getExecution().getVersion(),
                event.getExecution().getExecutionId());
        connection.send("maven", event.getSession().getSystemProperties().getProperty("maven.version"));
        connection.send("started", event.getSession().getStartTime().getTime());
        sendEntries("option", HookLauncher.options(event));
        sendEntries("user-property", event.getSession().getUserProperties());
        connection.send("top-folder", event.getSession().getExecutionRootDirectory());
        for (String goal : Names.tasks(event.getSession())) {
            connection.send("goal", goal);
        }
    }

    /** Sends the rest, and returns the classes that the mojo finds. */
    Set<String> sendDetails() throws IOException, ReflectiveOperationException {
        Object jvm = surefire.chooseJvm();
        sendJvm(jvm);
        sendParameters();
        sendPlugin();
        sendClasspath();
        sendEntries("property", (Map<?, ?>) Reflection.call(surefire.mojo, "setupProperties"));
        sendEntries("maven-property", (Properties) System.getProperties().clone());
        sendEntries("variable", System.getenv());
        connection.send("locale", Locale.getDefault().toLanguageTag(), TimeZone.getDefault().getID());
        connection.send("local-repository", event.getSession().getRequest().getLocalRepositoryPath().getAbsolutePath());
        Object reporter = Reflection.hasField(surefire.mojo, "statelessTestsetReporter")
                ? Reflection.get(surefire.mojo, "statelessTestsetReporter")
                : null;
        if (reporter != null && (Boolean) Reflection.call(reporter, "isDisable")) {
            connection.send("no-xml-reports");
        }
        Set<String> classes = surefire.scan("scanForTestClasses");
        for (String name : classes) {
            connection.send("class", name);
        }
        for (String name : surefire.scan("scanDependencies")) {
            connection.send("dependency-class", name);
        }
        return classes;
    }

    private void sendJvm(Object jvm) throws IOException, ReflectiveOperationException {
        for (String option : ManagementFactory.getRuntimeMXBean().getInputArguments()) {
            connection.send("maven-option", option);
        }
        if (surefire.forks()) {
            connection.send("java", Reflection.call(jvm, "getJvmExecutable"));
            Object[] namedModule = surefire.namedModule(jvm);
            if (namedModule != null) {
                connection.send(namedModule);
            }
        } else {
            connection.send("in-process", DormantAgent.isLoaded());
        }
        String argLine = (String) Reflection.get(surefire.mojo, "argLine");
        if (argLine != null) {
            Properties late = event.getProject().getModel().getProperties();
            for (String name : late.stringPropertyNames()) {
                argLine = argLine.replace("@{" + name + "}", late.getProperty(name));
            }
            connection.send("arg-line", argLine);
        }
    }

    private void sendParameters() throws IOException, ReflectiveOperationException {
        for (Parameter parameter : event.getExecution().getMojoDescriptor().getParameters()) {
            String name = parameter.getName();
            if (parameter.isEditable() && isSetByUser(name)) {
                connection.send("set-parameter", name);
            }
            Object value = Reflection.hasField(surefire.mojo, name) ? Reflection.get(surefire.mojo, name) : configured(name);
            if (value instanceof Object[]) {
                value = Arrays.asList((Object[]) value);
            }
            if (value instanceof Map) {
                for (Map.Entry<?, ?> entry : ((Map<?, ?>) value).entrySet()) {
                    connection.send("entry", name, entry.getKey(), text(entry.getValue()));
                }
            } else if (value instanceof Collection) {
                for (Object element : (Collection<?>) value) {
                    connection.send("parameter", name, text(element));
                }
            } else if (value != null) {
                connection.send("parameter", name, text(value));
            }
        }
    }

    /** Whether the POM or a property gives a parameter another value than its default. */
    private boolean isSetByUser(String name) {
        Xpp3Dom element = event.getExecution().getConfiguration().getChild(name);
        if (element == null || element.getChildCount() > 0) {
            return element != null;
        }
        try {
            Object value = new PluginParameterExpressionEvaluator(event.getSession(), event.getExecution())
                    .evaluate(element.getValue());
            return value != null && !value.toString().equals(element.getAttribute("default-value"));
        } catch (ExpressionEvaluationException unreadable) {
            return true;
        }
    }

    /** A parameter that has a setter and no field of its name is known only by its text in the POM. */
    private String configured(String name) {
        Xpp3Dom element = event.getExecution().getConfiguration().getChild(name);
        return element == null ? null : element.toString();
    }

    /**
     * The text of a plain value. Any other object gives only its type, because its text may contain an identity hash.
     */
    private static String text(Object value) {
        if (value == null) {
            return "";
        }
        boolean plain = value instanceof CharSequence || value instanceof Number || value instanceof Boolean
                || value instanceof File || value instanceof Enum;
        return plain ? value.toString() : value.getClass().getName();
    }

    private void sendPlugin() throws IOException {
        for (Dependency dependency : event.getExecution().getPlugin().getDependencies()) {
            connection.send("plugin-dependency", dependency.getManagementKey() + ":" + dependency.getVersion());
        }
        for (Artifact artifact : event.getExecution().getMojoDescriptor().getPluginDescriptor().getArtifacts()) {
            if (artifact.isSnapshot() && artifact.getFile() != null) {
                connection.send("plugin-snapshot", name(artifact), artifact.getFile());
            }
        }
    }

    private void sendClasspath() throws IOException, ReflectiveOperationException {
        Set<String> reactor = new HashSet<>();
        for (MavenProject project : event.getSession().getAllProjects()) {
            reactor.add(Names.module(project));
        }
        Map<String, List<String>> origins = new HashMap<>();
        for (Artifact artifact : event.getProject().getArtifacts()) {
            String origin = reactor.contains(artifact.getGroupId() + ":" + artifact.getArtifactId()) ? "reactor"
                    : Artifact.SCOPE_SYSTEM.equals(artifact.getScope()) ? "system"
                    : artifact.isSnapshot() ? "snapshot" : "release";
            if (artifact.getFile() != null) {
                origins.putIfAbsent(artifact.getFile().getAbsolutePath(), Arrays.asList(origin, name(artifact)));
            }
        }
        String module = Names.module(event.getProject());
        origins.put(surefire.mainClasses().getAbsolutePath(), Arrays.asList("reactor", module));
        origins.put(surefire.testClasses().getAbsolutePath(), Arrays.asList("reactor", module + ":tests"));
        for (String element : surefire.classpath()) {
            String path = new File(element).getAbsolutePath();
            List<String> line = new ArrayList<>(Arrays.asList("classpath", path));
            line.addAll(origins.getOrDefault(path, Arrays.asList("additional", "")));
            connection.send(line.toArray());
        }
    }

    private static String name(Artifact artifact) {
        String name = artifact.getGroupId() + ":" + artifact.getArtifactId();
        return artifact.hasClassifier() ? name + ":" + artifact.getClassifier() : name;
    }

    private void sendEntries(String kind, Map<?, ?> entries) throws IOException {
        for (Map.Entry<?, ?> entry : entries.entrySet()) {
            connection.send(kind, entry.getKey(), text(entry.getValue()));
        }
    }
}
