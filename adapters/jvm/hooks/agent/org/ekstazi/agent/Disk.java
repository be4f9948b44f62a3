package org.ekstazi.agent;

import java.io.File;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodType;
import java.lang.reflect.Field;
import java.nio.file.Path;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;

/**
 * Paths and files as the agent needs them. Tests mock {@code File}, {@code Files} and {@code FileSystems}, so it reads
 * names from fields, and asks the JDK's native file system directly.
 */
final class Disk {
    /** The bits of {@code java.io.FileSystem.getBooleanAttributes}. */
    private static final int EXISTS = 1;
    private static final int DIRECTORY = 4;

    private static final Heap.Slot FILE_PATH = Heap.slot(File.class, "path");
    private static final Heap.Slot ZIP_PATH = Heap.slot(ZipFile.class, "name", "filePath");
    private static final Heap.Slot ENTRY_NAME = Heap.slot(ZipEntry.class, "name");

    private static final Object FILE_SYSTEM = fileSystem();
    private static final MethodHandle ATTRIBUTES =
            Heap.method(FILE_SYSTEM, MethodType.methodType(int.class, File.class), "getBooleanAttributes0", "getBooleanAttributes");
    private static final MethodHandle CANONICAL = Heap.method(FILE_SYSTEM, MethodType.methodType(String.class, String.class), "canonicalize");

    /** {@code java.io} leaves a relative path to the operating system, also where {@code user.dir} has been changed. */
    private static final String PROCESS_FOLDER = canonical(".");

    private Disk() {}

    /** The absolute path of a string, a file or an NIO path. It is null for a mock and for another file system's path. */
    static String absolute(Object path) {
        if (path instanceof Path) {
            // A provider that wraps the JDK's own passes the JDK's paths on to it, and those arrive here too.
            return path.getClass().getName().startsWith("sun.nio.fs.") ? absoluteInNio((Path) path) : null;
        }
        return absoluteInIo(path instanceof File ? (String) FILE_PATH.reference(path) : (String) path);
    }

    /** The absolute path of an archive, or null for a mock. */
    static String pathOfZip(Object zip) {
        return absolute(ZIP_PATH.reference(zip));
    }

    static String nameOfEntry(Object entry) {
        return entry == null ? null : (String) ENTRY_NAME.reference(entry);
    }

    /** What is at an absolute path, in the words of a trace. */
    static String found(String path) {
        try {
            Object file = Heap.allocate(File.class);
            FILE_PATH.set(file, path);
            int attributes = path.indexOf(0) < 0 ? (int) ATTRIBUTES.invokeExact((File) file) : 0;
            return (attributes & DIRECTORY) != 0 ? "folder" : (attributes & EXISTS) != 0 ? "file" : "absent";
        } catch (Throwable e) {
            throw Heap.unchecked(e);
        }
    }

    /** The path without links and dots, or the path itself if nothing can be reached through it. */
    static String canonical(String path) {
        try {
            return (String) CANONICAL.invokeExact(path);
        } catch (java.io.IOException e) {
            return path;
        } catch (Throwable e) {
            throw Heap.unchecked(e);
        }
    }

    private static String absoluteInNio(Path path) {
        Strand strand = Strand.current();
        boolean muted = strand.muted;
        strand.muted = true;
        try {
            return path.toAbsolutePath().toString();
        } finally {
            strand.muted = muted;
        }
    }

    private static String absoluteInIo(String path) {
        if (path == null) {
            return null;
        } else if (File.separatorChar == '/' ? path.startsWith("/") : path.startsWith("\\\\") || path.startsWith(":\\", 1)) {
            return path;
        } else if (File.separatorChar != '/' && (path.startsWith("\\") || path.startsWith(":", 1))) {
            // Windows completes such a path with a drive, or with that drive's own working folder.
            return canonical(path);
        }
        String folder = PROCESS_FOLDER;
        return path.isEmpty() ? folder : (folder.endsWith(File.separator) ? folder : folder.concat(File.separator)).concat(path);
    }

    private static Object fileSystem() {
        for (Field field : File.class.getDeclaredFields()) {
            if (field.getType().getName().equals("java.io.FileSystem")) {
                Heap.Slot slot = new Heap.Slot(field);
                return slot.reference(slot.base());
            }
        }
        throw new IllegalStateException("java.io.File has no file system");
    }
}
