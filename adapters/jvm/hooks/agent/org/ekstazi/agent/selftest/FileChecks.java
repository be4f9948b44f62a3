package org.ekstazi.agent.selftest;

import java.io.File;
import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.lang.invoke.MethodType;
import java.nio.channels.AsynchronousFileChannel;
import java.nio.channels.FileChannel;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.SecureDirectoryStream;
import java.nio.file.StandardOpenOption;
import java.nio.file.StandardWatchEventKinds;
import java.nio.file.attribute.BasicFileAttributeView;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.Collections;
import java.util.Properties;
import java.util.Set;
import java.util.function.BiPredicate;
import org.ekstazi.agent.jdk.NativeFiles;
import org.ekstazi.agent.runtime.SelfTestLog;
import org.ekstazi.agent.util.UnsafeAccess;

/** The self-test of the hooks for files. It works in a folder of its own, which is deleted with the run's folder. */
final class FileChecks {
    private FileChecks() {}

    static void run(SelfTestLog log, File folder, Set<String> loaded) throws Throwable {
        folder.mkdir();
        log.expect("File.mkdir", "write", folder);
        streams(log, new File(folder, "stream"));
        file(log, folder, new File(folder, "file"));
        nativeLibrary(log, new File(folder, "absent"));
        // The name of a temporary file comes from this class, which is slow to start.
        if (loaded.contains("java.security.SecureRandom")) {
            log.expect("File.createTempFile", "made", File.createTempFile(SelfTest.NAME, null, folder));
        }
        if (loaded.contains("java.nio.file.FileSystem")) {
            nioContent(log, folder.toPath().resolve("content"), loaded);
            nioAttributes(log, folder.toPath(), folder.toPath().resolve("content"));
            nioChanges(log, folder.toPath(), folder.toPath().resolve("content"));
        }
        if (loaded.contains("sun.nio.fs.UnixSecureDirectoryStream")) {
            secureStream(log, folder.toPath());
        }
        // The hook matters only where this class is on the stack of a read.
        if (loaded.contains("java.nio.file.FileTreeIterator")) {
            find(log, folder);
        }
    }

    private static void streams(SelfTestLog log, File file) throws IOException {
        new FileOutputStream(file).close();
        log.expect("FileOutputStream", "replace", file);
        new FileOutputStream(file, true).close();
        log.expect("FileOutputStream", "write", file);
        try (FileInputStream stream = new FileInputStream(file)) {
            log.expect("FileInputStream", "read", file);
            new Properties().load(stream);
            log.expect("Properties.load", "parse", "");
        }
        new RandomAccessFile(file, "rw").close();
        log.expect("RandomAccessFile", "read", file, "write", file);
    }

    private static void file(SelfTestLog log, File folder, File file) throws IOException {
        String before = NativeFiles.found(file.getPath());
        file.createNewFile();
        log.expect("File.createNewFile", "write", file);
        SelfTestLog.captures("found", before + " " + NativeFiles.found(file.getPath()) + " " + NativeFiles.found(folder.getPath()));
        log.expect("the native file system", "found", "absent file folder");
        file.exists();
        log.expect("File.exists", "probe", file);
        file.isFile();
        log.expect("File.isFile", "probe", file);
        file.isDirectory();
        log.expect("File.isDirectory", "probe", file);
        file.canRead();
        log.expect("File.canRead", "probe", file);
        file.canWrite();
        log.expect("File.canWrite", "probe", file);
        file.canExecute();
        log.expect("File.canExecute", "probe", file);
        file.lastModified();
        log.expect("File.lastModified", "probe", file);
        file.setLastModified(0);
        log.expect("File.setLastModified", "probe", file);
        file.setReadOnly();
        log.expect("File.setReadOnly", "probe", file);
        file.setReadable(true);
        log.expect("File.setReadable", "probe", file);
        file.setWritable(true);
        log.expect("File.setWritable", "probe", file);
        file.setExecutable(false);
        log.expect("File.setExecutable", "probe", file);
        file.getTotalSpace();
        log.expect("File.getTotalSpace", "probe", file);
        file.getCanonicalPath();
        log.expect("File.getCanonicalPath", "resolve", file);
        file.length();
        log.expect("File.length", "measure", file);
        folder.list();
        log.expect("File.list", "list", folder);
        folder.listFiles();
        log.expect("File.listFiles", "list", folder);
        File renamed = new File(folder, "renamed");
        file.renameTo(renamed);
        log.expect("File.renameTo", "read", file, "replace", renamed);
        renamed.delete();
        log.expect("File.delete", "remove", renamed);
    }

    /** Calls the method behind {@code System.load}, since {@code System.load} prints a warning from Java 24 on. */
    private static void nativeLibrary(SelfTestLog log, File absent) throws Throwable {
        try {
            UnsafeAccess.method(Runtime.getRuntime(), MethodType.methodType(void.class, Class.class, String.class), "load0")
                    .invokeExact(FileChecks.class, absent.getPath());
        } catch (UnsatisfiedLinkError expected) {
            // Only the attempt matters.
        }
        log.expect("System.load", "read", absent);
    }

