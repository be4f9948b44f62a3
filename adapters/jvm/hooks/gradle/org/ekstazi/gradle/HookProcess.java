package org.ekstazi.gradle;

import java.io.BufferedReader;
import java.io.Closeable;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import org.ekstazi.hook.Connection;

/**
 * One `ekstazi hook` process. A Gradle daemon's own standard error is not shown, so the process's messages are copied
 * to the build's.
 */
final class HookProcess implements Closeable {
    final Connection connection;

    private final Thread messages;

    HookProcess(InstallAction install) throws IOException {
        ProcessBuilder builder = new ProcessBuilder(install.build.binary, "hook").directory(install.build.root);
        // A daemon updates System.getenv() for each build, but a child process would inherit the daemon's first
        // environment.
        builder.environment().clear();
        builder.environment().putAll(System.getenv());
        builder.environment().put("EKSTAZI_BUILD", install.gates.get().buildId);
        Process process = builder.start();
        messages = new Thread(() -> show(process.getErrorStream()), "ekstazi messages");
        messages.setDaemon(true);
        messages.start();
        connection = new Connection(process, "gradle");
    }

    /** Waits for the last message, which would be lost once the build has ended. */
    @Override
    public void close() throws IOException {
        try {
            connection.close();
        } finally {
            try {
                messages.join();
            } catch (InterruptedException cancelled) {
                Thread.currentThread().interrupt();
            }
        }
    }

    private static void show(InputStream stream) {
        try (BufferedReader lines = new BufferedReader(new InputStreamReader(stream, StandardCharsets.UTF_8))) {
            for (String line = lines.readLine(); line != null; line = lines.readLine()) {
                System.err.println(line);
            }
        } catch (IOException failure) {
            InstallAction.warn("cannot show the messages of `ekstazi hook`", failure);
        }
    }
}
