package org.ekstazi.agent.jdk;

import java.io.File;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodType;
import java.lang.reflect.Field;
import java.nio.file.Path;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;
import org.ekstazi.agent.runtime.ThreadState;
import org.ekstazi.agent.util.UnsafeAccess;

/**
 * The agent's own access to paths and files. Tests mock {@code File}, {@code Files} and {@code FileSystems}, so this
 * class reads names from fields, and calls the JDK's native file system directly.
 */
public final class NativeFiles {
    /** The bits of {@code java.io.FileSystem.getBooleanAttributes}. */
    private static final int EXISTS = 1;
    private static final int DIRECTORY = 4;

    private static final UnsafeAccess.Slot FILE_PATH = UnsafeAccess.slot(File.class, "path");
    private static final UnsafeAccess.Slot ZIP_PATH = UnsafeAccess.slot(ZipFile.class, "name", "filePath");
    private static final UnsafeAccess.Slot ENTRY_NAME = UnsafeAccess.slot(ZipEntry.class, "name");

    private static final Object FILE_SYSTEM = fileSystem();
    private static final MethodHandle ATTRIBUTES =
            UnsafeAccess.method(FILE_SYSTEM, MethodType.methodType(int.class, File.class), "getBooleanAttributes0", "getBooleanAttributes");
    private static final MethodHandle LENGTH = UnsafeAccess.method(FILE_SYSTEM, MethodType.methodType(long.class, File.class), "getLength0", "getLength");
    private static final MethodHandle CANONICAL = UnsafeAccess.method(FILE_SYSTEM, MethodType.methodType(String.class, String.class), "canonicalize");

    /** {@code java.io} leaves a relative path to the operating system, also where {@code user.dir} has been changed. */
    private static final String PROCESS_FOLDER = canonical(".");

    private NativeFiles() {}

    /** The absolute path of a string, a file or an NIO path. It is null for a mock and for another file system's path. */
    public static String absolute(Object path) {
        if (path instanceof Path) {
            // A provider that wraps the default one passes it the JDK's own paths, so those calls are reported too.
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

    /** What is at an absolute path, as a trace spells it: {@code folder}, {@code file} or {@code absent}. */
    public static String found(String path) {
        try {
            int attributes = path.indexOf(0) < 0 ? (int) ATTRIBUTES.invokeExact(file(path)) : 0;
            return (attributes & DIRECTORY) != 0 ? "folder" : (attributes & EXISTS) != 0 ? "file" : "absent";
        } catch (Throwable e) {
            throw UnsafeAccess.unchecked(e);
        }
    }

    /** The size of the file at an absolute path, or 0. */
    static long length(String path) throws Throwable {
        return (long) LENGTH.invokeExact(file(path));
    }

    /** The path with links and dots resolved, or the path itself if that fails. */
    static String canonical(String path) {
        try {
            return (String) CANONICAL.invokeExact(path);
        } catch (java.io.IOException e) {
            return path;
        } catch (Throwable e) {
            throw UnsafeAccess.unchecked(e);
        }
    }

    private static File file(String path) throws Throwable {
        Object file = UnsafeAccess.allocate(File.class);
        FILE_PATH.set(file, path);
        return (File) file;
    }

    private static String absoluteInNio(Path path) {
        ThreadState threadState = ThreadState.current();
        boolean muted = threadState.muted;
        threadState.muted = true;
        try {
            return path.toAbsolutePath().toString();
        } finally {
            threadState.muted = muted;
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
                UnsafeAccess.Slot slot = new UnsafeAccess.Slot(field);
                return slot.reference(slot.base());
            }
        }
        throw new IllegalStateException("java.io.File has no file system");
    }
}
