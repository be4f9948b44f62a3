package org.ekstazi.gradle;

import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.lang.reflect.Method;
import java.net.URL;
import java.net.URLClassLoader;
import java.net.URLConnection;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Scanner;
import java.util.Set;
import java.util.TimeZone;
import java.util.TreeSet;
import org.ekstazi.hook.Connection;
import org.ekstazi.hook.Reflection;
import org.gradle.api.file.FileTreeElement;
import org.gradle.api.internal.tasks.testing.JvmTestExecutionSpec;
import org.gradle.api.internal.tasks.testing.filter.DefaultTestFilter;
import org.gradle.api.provider.Provider;
import org.gradle.api.tasks.testing.Test;
import org.gradle.api.tasks.testing.TestFrameworkOptions;
import org.gradle.api.tasks.testing.junitplatform.JUnitPlatformOptions;
import org.gradle.process.JavaForkOptions;

/** Tells the binary how a task is about to run its tests. `docs/design/jvm.md` lists the lines. */
final class Request {
    private static final String CLASS = ".class";
    private static final List<String> KNOWN = Arrays.asList(
            "CandidateClassFiles", "CandidateTestDefinitionDirs", "Class", "Classpath", "CommandLineIncludePatterns",
            "ExcludePatterns", "FailOnNoMatchingTests", "ForkEvery", "IdentityPath", "IncludePatterns", "JavaForkOptions",
            "MaxParallelForks", "ModulePath", "Path", "PreviousFailedTestClasses", "ScanForTestClasses", "TestClassesDirs",
            "TestFramework", "TestIsModule");

    private final Connection connection;
    private final Test task;
    private final JvmTestExecutionSpec spec;

    Request(Connection connection, Test task, JvmTestExecutionSpec spec) {
        this.connection = connection;
        this.task = task;
        this.spec = spec;
    }

    /** The classes that the task's includes and excludes let through. */
    static Set<String> scan(JvmTestExecutionSpec spec) {
        Set<String> classes = new TreeSet<>();
        spec.getCandidateClassFiles().visit(file -> classes.add(className(file)));
        classes.remove("");
        return classes;
    }

    /** The folders whose files are tests without a class, which Gradle has since 9.4. */
    static Collection<?> definitions(JvmTestExecutionSpec spec) throws ReflectiveOperationException {
        Object folders = Reflection.callGetter(spec, "getCandidateTestDefinitionDirs");
        return folders == null ? Collections.emptySet() : (Collection<?>) folders;
    }

    /** The name of the class in a file, or an empty string if the file is not a class file. */
    static String className(FileTreeElement file) {
        String path = file.getRelativePath().getPathString();
        return file.isDirectory() || !path.endsWith(CLASS) ? "" : path.substring(0, path.length() - CLASS.length()).replace('/', '.');
    }

    void send(InstallAction install, List<?> executers) throws IOException {
        install.build.send(connection, task);
        try {
            sendEach("class", scan(spec));
            for (Object executer : executers) {
                connection.send("executer", executer.getClass().getName());
            }
            connection.send("build-folder", install.buildFolder.get().getAsFile());
            sendEach("classpath", task.getClasspath());
            sendEach("definitions", definitions(spec));
            sendUnknownSettings();
            sendEach("module-path", spec.getModulePath());
            connection.send("forks", spec.getMaxParallelForks());
            sendFork(spec.getJavaForkOptions());
            sendFilter((DefaultTestFilter) task.getFilter());
            sendFramework(task.getOptions());
        } catch (ReflectiveOperationException | IOException | RuntimeException | LinkageError failure) {
            connection.send("unreadable", failure);
        }
    }

    /**
     * A setting that a later Gradle adds to an execution or its filter may exclude some of a class's tests, so it is
     * sent as an option.
     */
    private void sendUnknownSettings() throws IOException, ReflectiveOperationException {
        for (Object owner : new Object[] {spec, task.getFilter()}) {
            Class<?> type = owner == spec ? JvmTestExecutionSpec.class : DefaultTestFilter.class;
            for (Method getter : type.getMethods()) {
                String name = getter.getName().replaceFirst("^(get|is)(?=[A-Z])", "");
                if (getter.getParameterCount() == 0 && !name.equals(getter.getName()) && !KNOWN.contains(name)) {
                    sendOption(name, getter.invoke(owner));
                }
            }
        }
    }

    private void sendFork(JavaForkOptions fork) throws IOException {
        connection.send("java", fork.getExecutable());
        connection.send("working-folder", fork.getWorkingDir());
        sendEach("option", fork.getAllJvmArgs());
        for (Map.Entry<String, Object> variable : fork.getEnvironment().entrySet()) {
            connection.send("variable", variable.getKey(), variable.getValue());
        }
        for (String name : System.getProperties().stringPropertyNames()) {
            connection.send("daemon-property", name, System.getProperty(name));
        }
        connection.send("time-zone", TimeZone.getDefault().getID());
    }

    private void sendFilter(DefaultTestFilter filter) throws IOException {
        sendEach("include", filter.getIncludePatterns());
        sendEach("exclude", filter.getExcludePatterns());
        sendEach("named", filter.getCommandLineIncludePatterns());
    }

    private void sendFramework(TestFrameworkOptions options) throws IOException, ReflectiveOperationException {
        connection.send("framework", options.getClass().getSimpleName().replaceFirst("Options.*", ""));
        connection.send("scans", task.isScanForTestClasses());
        for (Method getter : options.getClass().getMethods()) {
            if (getter.getParameterCount() == 0 && getter.getName().matches("get[A-Z].*")) {
                sendOption(getter.getName().substring("get".length()), getter.invoke(options));
            }
        }
        // Early versions of Gradle 8 have no dry run.
        sendOption("DryRun", Reflection.callGetter(task, "getDryRun"));
        if (options instanceof JUnitPlatformOptions) {
            sendEngines();
        }
    }

    /** Sends plain values only. Values of other types are Gradle's own objects. */
    private void sendOption(String name, Object value) throws IOException {
        if (value instanceof Provider) {
            sendOption(name, ((Provider<?>) value).getOrNull());
        } else if (value instanceof Collection) {
            for (Object element : (Collection<?>) value) {
                sendOption(name, element);
            }
        } else if (value instanceof CharSequence || value instanceof Number || value instanceof Boolean || value instanceof File
                || value instanceof Appendable) {
            connection.send("framework-option", name, value);
        }
    }

    private void sendEngines() throws IOException {
        List<URL> entries = new ArrayList<>();
        for (File entry : task.getClasspath()) {
            entries.add(entry.toURI().toURL());
        }
        try (URLClassLoader loader = new URLClassLoader(entries.toArray(new URL[0]), null)) {
            for (URL list : Collections.list(loader.findResources("META-INF/services/org.junit.platform.engine.TestEngine"))) {
                URLConnection urlConnection = list.openConnection();
                // A cached jar would stay open, and stale, for the life of the daemon.
                urlConnection.setUseCaches(false);
                try (InputStream stream = urlConnection.getInputStream(); Scanner lines = new Scanner(stream, "UTF-8")) {
                    while (lines.hasNextLine()) {
                        connection.send("engine", lines.nextLine().replaceFirst("#.*", "").trim());
                    }
                }
            }
        }
    }

    private void sendEach(String kind, Iterable<?> values) throws IOException {
        for (Object value : values) {
            connection.send(kind, value);
        }
    }
}
