package org.ekstazi.agent.jdk;

import java.io.File;
import java.nio.file.OpenOption;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.util.Arrays;
import java.util.Set;
import org.ekstazi.agent.runtime.Instructions;
import org.ekstazi.agent.runtime.Recorder;
import org.ekstazi.agent.runtime.SelfTestLog;
import org.ekstazi.agent.runtime.ThreadState;
import org.ekstazi.agent.runtime.Witness;
import org.ekstazi.agent.util.UnsafeAccess;

/** The hooks that the JDK calls before it touches a file or a resource. A path is a string, a file or an NIO path. */
public final class FileHooks {
    private static final FileReporter PROBE = new FileReporter("probe", Witness.PROBE);
    private static final FileReporter MEASURE = new FileReporter("measure", Witness.PROBE);
    private static final FileReporter READ = new FileReporter("read", Witness.READ);
    private static final FileReporter LIST = new FileReporter("list", Witness.LIST);
    private static final FileReporter WRITE = new FileReporter("write", Witness.WRITE);
    private static final FileReporter REPLACE = new FileReporter("replace", Witness.WRITE);
    private static final FileReporter REMOVE = new FileReporter("remove", Witness.WRITE);
    private static final FileReporter RESOLVE = new FileReporter("resolve", Witness.PROBE);
    private static final InputReporter LOOK_UP = InputReporter.of("resource-presence");
    private static final InputReporter ENTRY = new ResourceReporter("resource");
    private static final InputReporter ENTRIES = new ResourceReporter("resource-listing");
    private static final InputReporter MADE = new InputReporter("made") {
        @Override
        String[] describe(Instructions instructions, String path, Origin origin) {
            return new String[] {"file", "replace", "absent", path};
        }
    };

    /** The bit of {@code RandomAccessFile}'s mode that allows writing. */
    private static final int READ_WRITE = 2;

    private static final String DOT_FOLDER = "." + File.separator;

    /** The class of the archives that the JDK keeps open for {@code jar:} addresses. */
    private static final String CACHED_ARCHIVE = "sun.net.www.protocol.jar.URLJarFile";

    private FileHooks() {}

    public static void probe(Object path) {
        report(PROBE, path);
    }

    public static void measure(Object path) {
        report(MEASURE, path);
    }

    public static void read(Object path) {
        report(READ, path);
    }

    public static void list(Object path) {
        report(LIST, path);
    }

    public static void remove(Object path) {
        report(REMOVE, path);
    }

    /** The JDK creates a file or a folder unless it exists. The caller learns whether it did, so this is a read too. */
    public static void create(Object path) {
        report(PROBE, path);
        report(WRITE, path);
    }

    public static void madeTemporary(Object file) {
        String path = NativeFiles.absolute(file);
        if (path != null) {
            Witness.expect(Witness.WRITE, path);
            MADE.report(path);
        }
    }

    public static void output(Object path, int append) {
        report(append != 0 ? WRITE : REPLACE, path);
    }

    public static void randomAccess(Object path, int mode) {
        if ((mode & READ_WRITE) != 0) {
            create(path);
        }
        report(READ, path);
    }

    public static void channel(Object path, Object openOptions) {
        Set<?> options = (Set<?>) openOptions;
        boolean writes = has(options, StandardOpenOption.WRITE) || has(options, StandardOpenOption.APPEND);
        if (writes && has(options, StandardOpenOption.TRUNCATE_EXISTING) && has(options, StandardOpenOption.CREATE)) {
            report(REPLACE, path);
        } else if (writes && has(options, StandardOpenOption.CREATE) && !has(options, StandardOpenOption.READ)) {
            report(WRITE, path);
        } else if (writes) {
            create(path);
        }
        if (!writes || has(options, StandardOpenOption.READ)) {
            report(READ, path);
        }
    }

    public static void copy(Object source, Object target, Object copyOptions) {
        report(READ, source);
        if (copyOptions != null && Arrays.asList((Object[]) copyOptions).contains(StandardCopyOption.REPLACE_EXISTING)) {
            report(REPLACE, target);
        } else {
            // The copy fails if the target exists, and the old target is then still an input.
            create(target);
        }
    }

