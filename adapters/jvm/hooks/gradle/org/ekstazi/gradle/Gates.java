package org.ekstazi.gradle;

import java.util.Set;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import org.gradle.api.Task;
import org.gradle.api.provider.Provider;
import org.gradle.api.services.BuildService;
import org.gradle.api.services.BuildServiceParameters;
import org.gradle.api.specs.Spec;

/** The coverage gates that this build has been told to skip. */
public abstract class Gates implements BuildService<BuildServiceParameters.None> {
    final Set<String> skipped = ConcurrentHashMap.newKeySet();
    /** Tells this build from the daemon's next one, since the configuration cache does not keep a service. */
    final String buildId = UUID.randomUUID().toString();

    /** Gradle makes the instance. */
    public Gates() {}

    static final class NotSkipped implements Spec<Task> {
        private final Provider<Gates> gates;

        NotSkipped(Provider<Gates> gates) {
            this.gates = gates;
        }

        @Override
        public boolean isSatisfiedBy(Task task) {
            return !gates.get().skipped.contains(task.getPath());
        }
    }
}
