package org.ekstazi.maven;

import java.io.File;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.maven.execution.MojoExecutionEvent;
import org.ekstazi.hook.Reflection;

/**
 * Applies the binary's commands to the mojos that check the results after the tests: `failsafe:verify` and the coverage
 * gates.
 */
final class ResultChecks {
    private static final String VERIFY = "org.apache.maven.plugins:maven-failsafe-plugin:verify";

    final Set<String> skippedGates = ConcurrentHashMap.newKeySet();
    final Set<String> skippedVerifications = ConcurrentHashMap.newKeySet();
    /** By module, how many executions of Failsafe skipped classes. */
    final Map<String, Integer> partialExecutions = new ConcurrentHashMap<>();
    /** By module, a search for each partial execution that is not yet known to have a test in any shard. */
    final Map<String, List<TestSearch>> searches = new ConcurrentHashMap<>();
    /** The summaries of executions in which we may have skipped every test. */
    final Set<Path> optionalSummaries = ConcurrentHashMap.newKeySet();

    static Path normalised(File file) {
        return file.toPath().toAbsolutePath().normalize();
    }

    void adjust(MojoExecutionEvent event) throws ReflectiveOperationException, IOException {
        String module = Names.module(event.getProject());
        boolean verifies = Names.goal(event.getExecution()).equals(VERIFY);
        if (verifies && Boolean.TRUE.equals(Reflection.get(event.getMojo(), "failIfNoTests")) && skippedTests(module)) {
            Reflection.set(event.getMojo(), "failIfNoTests", false);
        }
        File[] summaries = verifies && !optionalSummaries.isEmpty() ? (File[]) Reflection.get(event.getMojo(), "summaryFiles") : null;
        if (summaries != null) {
            Reflection.set(event.getMojo(), "summaryFiles", Arrays.stream(summaries)
                    .filter(file -> file.exists() || !optionalSummaries.contains(normalised(file)))
                    .toArray(File[]::new));
        }
        if (verifies && skippedVerifications.contains(module)
                || CoverageGates.isGate(event.getExecution()) && skippedGates.contains(module)) {
            Reflection.set(event.getMojo(), "skip", true);
        }
    }

    private boolean skippedTests(String module) throws ReflectiveOperationException, IOException {
        List<TestSearch> open = searches.getOrDefault(module, Collections.emptyList());
        if (partialExecutions.getOrDefault(module, 0) > open.size()) {
            return true;
        }
        for (TestSearch search : open) {
            if (search.findsTests()) {
                return true;
            }
        }
        return false;
    }
}