    public static void move(Object source, Object target, Object copyOptions) {
        if (copyOptions != null && Arrays.asList((Object[]) copyOptions).contains(StandardCopyOption.ATOMIC_MOVE)) {
            rename(source, target);
        } else {
            copy(source, target, copyOptions);
            report(REMOVE, source);
        }
    }

    public static void rename(Object source, Object target) {
        report(READ, source);
        report(REPLACE, target);
        report(REMOVE, source);
    }

    public static void hardLink(Object link, Object existing) {
        copy(existing, link, null);
    }

    public static void symbolicLink(Object link) {
        create(link);
        Witness.noteLinks(!SelfTestLog.isActive());
    }

    public static void compare(Object path, Object other) {
        report(PROBE, path);
        report(PROBE, other);
    }

    public static void resolve(Object path) {
        report(RESOLVE, path);
    }

    // A SecureDirectoryStream takes paths that are relative to its own stream's folder.

    public static void channelIn(Object stream, Object path, Object openOptions) {
        channel(inFolderOf(stream, path), openOptions);
    }

    public static void listIn(Object stream, Object path) {
        list(inFolderOf(stream, path));
    }

    public static void measureIn(Object stream, Object path) {
        measure(inFolderOf(stream, path));
    }

    public static void removeIn(Object stream, Object path) {
        remove(inFolderOf(stream, path));
    }

    public static void moveIn(Object stream, Object source, Object other, Object target) {
        rename(inFolderOf(stream, source), inFolderOf(UnsafeAccess.field(other, "ds"), target));
    }

    /** A class loader is asked for a resource. Reading the resource is reported separately. */
    public static void resource(Object resource) {
        String name = (String) resource;
        if (name != null && name.endsWith(".class")) {
            if (!ScanHooks.coversClass(name)) {
                TypeHooks.lookUp(name.substring(0, name.length() - ".class".length()).replace('/', '.'));
            }
        } else {
            LOOK_UP.report(name);
            LibraryHooks.resourceRequested(name);
        }
    }

    public static void zipEntry(Object zip, Object entry) {
        Instructions instructions = Recorder.instructions;
        String name = NativeFiles.nameOfEntry(entry);
        String path = NativeFiles.pathOfZip(zip);
        if (instructions == null || name == null || path == null || SelfTestLog.isActive() && SelfTestLog.captures("entry", path + "!" + name)) {
            return;
        }
        // The parser's own classes may load between an opening and the parse.
        if (!name.endsWith(".class")) {
            ParserHooks.forgetOpening();
        }
        if (instructions.projectJars.contains(path)) {
            ParserHooks.open(ENTRY, name, entry);
        } else if (!name.endsWith(".class")) {
            String library = library(instructions, path);
            LibraryHooks.readEntry(library);
            // An archive that stays open may have been opened for another test.
            READ.report(library == null ? path : null);
        }
    }

    public static void zipLookUp(Object zip, Object name) {
        Instructions instructions = Recorder.instructions;
        // Every search for a class passes here, but TypeHooks reports those searches.
        if (instructions == null || name == null || ((String) name).endsWith(".class")) {
            return;
        }
        String path = NativeFiles.pathOfZip(zip);
        if (SelfTestLog.isActive()) {
            SelfTestLog.captures("entry-presence", path + "!" + name);
        } else if (instructions.projectJars.contains(path)) {
            LOOK_UP.report((String) name);
        } else if (zip.getClass().getName().equals(CACHED_ARCHIVE) && library(instructions, path) == null) {
            READ.report(path);
        }
    }

    public static void zipEntries(Object zip) {
        Instructions instructions = Recorder.instructions;
        String path = NativeFiles.pathOfZip(zip);
        if (instructions == null || path == null || SelfTestLog.captures("entries", path)) {
            return;
        }
        if (instructions.projectJars.contains(path)) {
            ENTRIES.report("**");
        } else if (library(instructions, path) != null) {
            LibraryHooks.scan();
        } else {
            READ.report(path);
        }
    }

