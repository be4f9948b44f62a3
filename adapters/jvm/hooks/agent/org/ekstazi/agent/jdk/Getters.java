package org.ekstazi.agent.jdk;

import java.lang.reflect.Method;
import org.ekstazi.agent.runtime.ThreadState;

/** Asks a library's object by reflection, so that the agent needs no library to compile. */
final class Getters {
    private Getters() {}

    /** The result of a public method without arguments, or null if it cannot be called. */
    static Object call(Object target, String name) {
        ThreadState threadState = ThreadState.current();
        boolean muted = threadState.muted;
        threadState.muted = true;
        try {
            Method method = target.getClass().getMethod(name);
            method.setAccessible(true);
            return method.invoke(target);
        } catch (ReflectiveOperationException | RuntimeException | LinkageError unexpected) {
            return null;
        } finally {
            threadState.muted = muted;
        }
    }
}
