package org.ekstazi.maven;

/**
 * The agent in Maven's own JVM, where `ekstazi run` loads it for tests that are not forked. It records nothing until it
 * is started.
 */
final class DormantAgent {
    private DormantAgent() {}

    static boolean isLoaded() {
        try {
            agent();
            return true;
        } catch (ClassNotFoundException absent) {
            return false;
        }
    }

    /** Returns false where the agent is busy with another execution. */
    static boolean start(String instructionsFile) throws ReflectiveOperationException {
        return (Boolean) agent().getMethod("start", String.class).invoke(null, instructionsFile);
    }

    static void stop() throws ReflectiveOperationException {
        agent().getMethod("stop").invoke(null);
    }

    private static Class<?> agent() throws ClassNotFoundException {
        return Class.forName("org.ekstazi.agent.Agent", true, null);
    }
}