    private static void nioContent(SelfTestLog log, Path file, Set<String> loaded) throws IOException {
        Files.newOutputStream(file).close();
        log.expect("Files.newOutputStream", "replace", file);
        Files.newInputStream(file).close();
        log.expect("Files.newInputStream", "read", file);
        Files.readAllBytes(file);
        log.expect("Files.readAllBytes", "read", file);
        Files.newByteChannel(file).close();
        log.expect("Files.newByteChannel", "read", file);
        FileChannel.open(file).close();
        log.expect("FileChannel.open", "read", file);
        if (loaded.contains("java.nio.channels.AsynchronousFileChannel")) {
            AsynchronousFileChannel.open(file).close();
            log.expect("AsynchronousFileChannel.open", "read", file);
        }
    }

    /**
     * Which hook is called differs between JDKs, so {@code look} matches both a probe and a measurement of the file.
     */
    private static void nioAttributes(SelfTestLog log, Path folder, Path file) throws IOException {
        Files.exists(file);
        log.expect("Files.exists", "look", file);
        Files.notExists(file);
        log.expect("Files.notExists", "look", file);
        Files.isDirectory(file);
        log.expect("Files.isDirectory", "look", file);
        Files.isRegularFile(file);
        log.expect("Files.isRegularFile", "look", file);
        Files.isSymbolicLink(file);
        log.expect("Files.isSymbolicLink", "look", file);
        Files.isReadable(file);
        log.expect("Files.isReadable", "look", file);
        // Elsewhere the answer follows from the name.
        if (File.separatorChar == '\\') {
            Files.isHidden(file);
            log.expect("Files.isHidden", "look", file);
        }
        Files.isWritable(file);
        log.expect("Files.isWritable", "look", file);
        Files.isExecutable(file);
        log.expect("Files.isExecutable", "look", file);
        Files.isSameFile(file, folder);
        log.expect("Files.isSameFile", "look", file, "look", folder);
        try {
            Files.getFileStore(file.resolve("absent"));
        } catch (IOException expected) {
            // Only the attempt matters.
        }
        log.expect("Files.getFileStore", "look", file.resolve("absent"));
        try {
            folder.register(null, StandardWatchEventKinds.ENTRY_CREATE);
        } catch (NullPointerException expected) {
            // A real service would start a thread.
        }
        log.expect("Path.register", "look", folder);
        file.toRealPath();
        log.expect("Path.toRealPath", "look", file);
        try {
            Files.readSymbolicLink(file);
        } catch (IOException expected) {
            // The file is not a link.
        }
        log.expect("Files.readSymbolicLink", "look", file);
        Files.size(file);
        log.expect("Files.size", "measure", file);
        Files.readAttributes(file, "size");
        log.expect("Files.readAttributes", "measure", file);
        Files.getFileAttributeView(file, BasicFileAttributeView.class).readAttributes();
        log.expect("Files.getFileAttributeView", "measure", file);
        Files.newDirectoryStream(folder).close();
        log.expect("Files.newDirectoryStream", "list", folder);
    }

    private static void nioChanges(SelfTestLog log, Path folder, Path file) throws IOException {
        Path made = Files.createDirectory(folder.resolve("made"));
        log.expect("Files.createDirectory", "write", made);
        Path copy = Files.copy(file, folder.resolve("copy"));
        log.expect("Files.copy", "read", file, "write", copy);
        Path moved = Files.move(copy, folder.resolve("moved"));
        log.expect("Files.move", "read", copy, "write", moved, "remove", copy);
        Files.delete(moved);
        log.expect("Files.delete", "remove", moved);
        // A folder is in the way of both links, so they fail in the same way whether or not the system allows links.
        try {
            Files.createLink(made, file);
        } catch (IOException expected) {
            // Only the attempt matters.
        }
        log.expect("Files.createLink", "read", file, "write", made);
        try {
            Files.createSymbolicLink(made, file);
        } catch (IOException expected) {
            // Only the attempt matters.
        }
        log.expect("Files.createSymbolicLink", "write", made);
    }

    private static void secureStream(SelfTestLog log, Path folder) throws IOException {
        try (DirectoryStream<Path> opened = Files.newDirectoryStream(folder)) {
            SecureDirectoryStream<Path> stream = (SecureDirectoryStream<Path>) opened;
            Path file = folder.resolve("content");
            Path moved = folder.resolve("moved");
            stream.newByteChannel(file.getFileName(), Collections.singleton(StandardOpenOption.READ)).close();
            log.expect("SecureDirectoryStream.newByteChannel", "read", file);
            stream.newDirectoryStream(folder.resolve("made").getFileName()).close();
            log.expect("SecureDirectoryStream.newDirectoryStream", "list", folder.resolve("made"));
            stream.getFileAttributeView(file.getFileName(), BasicFileAttributeView.class);
            log.expect("SecureDirectoryStream.getFileAttributeView", "measure", file);
            stream.move(file.getFileName(), stream, moved.getFileName());
            log.expect("SecureDirectoryStream.move", "read", file, "replace", moved);
            stream.deleteFile(moved.getFileName());
            log.expect("SecureDirectoryStream.deleteFile", "remove", moved);
        }
    }

    private static void find(SelfTestLog log, File folder) throws IOException {
        Files.find(folder.toPath(), 0, new BiPredicate<Path, BasicFileAttributes>() {
            @Override
            public boolean test(Path path, BasicFileAttributes attributes) {
                return attributes.size() >= 0;
            }
        }).count();
        log.expect("Files.find", "size", folder);
    }
}
