package org.ekstazi.agent;

import java.io.IOException;
import java.lang.instrument.Instrumentation;
import java.lang.instrument.UnmodifiableClassException;
import org.ekstazi.agent.frameworks.RunnerEvents;
import org.ekstazi.agent.instrument.RewrittenClasses;
import org.ekstazi.agent.instrument.Transformer;
import org.ekstazi.agent.jdk.NativeHooks;
import org.ekstazi.agent.jdk.ValueHooks;
import org.ekstazi.agent.runtime.Instructions;
import org.ekstazi.agent.runtime.Recorder;
import org.ekstazi.agent.runtime.StaticFields;
import org.ekstazi.agent.selftest.SelfTest;
import org.ekstazi.agent.util.Jvm;

/**
 * The agent's entry point. The agent lives on the boot class path, so that the JDK's classes and every class loader can
 * call it. No class of the agent uses lambdas, because the first use of a lambda would run the agent's own hooks.
 */
public final class Agent {

    private static boolean installed;

    private Agent() {}

    /** Starts to record at once if it is given a file of instructions, and otherwise waits for {@link #start}. */
    public static void premain(String instructionsFile, Instrumentation given) {
        Jvm.instrumentation = given;
        if (instructionsFile != null && !instructionsFile.isEmpty() && begin(instructionsFile)) {
            Runtime.getRuntime().addShutdownHook(new Thread("ekstazi") {
                @Override
                public void run() {
                    SelfTest.run();
                    Recorder.exiting();
                    RewrittenClasses.save();
                }
            });
        }
    }

    /**
     * Records an execution inside the build tool's own JVM, and returns false if that cannot be done now. The Maven
     * extension calls this method and {@link #stop} by reflection.
     */
    public static synchronized boolean start(String instructionsFile) {
        return Jvm.instrumentation != null && Recorder.instructions == null && begin(instructionsFile);
    }

    /** Ends what {@link #start} began. */
    public static synchronized void stop() {
        SelfTest.run();
        Recorder.close();
        RewrittenClasses.save();
    }

    private static boolean begin(String instructionsFile) {
        try {
            Instructions instructions = new Instructions(instructionsFile);
            RunnerEvents.reset();
            StaticFields.reset();
            Recorder.open(instructions);
        } catch (IOException | RuntimeException e) {
            // A test may start a JVM with our arguments that outlives the file. Without a trace nothing is recorded.
            return false;
        }
        try {
            ValueHooks.propertiesReplaced();
            if (!installed) {
                installed = true;
                Transformer.install(Jvm.instrumentation);
                NativeHooks.audit();
            }
        } catch (UnmodifiableClassException | RuntimeException | LinkageError | InternalError e) {
            Recorder.unrecordable("the agent cannot hook this JVM", e);
        }
        return true;
    }
}
