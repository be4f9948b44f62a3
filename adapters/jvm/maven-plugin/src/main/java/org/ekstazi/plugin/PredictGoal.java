package org.ekstazi.plugin;

import java.util.List;
import java.util.function.Function;
import javax.inject.Inject;
import org.apache.maven.execution.MavenSession;
import org.apache.maven.plugins.annotations.Execute;
import org.apache.maven.plugins.annotations.LifecyclePhase;
import org.apache.maven.plugins.annotations.Mojo;
import org.codehaus.plexus.PlexusContainer;
import org.ekstazi.loader.Binary;
import org.ekstazi.loader.Loader;

/** Compiles, runs no test, and prints the test classes that would be skipped. */
@Mojo(name = "predict", defaultPhase = LifecyclePhase.INITIALIZE, threadSafe = true)
@Execute(phase = LifecyclePhase.PROCESS_TEST_CLASSES)
public final class PredictGoal extends Goal {
    private final PlexusContainer container;

    /** Maven calls this. */
    @Inject
    public PredictGoal(PlexusContainer container) {
        this.container = container;
    }

    @Override
    public void execute() {
        offerBinary();
        @SuppressWarnings("unchecked")
        Function<MavenSession, List<String>> prediction = (Function<MavenSession, List<String>>)
                Binary.create("org.ekstazi.maven.Prediction", container, session, "every test would run");
        if (prediction == null) {
            return;
        }
        Object before = session.getRepositorySession().getData().get(Loader.optionsKey(project));
        publishOptions();
        try {
            for (String name : prediction.apply(session)) {
                getLog().info("NonAffected:: " + name.replace('.', '/') + ".java");
            }
        } finally {
            session.getRepositorySession().getData().set(Loader.optionsKey(project), before);
        }
    }
}
