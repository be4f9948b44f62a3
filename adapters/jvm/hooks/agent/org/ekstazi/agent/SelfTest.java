package org.ekstazi.agent;

import java.io.File;
import java.io.FileInputStream;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;

/** Proves that the hooks in the JDK took hold, since they name methods that no specification promises. */
final class SelfTest {
    private static final String NAME = "ekstazi.self-test";

    private SelfTest() {}

    /**
     * Initialises the agent's classes before any hook is in place. The JVM does not transform a class that
     * a transformer causes to load, and a class that is first needed on a full stack would stay unusable.
     */
    static void loadAgent() {
        FileHooks.probe(null);
        ValueHooks.variable(null);
        TypeHooks.lookUp(null);
        OutsideHooks.talk(null);
        Probes.exit(0);
        new Origin(Recorder.plan);
        Asker.ofJar(Recorder.plan);
        LibraryHooks.askForResource(null);
        Recorder.isKnown(Recorder.segment, NAME, NAME);
        Transformer.wasLoaded(NAME);
        StaticFields.compare();
    }

    static void run() throws IOException {
        File absent = new File(Recorder.plan.traces, NAME);
        Strand strand = Strand.current();
        Sink sink = Recorder.state(NAME);
        strand.enterNamed(sink);
        try {
            System.getenv().get(NAME);
            System.getProperty(NAME);
            ClassLoader.getSystemClassLoader().getResource(NAME);
            absent.exists();
            try {
                new FileInputStream(absent).close();
            } catch (FileNotFoundException expected) {
                // Only the attempt matters.
            }
            try {
                Files.newDirectoryStream(absent.toPath()).close();
            } catch (NoSuchFileException expected) {
                // Only the attempt matters.
            }
            try {
                Class.forName(NAME);
            } catch (ClassNotFoundException expected) {
                // Only the attempt matters.
            }
        } finally {
            strand.exit(Strand.NAMED_HOLDER);
        }
        String path = absent.getPath();
        String[][] expected = {
            {"variable", NAME}, {"property", NAME}, {"resource-presence", NAME}, {"class", NAME}, {"probe", path}, {"read", path}, {"list", path},
        };
        for (String[] use : expected) {
            if (!Recorder.isKnown(sink, use[0], use[1])) {
                Recorder.outcome("doubt", "the agent's " + use[0] + " hook has no effect on this JVM");
            }
        }
    }
}
