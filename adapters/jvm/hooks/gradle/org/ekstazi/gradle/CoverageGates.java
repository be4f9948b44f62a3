package org.ekstazi.gradle;

import java.util.Set;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import org.gradle.api.Task;
import org.gradle.api.provider.Provider;
import org.gradle.api.services.BuildService;
import org.gradle.api.services.BuildServiceParameters;
import org.gradle.api.specs.Spec;

/** The coverage gates that the binary has told this build to skip. */
public abstract class CoverageGates implements BuildService<BuildServiceParameters.None> {
    final Set<String> skipped = ConcurrentHashMap.newKeySet();
    /**
     * Distinguishes this build from the daemon's next one. The configuration cache does not store a service, so the id
     * is always new.
     */
    final String buildId = UUID.randomUUID().toString();

    /** Gradle makes the instance. */
    public CoverageGates() {}

    static final class NotSkipped implements Spec<Task> {
        private final Provider<CoverageGates> gates;

        NotSkipped(Provider<CoverageGates> gates) {
            this.gates = gates;
        }

        @Override
        public boolean isSatisfiedBy(Task task) {
            return !gates.get().skipped.contains(task.getPath());
        }
    }
}
