package org.ekstazi.agent.selftest;

import java.util.List;
import java.util.Set;
import org.ekstazi.agent.runtime.Recorder;

/** Lets a program in another package run the self-test's checks. */
public final class SelfTestAccess {
    public static List<String> failedChecks(Set<String> loaded) throws Throwable {
        return SelfTest.failedChecks(Recorder.instructions.traces, loaded);
    }
}
