package org.ekstazi.maven;

/** The agent that may wait in Maven's own JVM, on the boot class path, for tests that are not forked. */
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
    static boolean start(String planFile) throws ReflectiveOperationException {
        return (Boolean) agent().getMethod("start", String.class).invoke(null, planFile);
    }

    static void stop() throws ReflectiveOperationException {
        agent().getMethod("stop").invoke(null);
    }

    private static Class<?> agent() throws ClassNotFoundException {
        return Class.forName("org.ekstazi.agent.Agent", true, null);
    }
}
