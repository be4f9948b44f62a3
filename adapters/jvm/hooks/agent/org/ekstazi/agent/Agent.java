package org.ekstazi.agent;

import java.io.IOException;
import java.lang.instrument.Instrumentation;
import java.lang.instrument.UnmodifiableClassException;

/**
 * Records what tests use. It lives on the boot class path, so that the JDK's classes and every class loader can call it.
 * No class of the agent uses lambdas, whose first use would run the very hooks that they serve.
 */
public final class Agent {
    static Instrumentation instrumentation;

    private static boolean installed;

    private Agent() {}

    /** Starts to record at once if there is a plan file, and otherwise waits for {@link #start}. */
    public static void premain(String planFile, Instrumentation given) {
        instrumentation = given;
        if (planFile != null && !planFile.isEmpty() && begin(planFile)) {
            Runtime.getRuntime().addShutdownHook(new Thread("ekstazi") {
                @Override
                public void run() {
                    SelfTest.run();
                    Recorder.exiting();
                }
            });
        }
    }

    /** Records an execution inside the build tool's own JVM. Returns false if that cannot be done now. */
    public static synchronized boolean start(String planFile) {
        return instrumentation != null && Recorder.plan == null && begin(planFile);
    }

    /** Ends what {@link #start} began. */
    public static synchronized void stop() {
        SelfTest.run();
        Recorder.close();
    }

    private static boolean begin(String planFile) {
        try {
            Plan plan = new Plan(planFile);
            Runners.reset();
            StaticFields.reset();
            Recorder.open(plan);
        } catch (IOException | RuntimeException e) {
            // A JVM that a test starts with our arguments may outlive the plan. No trace means no record.
            return false;
        }
        try {
            ValueHooks.propertiesReplaced();
            if (!installed) {
                installed = true;
                Transformer.install(instrumentation);
            }
        } catch (UnmodifiableClassException | RuntimeException | LinkageError | InternalError e) {
            Recorder.doubt("the agent cannot hook this JVM", e);
        }
        return true;
    }
}
