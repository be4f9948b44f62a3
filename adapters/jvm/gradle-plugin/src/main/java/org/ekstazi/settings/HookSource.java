package org.ekstazi.settings;

import java.io.BufferedReader;
import java.io.File;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.ekstazi.packaged.PackagedBinary;
import org.gradle.api.provider.ListProperty;
import org.gradle.api.provider.Property;
import org.gradle.api.provider.ValueSource;
import org.gradle.api.provider.ValueSourceParameters;

/**
 * The script that hooks the build, and the binary that built it. A shorter list means that there is none. The
 * configuration cache asks in every build.
 */
public abstract class HookSource implements ValueSource<List<String>, HookSource.Parameters> {
    private static final String ANSWER = "apply\t";

    /** What only the configuration knows. */
    public interface Parameters extends ValueSourceParameters {
        /** The folder of the settings. */
        Property<File> getRoot();

        /** Gradle's version, its home, and the home of its JVM. */
        ListProperty<String> getArguments();

        /** The packaged binary as Gradle resolved it. */
        Property<File> getArtifact();

        /** Why Gradle could not resolve it. */
        Property<String> getFailure();
    }

    /** Gradle makes the instance. */
    public HookSource() {}

    /** `ekstazi run` names its own binary. */
    static boolean wantsPackagedBinary() {
        return variable("EKSTAZI_BINARY").isEmpty() && !isOff();
    }

    @Override
    public List<String> obtain() {
        List<String> found = new ArrayList<>();
        try {
            String binary = isOff() ? null : binary();
            if (binary != null) {
                found = ask(binary);
            }
        } catch (InterruptedException interruption) {
            Thread.currentThread().interrupt();
        } catch (IOException | RuntimeException failure) {
            System.err.println("warning: ekstazi cannot start, so every test runs: " + failure);
        }
        if (found.isEmpty() && getParameters().getFailure().isPresent()) {
            // The configuration cache would keep the failure for good. A new value makes Gradle resolve again.
            found.add(Instant.now().truncatedTo(ChronoUnit.HOURS).toString());
        }
        return found;
    }

    private String binary() throws InterruptedException, IOException {
        if (!wantsPackagedBinary()) {
            return variable("EKSTAZI_BINARY");
        }
        try {
            PackagedBinary binary = PackagedBinary.forThisMachine();
            if (binary != null) {
                return binary.install(this::artifact);
            }
        } catch (InterruptedException interruption) {
            throw interruption;
        } catch (Exception failure) {
            System.err.println(PackagedBinary.warning(failure));
        }
        return onPath();
    }

    private File artifact() throws IOException {
        if (!getParameters().getArtifact().isPresent()) {
            throw new IOException(getParameters().getFailure().getOrElse("it was not resolved"));
        }
        return getParameters().getArtifact().get();
    }

    private List<String> ask(String binary) throws IOException, InterruptedException {
        List<String> command = new ArrayList<>(Arrays.asList(binary, "hook", "gradle-plugin"));
        command.addAll(getParameters().getArguments().get());
        ProcessBuilder builder = new ProcessBuilder(command).directory(getParameters().getRoot().get());
        // A daemon's child would inherit the environment of the daemon's first build.
        builder.environment().clear();
        builder.environment().putAll(System.getenv());
        Process process = builder.redirectErrorStream(true).start();
        process.getOutputStream().close();
        List<String> found = new ArrayList<>();
        try (BufferedReader lines = new BufferedReader(new InputStreamReader(process.getInputStream(), StandardCharsets.UTF_8))) {
            for (String line = lines.readLine(); line != null; line = lines.readLine()) {
                if (line.startsWith(ANSWER)) {
                    found = new ArrayList<>(Arrays.asList(line.substring(ANSWER.length()), binary));
                } else {
                    System.err.println(line);
                }
            }
        }
        return process.waitFor() == 0 ? found : new ArrayList<>();
    }

    private static String onPath() throws IOException {
        for (String folder : variable("PATH").split(File.pathSeparator)) {
            File file = new File(folder, File.separatorChar == '/' ? "ekstazi" : "ekstazi.exe");
            if (file.isAbsolute() && file.isFile() && file.canExecute()) {
                return file.getPath();
            }
        }
        throw new IOException("it is not on PATH");
    }

    private static boolean isOff() {
        return variable("EKSTAZI_SKIP").trim().matches("(?i)1|true|yes|on");
    }

    private static String variable(String name) {
        String value = System.getenv(name);
        return value == null ? "" : value;
    }
}
