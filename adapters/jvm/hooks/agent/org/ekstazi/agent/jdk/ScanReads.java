package org.ekstazi.agent.jdk;

import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.ekstazi.agent.runtime.Instructions;

/**
 * Tells which uses of the project's classes and resources are part of a scan. A use that a hooked scan's question
 * stands for is dropped. Any other gets the note {@code scan WHO}, by which the binary finds those who can get the
 * scan's answer. For a class file, a number follows that stands for this one read.
 */
final class ScanReads {
    /** The note of a reader that sees a class's header and annotations, and no private method without annotations. */
    static final String ANNOTATIONS = "annotations";
    /** The note of a reader that sees all of a class but the bodies of its methods. */
    static final String DECLARATIONS = "declarations";

    private static final String SCAN = "scan ";

    /** The resource names of the folders that some library has listed. */
    private static final Set<String> LISTED = ConcurrentHashMap.newKeySet();

    private ScanReads() {}

    /** The line to write in place of this one, or null for none. It is the same array if nothing changes. */
    static String[] refine(Instructions instructions, String[] line, Origin origin) {
        if (line[0].equals("file") && line.length == 5) {
            String resource = instructions.resourceName(line[3]);
            if (resource != null) {
                return refine(line, line[1], resource, !line[2].equals("absent"), origin);
            }
        } else if (line[0].equals("use") && line[1].equals("resource")) {
            return refine(line, "read", line[2], true, origin);
        } else if (line[0].equals("use") && line[1].equals("resource-listing") && line[2].equals("**")) {
            Scan scan = Scan.current();
            return scan != null && scan.isWalker(origin.asker) ? null : byLibrary(line, origin);
        }
        return asWhole(line, origin);
    }

    private static String[] refine(String[] line, String action, String resource, boolean exists, Origin origin) {
        boolean reads = action.equals("read");
        if (reads && ScanHooks.isProjectClass(resource)) {
            return ofClass(line, resource, origin);
        } else if (!reads && !action.equals("list") && !action.equals("probe") && !action.equals("measure")) {
            return asWhole(line, origin);
        }
        Scan scan = Scan.current();
        if (!reads && scan != null && scan.coversWalk(origin.asker, resource)) {
            return null;
        } else if (action.equals("list") && origin.note.equals(Origin.LIBRARY)) {
            LISTED.add(resource);
            return byLibrary(line, origin);
        }
        // A file that a library reads during a test may end up anywhere, as a migration does in a database. One that it
        // finds while it discovers tests defines those tests.
        boolean isFound = exists && (!reads || origin.isDiscovering) && LISTED.contains(resource.substring(0, Math.max(0, resource.lastIndexOf('/'))));
        return isFound ? byLibrary(line, origin) : asWhole(line, origin);
    }

    private static String[] ofClass(String[] line, String resource, Origin origin) {
        long read = ClassReaderHooks.opened(resource);
        Scan scan = Scan.current();
        if (scan != null && (scan.walkerReadsClasses && scan.isWalker(origin.asker) || origin.note.equals(ANNOTATIONS) && scan.coversClass(resource))) {
            return null;
        } else if (origin.note.equals(Origin.PROJECT)) {
            return withNote(line, SCAN + Origin.PROJECT + " " + read);
        }
        return origin.note.equals(Origin.LIBRARY) ? withNote(line, SCAN + origin.asker + " " + read) : line;
    }

    private static String[] byLibrary(String[] line, Origin origin) {
        return origin.note.equals(Origin.LIBRARY) ? withNote(line, SCAN + origin.asker) : asWhole(line, origin);
    }

    /** A reader of class files takes no less of any other input than other code does. */
    private static String[] asWhole(String[] line, Origin origin) {
        String note = line[line.length - 1];
        boolean isOfReader = note.equals(origin.note) && (note.equals(ANNOTATIONS) || note.equals(DECLARATIONS));
        return isOfReader && !line[line.length - 2].endsWith(".class") ? withNote(line, origin.noteOfCaller) : line;
    }

    private static String[] withNote(String[] line, String note) {
        String[] changed = line.clone();
        changed[line.length - 1] = note;
        return changed;
    }
}
