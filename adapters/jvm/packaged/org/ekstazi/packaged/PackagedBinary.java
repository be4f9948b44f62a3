package org.ekstazi.packaged;

import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.math.BigInteger;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.Properties;
import java.util.UUID;
import java.util.concurrent.Callable;
import java.util.zip.GZIPInputStream;

/**
 * The binary that was released with a plugin. A repository has it compressed and without its executable bit, so it is
 * unpacked into the user's cache. The plugin's jar has its checksum, and no other file is accepted.
 */
public final class PackagedBinary {
    /** The group of the artifact. */
    public static final String GROUP = "rs.ekstazi";
    /** The name of the artifact. */
    public static final String ARTIFACT = "ekstazi";
    /** The extension of the artifact's files. */
    public static final String EXTENSION = "gz";

    /** The version of the artifact. */
    public final String version;
    /** The classifier of this platform's file. */
    public final String classifier = Machine.classifier();

    private final String sha256;
    private final long size;

    private PackagedBinary(Properties list) {
        version = list.getProperty("version");
        sha256 = list.getProperty(classifier + ".sha256");
        size = Long.parseLong(list.getProperty(classifier + ".size", "0"));
    }

    /** Returns null if the release has no binary for this platform, or if the plugin was built without any. */
    public static PackagedBinary forThisMachine() throws IOException {
        Properties list = new Properties();
        try (InputStream text = PackagedBinary.class.getResourceAsStream("binaries.properties")) {
            if (text != null) {
                list.load(text);
            }
        }
        PackagedBinary binary = new PackagedBinary(list);
        return binary.sha256 == null ? null : binary;
    }

    /** The warning for a failure of any step, after which a plugin looks on PATH. */
    public static String warning(Object cause) {
        return "warning: ekstazi cannot use the binary that comes with its plugin, and looks on PATH: " + cause;
    }

    /**
     * Returns the path of the binary, once it has been seen to start.
     *
     * @param resolver gives the artifact's file, and is called only if the cache lacks the binary
     */
    public String install(Callable<File> resolver) throws Exception {
        File folder = new File(Machine.cache(), "bin/" + version + "-" + sha256.substring(0, 16));
        File binary = new File(folder, Machine.program("ekstazi"));
        if (!isWhole(binary)) {
            unpack(resolver.call(), binary);
        }
        checkThatItStarts(binary);
        return binary.getPath();
    }

    private boolean isWhole(File binary) {
        return binary.length() == size && binary.canExecute();
    }

    private void unpack(File artifact, File binary) throws IOException, NoSuchAlgorithmException {
        // A temporary file would be private, and other users may share the cache.
        Path draft = Files.createDirectories(binary.toPath().getParent()).resolve(UUID.randomUUID() + ".part");
        try {
            if (!decompress(artifact, draft).equals(sha256)) {
                throw new IOException(artifact + " is not the file that was released with the plugin");
            }
            if (!draft.toFile().setExecutable(true, false)) {
                throw new IOException("cannot make " + binary + " executable");
            }
            Files.move(draft, binary.toPath(), StandardCopyOption.ATOMIC_MOVE);
        } catch (IOException failure) {
            // Windows does not replace a file that another build has just unpacked and started.
            if (!isWhole(binary)) {
                throw failure;
            }
        } finally {
            Files.deleteIfExists(draft);
        }
    }

    /** Returns the checksum of what it wrote. */
    private static String decompress(File artifact, Path target) throws IOException, NoSuchAlgorithmException {
        MessageDigest digest = MessageDigest.getInstance("SHA-256");
        byte[] buffer = new byte[1 << 16];
        try (InputStream packed = Files.newInputStream(artifact.toPath());
                InputStream input = new GZIPInputStream(packed, buffer.length);
                OutputStream output = Files.newOutputStream(target)) {
            for (int count = input.read(buffer); count >= 0; count = input.read(buffer)) {
                digest.update(buffer, 0, count);
                output.write(buffer, 0, count);
            }
        }
        return String.format("%064x", new BigInteger(1, digest.digest()));
    }

    /** It does not start on a system with another C library, or an older one. */
    private static void checkThatItStarts(File binary) throws IOException, InterruptedException {
        Process process = new ProcessBuilder(binary.getPath(), "--version").redirectErrorStream(true).start();
        process.getOutputStream().close();
        StringBuilder said = new StringBuilder();
        try (InputStream output = process.getInputStream()) {
            for (int next = output.read(); next >= 0; next = output.read()) {
                said.append((char) next);
            }
        }
        if (process.waitFor() != 0) {
            throw new IOException(binary + " does not start: " + said.toString().trim());
        }
    }
}
