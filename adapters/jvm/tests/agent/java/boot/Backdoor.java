package org.ekstazi.agent;

import java.lang.instrument.Instrumentation;

/** Lends the programs what a second agent or a test framework would have. */
public final class Backdoor {
    public static Instrumentation instrumentation() {
        return Agent.instrumentation;
    }

    /** Opens and closes a unit, at which the agent looks at static fields. */
    public static void passBoundary() {
        Recorder.begin("begin", "Sample");
        Recorder.end("Sample");
    }
}