    /** A package is asked for what its jar's manifest says. */
    public static void manifest(Object self) {
        ENTRY.report("META-INF/MANIFEST.MF");
    }

    /** The library at an absolute path, as the instructions spell it, or null. */
    private static String library(Instructions instructions, String path) {
        String spelling = !instructions.libraries.contains(path) && path.contains(DOT_FOLDER) ? NativeFiles.canonical(path) : path;
        return instructions.libraries.contains(spelling) ? spelling : null;
    }

    private static Path inFolderOf(Object stream, Object path) {
        ThreadState threadState = ThreadState.current();
        boolean muted = threadState.muted;
        threadState.muted = true;
        try {
            Path folder = (Path) UnsafeAccess.field(stream, "dir");
            return folder == null || path == null ? folder : path.getClass() == folder.getClass() ? folder.resolve((Path) path) : null;
        } finally {
            threadState.muted = muted;
        }
    }

    private static boolean has(Set<?> options, OpenOption option) {
        return options != null && options.contains(option);
    }

    private static void report(FileReporter reporter, Object path) {
        Instructions instructions = Recorder.instructions;
        String name = instructions == null ? null : NativeFiles.absolute(path);
        if (name == null) {
            return;
        }
        Witness.expect(reporter.uses, name);
        if (reporter == PROBE || reporter == MEASURE || reporter == RESOLVE) {
            SelfTestLog.captures("look", name);
            // Class loaders look in the project's folders for every class of every library.
            if (name.endsWith(".class") && instructions.inProjectFolder(name)) {
                return;
            }
        }
        if (reporter == READ ? BuildReaders.takesRead(instructions, name) : (reporter == LIST || reporter == MEASURE) && BuildReaders.takesWalk(instructions, name, reporter == LIST)) {
            return;
        }
        String library = library(instructions, name);
        if (library == null) {
            if (reporter == READ && !SelfTestLog.isActive()) {
                ParserHooks.open(READ, name, null);
            } else {
                reporter.report(name);
            }
            // A path in a test's scratch folder can then lead to a real input.
            if (reporter != REMOVE && Witness.noteLinks(false)) {
                reporter.report(NativeFiles.canonical(name));
            }
        } else if (reporter == READ) {
            LibraryHooks.scan();
        } else if (reporter == MEASURE) {
            LibraryHooks.readEntry(library);
        }
    }

    private static final class FileReporter extends InputReporter {
        private final String action;
        /** What the witness may expect to see. */
        final int uses;

        FileReporter(String action, int uses) {
            super(action);
            this.uses = uses;
            this.action = action;
        }

        @Override
        String[] describe(Instructions instructions, String path, Origin origin) {
            boolean isOwnJar = instructions.projectJars.contains(path);
            if (origin.isRunner
                    || origin.isLoading && instructions.inProjectFolder(path)
                    || isOwnJar && (origin.isInZipFile || !action.equals("read"))) {
                return null;
            }
            String verb = !path.endsWith(".class") && Loggers.isCalling(instructions) ? Loggers.VERB : "file";
            return new String[] {verb, isOnlyProbe(origin) ? "probe" : action, NativeFiles.found(path), path, origin.note};
        }

        @Override
        boolean isPlainlyNoInput(Instructions instructions, String path) {
            return instructions.inProjectFolder(path) && Origin.isLoading(instructions);
        }

        @Override
        boolean coversOnlyPart(Origin origin) {
            // A library's listing may be dropped, and must not hide a later one by the project.
            return isOnlyProbe(origin) || this == LIST && !origin.note.equals(Origin.PROJECT) || super.coversOnlyPart(origin);
        }

        private boolean isOnlyProbe(Origin origin) {
            return this == MEASURE && origin.asksForKind;
        }
    }

    private static final class ResourceReporter extends InputReporter {
        private final String kind;

        ResourceReporter(String kind) {
            super(kind);
            this.kind = kind;
        }

        @Override
        String[] describe(Instructions instructions, String name, Origin origin) {
            return origin.isLoading || origin.isRunner ? null : new String[] {"use", kind, name, origin.note};
        }
    }
}
