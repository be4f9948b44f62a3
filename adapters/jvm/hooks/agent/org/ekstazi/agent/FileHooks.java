package org.ekstazi.agent;

import java.io.File;
import java.nio.file.OpenOption;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.util.Arrays;
import java.util.Set;

/** What the JDK calls before it touches a file or a resource. A path comes as a string, a file or an NIO path. */
public final class FileHooks {
    private static final Use PROBE = new FileUse("probe");
    private static final Use MEASURE = new FileUse("measure");
    private static final Use READ = new FileUse("read");
    private static final Use LIST = new FileUse("list");
    private static final Use WRITE = new FileUse("write");
    private static final Use REPLACE = new FileUse("replace");
    private static final Use REMOVE = new FileUse("remove");
    private static final Use LOOK_UP = Use.of("resource-presence");
    private static final Use ENTRY = new ResourceUse("resource");
    private static final Use ENTRIES = new ResourceUse("resource-listing");
    private static final Use MADE = new Use("made") {
        @Override
        String[] describe(Plan plan, String path, Origin origin) {
            return new String[] {"file", "replace", "absent", path};
        }
    };

    /** The bit of {@code RandomAccessFile}'s mode that allows writing. */
    private static final int READ_WRITE = 2;

    private static final String DOT_FOLDER = "." + File.separator;

    /** Whether a test made a link, through which its own folders can lead to real inputs. */
    private static volatile boolean linked;

    /** Whether {@code Files.find} was called, whose stream alone shows the attributes that it reads. */
    private static volatile boolean streamsShowAttributes;

    private FileHooks() {}

    public static void find() {
        if (!Witness.hears("find", "")) {
            streamsShowAttributes = true;
        }
    }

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

    /** Makes a file or a folder unless one is there, and tells the caller which it was. */
    public static void create(Object path) {
        report(PROBE, path);
        report(WRITE, path);
    }

    public static void madeTemporary(Object file) {
        MADE.report(Disk.absolute(file));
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
            // It may fail, and leave a file that is an input.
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
        if (!Witness.isListening()) {
            linked = true;
        }
    }

    /** A class loader is asked for a resource. Reading it is an event of its own. */
    public static void resource(Object resource) {
        String name = (String) resource;
        if (name != null && name.endsWith(".class")) {
            TypeHooks.lookUp(name.substring(0, name.length() - ".class".length()).replace('/', '.'));
        } else {
            LOOK_UP.report(name);
            LibraryHooks.askForResource(name);
        }
    }

    public static void zipEntry(Object zip, Object entry) {
        Plan plan = Recorder.plan;
        String name = Disk.nameOfEntry(entry);
        String path = Disk.pathOfZip(zip);
        if (plan == null || name == null || path == null || Witness.isListening() && Witness.hears("entry", path + "!" + name)) {
            return;
        }
        if (plan.projectJars.contains(path)) {
            ENTRY.report(name);
        } else if (!name.endsWith(".class")) {
            LibraryHooks.readEntry(library(plan, path));
        }
    }

    public static void zipLookUp(Object zip, Object name) {
        Plan plan = Recorder.plan;
        // Every search for a class passes here, and is reported as one.
        if (plan == null || name == null || ((String) name).endsWith(".class")) {
            return;
        }
        String path = Disk.pathOfZip(zip);
        if (Witness.isListening()) {
            Witness.hears("entry-presence", path + "!" + name);
        } else if (plan.projectJars.contains(path)) {
            LOOK_UP.report((String) name);
        }
    }

    public static void zipEntries(Object zip) {
        Plan plan = Recorder.plan;
        String path = Disk.pathOfZip(zip);
        if (plan == null || path == null || Witness.hears("entries", path)) {
            return;
        }
        if (plan.projectJars.contains(path)) {
            ENTRIES.report("**");
        } else if (library(plan, path) != null) {
            LibraryHooks.scan();
        }
    }

    /** A package is asked for what its jar's manifest says. */
    public static void manifest(Object self) {
        ENTRY.report("META-INF/MANIFEST.MF");
    }

    /** The library at an absolute path, as the plan spells it, or null. */
    private static String library(Plan plan, String path) {
        String spelling = !plan.libraries.contains(path) && path.contains(DOT_FOLDER) ? Disk.canonical(path) : path;
        return plan.libraries.contains(spelling) ? spelling : null;
    }

    private static boolean has(Set<?> options, OpenOption option) {
        return options != null && options.contains(option);
    }

    private static void report(Use use, Object path) {
        Plan plan = Recorder.plan;
        String name = plan == null ? null : Disk.absolute(path);
        if (name == null) {
            return;
        }
        if (use == PROBE || use == MEASURE) {
            Witness.hears("look", name);
            // Loaders look for every class of every library in the project's folders.
            if (name.endsWith(".class") && plan.inProjectFolder(name)) {
                return;
            }
        }
        String library = library(plan, name);
        if (library == null) {
            use.report(name);
            if (linked && use != REMOVE) {
                use.report(Disk.canonical(name));
            }
        } else if (use == READ) {
            LibraryHooks.scan();
        } else if (use == MEASURE) {
            LibraryHooks.readEntry(library);
        }
    }

    private static final class FileUse extends Use {
        private final String action;

        FileUse(String action) {
            super(action);
            this.action = action;
        }

        @Override
        String[] describe(Plan plan, String path, Origin origin) {
            boolean isOwnJar = plan.projectJars.contains(path);
            if (origin.isRunner
                    || origin.isLoading && plan.inProjectFolder(path)
                    || isOwnJar && (origin.isInZipFile || !action.equals("read"))) {
                return null;
            }
            return new String[] {"file", isOnlyProbe(origin) ? "probe" : action, Disk.found(path), path, origin.note};
        }

        @Override
        boolean isNarrow(Origin origin) {
            return isOnlyProbe(origin) || super.isNarrow(origin);
        }

        private boolean isOnlyProbe(Origin origin) {
            return this == MEASURE && (origin.asksForKind || origin.streamsPaths && !streamsShowAttributes);
        }
    }

    private static final class ResourceUse extends Use {
        private final String kind;

        ResourceUse(String kind) {
            super(kind);
            this.kind = kind;
        }

        @Override
        String[] describe(Plan plan, String name, Origin origin) {
            return origin.isLoading || origin.isRunner ? null : new String[] {"use", kind, name, origin.note};
        }
    }
}
