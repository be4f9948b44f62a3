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
import org.ekstazi.hook.Hook;
import org.gradle.api.file.FileTreeElement;
import org.gradle.api.internal.tasks.testing.JvmTestExecutionSpec;
import org.gradle.api.internal.tasks.testing.filter.DefaultTestFilter;
import org.gradle.api.provider.Provider;
import org.gradle.api.tasks.testing.Test;
import org.gradle.api.tasks.testing.TestFrameworkOptions;
import org.gradle.api.tasks.testing.junitplatform.JUnitPlatformOptions;
import org.gradle.process.JavaForkOptions;

/** Tells the binary how a task is about to run its tests. `docs/guide/gradle.md` lists the lines. */
final class Facts {
    private static final String CLASS = ".class";
    private static final List<String> KNOWN = Arrays.asList(
            "CandidateClassFiles", "CandidateTestDefinitionDirs", "Class", "Classpath", "CommandLineIncludePatterns",
            "ExcludePatterns", "FailOnNoMatchingTests", "ForkEvery", "IdentityPath", "IncludePatterns", "JavaForkOptions",
            "MaxParallelForks", "ModulePath", "Path", "PreviousFailedTestClasses", "ScanForTestClasses", "TestClassesDirs",
            "TestFramework", "TestIsModule");

    private final Hook hook;
    private final Test task;
    private final JvmTestExecutionSpec spec;

    Facts(Hook hook, Test task, JvmTestExecutionSpec spec) {
        this.hook = hook;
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
        Object folders = Members.get(spec, "getCandidateTestDefinitionDirs");
        return folders == null ? Collections.emptySet() : (Collection<?>) folders;
    }

    /** It is empty for what is no class file. */
    static String className(FileTreeElement file) {
        String path = file.getRelativePath().getPathString();
        return file.isDirectory() || !path.endsWith(CLASS) ? "" : path.substring(0, path.length() - CLASS.length()).replace('/', '.');
    }

    void send(Install install, List<?> executers) throws IOException {
        hook.send("task", task.getPath());
        for (Object[] fact : install.build.facts) {
            hook.send(fact);
        }
        try {
            sendEach("class", scan(spec));
            for (Object executer : executers) {
                hook.send("executer", executer.getClass().getName());
            }
            hook.send("build-folder", install.buildFolder.get().getAsFile());
            sendEach("classpath", task.getClasspath());
            sendEach("definitions", definitions(spec));
            sendUnknownSettings();
            sendEach("module-path", spec.getModulePath());
            hook.send("forks", spec.getMaxParallelForks());
            sendFork(spec.getJavaForkOptions());
            sendFilter((DefaultTestFilter) task.getFilter());
            sendFramework(task.getOptions());
        } catch (ReflectiveOperationException | IOException | RuntimeException | LinkageError failure) {
            hook.send("unreadable", failure);
        }
    }

    /** What a later Gradle adds to an execution or to its filter may narrow a class, so it counts like an option. */
    private void sendUnknownSettings() throws IOException, ReflectiveOperationException {
        for (Object holder : new Object[] {spec, task.getFilter()}) {
            Class<?> type = holder == spec ? JvmTestExecutionSpec.class : DefaultTestFilter.class;
            for (Method getter : type.getMethods()) {
                String name = getter.getName().replaceFirst("^(get|is)(?=[A-Z])", "");
                if (getter.getParameterCount() == 0 && !name.equals(getter.getName()) && !KNOWN.contains(name)) {
                    sendOption(name, getter.invoke(holder));
                }
            }
        }
    }

    private void sendFork(JavaForkOptions fork) throws IOException {
        hook.send("java", fork.getExecutable());
        hook.send("working-folder", fork.getWorkingDir());
        sendEach("option", fork.getAllJvmArgs());
        for (Map.Entry<String, Object> variable : fork.getEnvironment().entrySet()) {
            hook.send("variable", variable.getKey(), variable.getValue());
        }
        for (String name : System.getProperties().stringPropertyNames()) {
            hook.send("daemon-property", name, System.getProperty(name));
        }
        hook.send("time-zone", TimeZone.getDefault().getID());
    }

    private void sendFilter(DefaultTestFilter filter) throws IOException {
        sendEach("include", filter.getIncludePatterns());
        sendEach("exclude", filter.getExcludePatterns());
        sendEach("named", filter.getCommandLineIncludePatterns());
    }

    private void sendFramework(TestFrameworkOptions options) throws IOException, ReflectiveOperationException {
        hook.send("framework", options.getClass().getSimpleName().replaceFirst("Options.*", ""));
        hook.send("scans", task.isScanForTestClasses());
        for (Method getter : options.getClass().getMethods()) {
            if (getter.getParameterCount() == 0 && getter.getName().matches("get[A-Z].*")) {
                sendOption(getter.getName().substring("get".length()), getter.invoke(options));
            }
        }
        // Early versions of Gradle 8 have no dry run.
        sendOption("DryRun", Members.get(task, "getDryRun"));
        if (options instanceof JUnitPlatformOptions) {
            sendEngines();
        }
    }

    /** Other kinds of value are Gradle's own objects. */
    private void sendOption(String name, Object value) throws IOException {
        if (value instanceof Provider) {
            sendOption(name, ((Provider<?>) value).getOrNull());
        } else if (value instanceof Collection) {
            for (Object element : (Collection<?>) value) {
                sendOption(name, element);
            }
        } else if (value instanceof CharSequence || value instanceof Number || value instanceof Boolean || value instanceof File
                || value instanceof Appendable) {
            hook.send("framework-option", name, value);
        }
    }

    private void sendEngines() throws IOException {
        List<URL> entries = new ArrayList<>();
        for (File entry : task.getClasspath()) {
            entries.add(entry.toURI().toURL());
        }
        try (URLClassLoader loader = new URLClassLoader(entries.toArray(new URL[0]), null)) {
            for (URL list : Collections.list(loader.findResources("META-INF/services/org.junit.platform.engine.TestEngine"))) {
                URLConnection connection = list.openConnection();
                // A cached jar would stay open, and stale, for the life of the daemon.
                connection.setUseCaches(false);
                try (InputStream stream = connection.getInputStream(); Scanner lines = new Scanner(stream, "UTF-8")) {
                    while (lines.hasNextLine()) {
                        hook.send("engine", lines.nextLine().replaceFirst("#.*", "").trim());
                    }
                }
            }
        }
    }

    private void sendEach(String kind, Iterable<?> values) throws IOException {
        for (Object value : values) {
            hook.send(kind, value);
        }
    }
}
