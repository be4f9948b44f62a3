package org.ekstazi.plugin;

import java.io.File;
import java.util.List;
import java.util.function.Supplier;
import org.apache.maven.execution.MavenSession;
import org.apache.maven.project.MavenProject;
import org.eclipse.aether.RepositorySystem;
import org.eclipse.aether.RepositorySystemSession;
import org.eclipse.aether.artifact.Artifact;
import org.eclipse.aether.artifact.DefaultArtifact;
import org.eclipse.aether.repository.RemoteRepository;
import org.eclipse.aether.resolution.ArtifactRequest;
import org.eclipse.aether.resolution.ArtifactResolutionException;
import org.ekstazi.loader.Binary;
import org.ekstazi.packaged.PackagedBinary;

/** Takes the binary from the repositories that the plugin came from, when it is first needed in a build. */
final class ResolvedBinary implements Supplier<String> {
    private final RepositorySystem system;
    private final RepositorySystemSession session;
    private final List<RemoteRepository> repositories;
    private boolean hasTried;
    private String path;

    ResolvedBinary(RepositorySystem system, MavenSession session, MavenProject project) {
        this.system = system;
        this.session = session.getRepositorySession();
        this.repositories = project.getRemotePluginRepositories();
    }

    /** Returns null if there is no binary that starts. */
    @Override
    public synchronized String get() {
        if (!hasTried) {
            hasTried = true;
            try {
                PackagedBinary binary = PackagedBinary.forThisMachine();
                path = binary == null ? null : binary.install(() -> resolve(binary));
            } catch (InterruptedException interruption) {
                Thread.currentThread().interrupt();
            } catch (Exception | LinkageError failure) {
                Binary.print(PackagedBinary.warning(failure));
            }
        }
        return path;
    }

    private File resolve(PackagedBinary binary) throws ArtifactResolutionException {
        Artifact artifact = new DefaultArtifact(
                PackagedBinary.GROUP, PackagedBinary.ARTIFACT, binary.classifier, PackagedBinary.EXTENSION, binary.version);
        return system.resolveArtifact(session, new ArtifactRequest(artifact, repositories, null)).getArtifact().getFile();
    }
}
