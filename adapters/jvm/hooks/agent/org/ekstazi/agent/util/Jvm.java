package org.ekstazi.agent.util;

import java.lang.instrument.Instrumentation;

/** What the JVM gave the agent at start-up. It is apart from {@link UnsafeAccess}, whose initialiser needs it. */
public final class Jvm {
    public static Instrumentation instrumentation;

    private Jvm() {}
}
