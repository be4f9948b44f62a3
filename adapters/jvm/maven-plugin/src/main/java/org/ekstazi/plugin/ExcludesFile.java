package org.ekstazi.plugin;

import java.io.File;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.maven.model.Plugin;
import org.apache.maven.plugin.MojoExecutionException;
import org.apache.maven.project.MavenProject;
import org.codehaus.plexus.util.xml.Xpp3Dom;

/**
 * Surefire's `excludesFile`, through which the Java Ekstazi skips tests in a POM that has the goal `restore`. We do not
 * skip through it, but such a POM relies on `select` to create the file, since Surefire fails without it.
 */
final class ExcludesFile {
    /** What follows this line was left by the Java Ekstazi in a failed build, and would hide tests for good. */
    private static final Pattern LEFTOVER = Pattern.compile("(?m)^# Ekstazi excluded$");

    private ExcludesFile() {}

    static void provide(MavenProject project) throws MojoExecutionException {
        Path file = of(project);
        try {
            if (file != null && Files.exists(file)) {
                dropLeftover(file);
            } else if (file != null) {
                Files.createDirectories(file.getParent());
                Files.write(file, new byte[0]);
            }
        } catch (IOException failure) {
            throw cannotChange(file, failure);
        }
    }

    static void restore(MavenProject project) throws MojoExecutionException {
        Path file = of(project);
        try {
            if (file != null && Files.exists(file) && dropLeftover(file) == 0) {
                Files.delete(file);
            }
        } catch (IOException failure) {
            throw cannotChange(file, failure);
        }
    }

    /** Removes the Java Ekstazi's list from the file, and returns the length of the rest. */
    private static int dropLeftover(Path file) throws IOException {
        byte[] bytes = Files.readAllBytes(file);
        Matcher leftover = LEFTOVER.matcher(new String(bytes, StandardCharsets.ISO_8859_1));
        if (!leftover.find()) {
            return bytes.length;
        }
        Files.write(file, Arrays.copyOf(bytes, leftover.start()));
        return leftover.start();
    }

    private static Path of(MavenProject project) {
        Plugin surefire = project.getPlugin("org.apache.maven.plugins:maven-surefire-plugin");
        Xpp3Dom configuration = surefire == null ? null : (Xpp3Dom) surefire.getConfiguration();
        Xpp3Dom name = configuration == null ? null : configuration.getChild("excludesFile");
        if (name == null || name.getValue() == null || name.getValue().isEmpty()) {
            return null;
        }
        return project.getBasedir().toPath().resolve(new File(name.getValue()).toPath());
    }

    private static MojoExecutionException cannotChange(Path file, IOException cause) {
        String advice = "; take excludesFile and the goal `restore` out of the POM, as ekstazi needs neither";
        return new MojoExecutionException("cannot change " + file + advice, cause);
    }
}
