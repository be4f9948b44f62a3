package org.ekstazi.agent;

import java.io.File;
import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.lang.invoke.MethodType;
import java.nio.channels.AsynchronousFileChannel;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributeView;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.Set;
import java.util.function.BiPredicate;

/** The proofs of the hooks for files. They work in a folder of their own, which goes with the run's. */
final class FileProofs {
    private FileProofs() {}

    static void run(Witness witness, File folder, Set<String> loaded) throws Throwable {
        folder.mkdir();
        witness.expect("File.mkdir", "write", folder);
        streams(witness, new File(folder, "stream"));
        file(witness, folder, new File(folder, "file"));
        nativeLibrary(witness, new File(folder, "absent"));
        // The name of a temporary file comes from this class, which is slow to start.
        if (loaded.contains("java.security.SecureRandom")) {
            witness.expect("File.createTempFile", "made", File.createTempFile(SelfTest.NAME, null, folder));
        }
        if (loaded.contains("java.nio.file.FileSystem")) {
            nioContent(witness, folder.toPath().resolve("content"), loaded);
            nioQuestions(witness, folder.toPath(), folder.toPath().resolve("content"));
            nioChanges(witness, folder.toPath(), folder.toPath().resolve("content"));
        }
        // The hook matters only where this class is on the stack of a read.
        if (loaded.contains("java.nio.file.FileTreeIterator")) {
            find(witness, folder);
        }
    }

    private static void streams(Witness witness, File file) throws IOException {
        new FileOutputStream(file).close();
        witness.expect("FileOutputStream", "replace", file);
        new FileOutputStream(file, true).close();
        witness.expect("FileOutputStream", "write", file);
        new FileInputStream(file).close();
        witness.expect("FileInputStream", "read", file);
        new RandomAccessFile(file, "rw").close();
        witness.expect("RandomAccessFile", "read", file, "write", file);
    }

    private static void file(Witness witness, File folder, File file) throws IOException {
        String before = Disk.found(file.getPath());
        file.createNewFile();
        witness.expect("File.createNewFile", "write", file);
        Witness.hears("found", before + " " + Disk.found(file.getPath()) + " " + Disk.found(folder.getPath()));
        witness.expect("the native file system", "found", "absent file folder");
        file.exists();
        witness.expect("File.exists", "probe", file);
        file.isFile();
        witness.expect("File.isFile", "probe", file);
        file.isDirectory();
        witness.expect("File.isDirectory", "probe", file);
        file.canRead();
        witness.expect("File.canRead", "probe", file);
        file.canWrite();
        witness.expect("File.canWrite", "probe", file);
        file.canExecute();
        witness.expect("File.canExecute", "probe", file);
        file.lastModified();
        witness.expect("File.lastModified", "probe", file);
        file.length();
        witness.expect("File.length", "measure", file);
        folder.list();
        witness.expect("File.list", "list", folder);
        folder.listFiles();
        witness.expect("File.listFiles", "list", folder);
        File renamed = new File(folder, "renamed");
        file.renameTo(renamed);
        witness.expect("File.renameTo", "read", file, "replace", renamed);
        renamed.delete();
        witness.expect("File.delete", "remove", renamed);
    }

    /** It calls what {@code System.load} calls, since that prints a warning from Java 24 on. */
    private static void nativeLibrary(Witness witness, File absent) throws Throwable {
        try {
            Heap.method(Runtime.getRuntime(), MethodType.methodType(void.class, Class.class, String.class), "load0")
                    .invokeExact(FileProofs.class, absent.getPath());
        } catch (UnsatisfiedLinkError expected) {
            // Only the attempt matters.
        }
        witness.expect("System.load", "read", absent);
    }

    private static void nioContent(Witness witness, Path file, Set<String> loaded) throws IOException {
        Files.newOutputStream(file).close();
        witness.expect("Files.newOutputStream", "replace", file);
        Files.newInputStream(file).close();
        witness.expect("Files.newInputStream", "read", file);
        Files.readAllBytes(file);
        witness.expect("Files.readAllBytes", "read", file);
        Files.newByteChannel(file).close();
        witness.expect("Files.newByteChannel", "read", file);
        FileChannel.open(file).close();
        witness.expect("FileChannel.open", "read", file);
        if (loaded.contains("java.nio.channels.AsynchronousFileChannel")) {
            AsynchronousFileChannel.open(file).close();
            witness.expect("AsynchronousFileChannel.open", "read", file);
        }
    }

    /** Which hook answers differs between versions. One that measures a file also sees whether it is there. */
    private static void nioQuestions(Witness witness, Path folder, Path file) throws IOException {
        Files.exists(file);
        witness.expect("Files.exists", "look", file);
        Files.notExists(file);
        witness.expect("Files.notExists", "look", file);
        Files.isDirectory(file);
        witness.expect("Files.isDirectory", "look", file);
        Files.isRegularFile(file);
        witness.expect("Files.isRegularFile", "look", file);
        Files.isSymbolicLink(file);
        witness.expect("Files.isSymbolicLink", "look", file);
        Files.isReadable(file);
        witness.expect("Files.isReadable", "look", file);
        Files.isWritable(file);
        witness.expect("Files.isWritable", "look", file);
        Files.isExecutable(file);
        witness.expect("Files.isExecutable", "look", file);
        file.toRealPath();
        witness.expect("Path.toRealPath", "look", file);
        try {
            Files.readSymbolicLink(file);
        } catch (IOException expected) {
            // It is no link.
        }
        witness.expect("Files.readSymbolicLink", "look", file);
        Files.size(file);
        witness.expect("Files.size", "measure", file);
        Files.readAttributes(file, "size");
        witness.expect("Files.readAttributes", "measure", file);
        Files.getFileAttributeView(file, BasicFileAttributeView.class).readAttributes();
        witness.expect("Files.getFileAttributeView", "measure", file);
        Files.newDirectoryStream(folder).close();
        witness.expect("Files.newDirectoryStream", "list", folder);
    }

    private static void nioChanges(Witness witness, Path folder, Path file) throws IOException {
        Path made = Files.createDirectory(folder.resolve("made"));
        witness.expect("Files.createDirectory", "write", made);
        Path copy = Files.copy(file, folder.resolve("copy"));
        witness.expect("Files.copy", "read", file, "write", copy);
        Path moved = Files.move(copy, folder.resolve("moved"));
        witness.expect("Files.move", "read", copy, "write", moved, "remove", copy);
        Files.delete(moved);
        witness.expect("Files.delete", "remove", moved);
        // Both links would replace a folder, so they fail alike where links are allowed and where they are not.
        try {
            Files.createLink(made, file);
        } catch (IOException expected) {
            // Only the attempt matters.
        }
        witness.expect("Files.createLink", "read", file, "write", made);
        try {
            Files.createSymbolicLink(made, file);
        } catch (IOException expected) {
            // Only the attempt matters.
        }
        witness.expect("Files.createSymbolicLink", "write", made);
    }

    private static void find(Witness witness, File folder) throws IOException {
        Files.find(folder.toPath(), 0, new BiPredicate<Path, BasicFileAttributes>() {
            @Override
            public boolean test(Path path, BasicFileAttributes attributes) {
                return true;
            }
        }).close();
        witness.expect("Files.find", "find", "");
    }
}
