package org.ekstazi.loader;

import java.io.BufferedReader;
import java.io.File;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.Supplier;
import org.apache.maven.execution.MavenExecutionRequest;
import org.apache.maven.execution.MavenSession;
import org.codehaus.plexus.PlexusContainer;

/** The ekstazi binary, which each build asks for the matching Maven extension. */
public final class Binary {
    /** Maven 4 sends `System.err` to its logger. */
    private static final PrintStream CONSOLE = new PrintStream(new FileOutputStream(FileDescriptor.err), true);

    /** The key of the plugin's offer in the session's data. The loader of `init` may be of another release. */
    private static final String OFFER = "ekstazi.binary";

    private Binary() {}

    /** Offers a binary to take the place of the one on PATH. The supplier gives its path, or null if it has none. */
    public static void offer(MavenSession session, Supplier<String> path) {
        session.getRepositorySession().getData().set(OFFER, null, path);
    }

    /** Bypasses Maven's logger, which hides warnings in a quiet build. */
    public static void print(String line) {
        CONSOLE.println(line);
    }

    /**
     * Starts the binary in the build's folder. If it is missing, returns null after a warning that ends with the
     * consequence.
     */
    public static Process start(MavenSession session, List<String> arguments, String consequence) {
        List<String> command = new ArrayList<>(arguments);
        command.add(0, name(session));
        try {
            return new ProcessBuilder(command)
                    .directory(new File(session.getExecutionRootDirectory()))
                    .redirectError(ProcessBuilder.Redirect.INHERIT)
                    .start();
        } catch (IOException missing) {
            warn("cannot start `" + command.get(0) + "`; install it and put it on PATH", consequence);
            return null;
        }
    }

    /** Instantiates one of the extension's classes. Returns null if `EKSTAZI_SKIP` is set, or after a warning. */
    public static Object create(String type, PlexusContainer container, MavenSession session, String consequence) {
        if (String.valueOf(System.getenv("EKSTAZI_SKIP")).trim().matches("(?i)1|true|yes|on")) {
            return null;
        }
        try {
            String jar = extensionJar(session, consequence);
            if (jar == null) {
                return null;
            }
            URL[] path = {new File(jar).toURI().toURL()};
            return new URLClassLoader(path, MavenSession.class.getClassLoader())
                    .loadClass(type)
                    .getConstructor(PlexusContainer.class, String.class)
                    .newInstance(container, name(session));
        } catch (IOException | ReflectiveOperationException | RuntimeException | LinkageError failure) {
            warn("cannot load its extension: " + failure, consequence);
            return null;
        }
    }

    private static String extensionJar(MavenSession session, String consequence) throws IOException {
        List<String> arguments = new ArrayList<>(Arrays.asList("hook", "maven-extension"));
        for (String property : Arrays.asList("maven.version", "maven.home", "java.home")) {
            arguments.add(session.getSystemProperties().getProperty(property, ""));
        }
        MavenExecutionRequest request = session.getRequest();
        arguments.add("-Dmaven.repo.local=" + request.getLocalRepositoryPath().getAbsolutePath());
        addFile(arguments, "-s", request.getUserSettingsFile());
        addFile(arguments, "-gs", request.getGlobalSettingsFile());
        if (request.isOffline()) {
            arguments.add("-o");
        }
        Process process = start(session, arguments, consequence);
        if (process == null) {
            return null;
        }
        process.getOutputStream().close();
        try (BufferedReader output =
                new BufferedReader(new InputStreamReader(process.getInputStream(), StandardCharsets.UTF_8))) {
            String jar = output.readLine();
            if (jar == null) {
                warn("has no extension for this build", consequence);
            }
            return jar;
        }
    }

    private static void addFile(List<String> arguments, String option, File file) {
        if (file != null && file.isFile()) {
            arguments.addAll(Arrays.asList(option, file.getAbsolutePath()));
        }
    }

    private static String name(MavenSession session) {
        String given = System.getenv("EKSTAZI_BINARY");
        if (given != null && !given.isEmpty()) {
            return given;
        }
        Object offer = session.getRepositorySession().getData().get(OFFER);
        Object offered = offer instanceof Supplier ? ((Supplier<?>) offer).get() : null;
        return offered == null ? "ekstazi" : offered.toString();
    }

    private static void warn(String cause, String consequence) {
        print("warning: ekstazi " + cause + "; " + consequence);
    }
}
