package org.ekstazi.maven;

import java.io.File;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.maven.execution.MojoExecutionEvent;

/** What the binary has ordered for the mojos that judge tests after they ran, by module. */
final class LaterChecks {
    private static final String VERIFY = "org.apache.maven.plugins:maven-failsafe-plugin:verify";

    final Set<String> skippedGates = ConcurrentHashMap.newKeySet();
    final Set<String> skippedVerifications = ConcurrentHashMap.newKeySet();
    final Set<String> verificationsThatAllowNoTests = ConcurrentHashMap.newKeySet();
    /** The summaries of executions in which we may have skipped every test. */
    final Set<Path> optionalSummaries = ConcurrentHashMap.newKeySet();

    static Path plain(File file) {
        return file.toPath().toAbsolutePath().normalize();
    }

    void adjust(MojoExecutionEvent event) throws ReflectiveOperationException {
        String module = Names.module(event.getProject());
        boolean verifies = Names.goal(event.getExecution()).equals(VERIFY);
        if (verifies && verificationsThatAllowNoTests.contains(module)) {
            Members.set(event.getMojo(), "failIfNoTests", false);
        }
        File[] summaries = verifies && !optionalSummaries.isEmpty() ? (File[]) Members.get(event.getMojo(), "summaryFiles") : null;
        if (summaries != null) {
            Members.set(event.getMojo(), "summaryFiles", Arrays.stream(summaries)
                    .filter(file -> file.exists() || !optionalSummaries.contains(plain(file)))
                    .toArray(File[]::new));
        }
        if (verifies && skippedVerifications.contains(module)
                || CoverageGates.isGate(event.getExecution()) && skippedGates.contains(module)) {
            Members.set(event.getMojo(), "skip", true);
        }
    }
}
