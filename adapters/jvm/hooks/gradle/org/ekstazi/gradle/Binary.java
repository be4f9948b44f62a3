package org.ekstazi.gradle;

import java.io.BufferedReader;
import java.io.Closeable;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import org.ekstazi.hook.Hook;

/** One `ekstazi hook` process. A daemon's own standard error leads nowhere, so its messages are passed on. */
final class Binary implements Closeable {
    final Hook hook;

    private final Thread messages;

    Binary(Install install) throws IOException {
        ProcessBuilder builder = new ProcessBuilder(install.build.binary, "hook").directory(install.build.root);
        // This is where a daemon keeps the variables of today's client.
        builder.environment().clear();
        builder.environment().putAll(System.getenv());
        builder.environment().put("EKSTAZI_BUILD", install.gates.get().buildId);
        Process process = builder.start();
        messages = new Thread(() -> show(process.getErrorStream()), "ekstazi messages");
        messages.setDaemon(true);
        messages.start();
        hook = new Hook(process, "gradle");
    }

    /** Waits for the last message, which is lost once the build has ended. */
    @Override
    public void close() throws IOException {
        try {
            hook.close();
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
            Install.warn("cannot show its messages", failure);
        }
    }
}
