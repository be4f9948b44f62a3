package org.ekstazi.settings;

import java.io.File;
import java.io.IOException;
import java.util.Collections;
import java.util.List;
import org.ekstazi.packaged.PackagedBinary;
import org.gradle.api.Plugin;
import org.gradle.api.artifacts.Configuration;
import org.gradle.api.initialization.Settings;
import org.gradle.api.initialization.dsl.ScriptHandler;
import org.gradle.api.invocation.Gradle;
import org.gradle.api.plugins.ExtraPropertiesExtension;

/**
 * Does what the script of `ekstazi init` does, with a binary from the repositories that this plugin came from. Like
 * that script, it only asks the binary what to apply, and never fails the build.
 */
public final class SettingsPlugin implements Plugin<Settings> {
    /** The hooks start the binary that this property names. Whoever sets it first hooks the build. */
    private static final String BINARY = "ekstaziBinary";

    /** Gradle makes the instance. */
    public SettingsPlugin() {}

    @Override
    public void apply(Settings settings) {
        ExtraPropertiesExtension shared = settings.getExtensions().getExtraProperties();
        Gradle gradle = settings.getGradle();
        // buildSrc and included builds have a parent.
        if (gradle.getParent() != null || gradle.getGradleHomeDir() == null || shared.has(BINARY)) {
            return;
        }
        shared.set(BINARY, "");
        try {
            List<String> found = settings.getProviders().of(HookSource.class, spec -> describe(settings, spec.getParameters())).get();
            if (found.size() == 2) {
                shared.set(BINARY, found.get(1));
                settings.apply(Collections.singletonMap("from", new File(found.get(0))));
            }
        } catch (RuntimeException | LinkageError failure) {
            System.err.println("warning: ekstazi cannot hook this build, so every test runs: " + rootCause(failure));
        }
    }

    private static void describe(Settings settings, HookSource.Parameters parameters) {
        Gradle gradle = settings.getGradle();
        parameters.getRoot().set(settings.getSettingsDir());
        parameters.getArguments().addAll(gradle.getGradleVersion(), gradle.getGradleHomeDir().getPath(), System.getProperty("java.home"));
        try {
            PackagedBinary binary = HookSource.wantsPackagedBinary() ? PackagedBinary.forThisMachine() : null;
            if (binary != null) {
                parameters.getArtifact().set(resolve(binary, settings.getBuildscript()));
            }
        } catch (IOException | RuntimeException failure) {
            parameters.getFailure().set(rootCause(failure).toString());
        }
    }

    /** Gradle has added the repositories of plugins to those of the settings script. */
    private static File resolve(PackagedBinary binary, ScriptHandler script) {
        String coordinates = String.join(":", PackagedBinary.GROUP, PackagedBinary.ARTIFACT, binary.version, binary.classifier);
        Configuration configuration = script.getConfigurations()
                .detachedConfiguration(script.getDependencies().create(coordinates + "@" + PackagedBinary.EXTENSION));
        return configuration.getSingleFile();
    }

    private static Throwable rootCause(Throwable failure) {
        return failure.getCause() == null ? failure : rootCause(failure.getCause());
    }
}
