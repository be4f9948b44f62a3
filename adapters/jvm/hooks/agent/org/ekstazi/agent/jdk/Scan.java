package org.ekstazi.agent.jdk;

import java.util.ArrayList;
import java.util.List;

/**
 * A hooked method of a scan that a thread is in. The scan's question has been reported, so the work that only serves to
 * answer it is no input.
 */
final class Scan {
    private static final ThreadLocal<Scan> INNERMOST = new ThreadLocal<>();

    /** The annotations and supertypes of which a class needs one to be taken up, or null if that is not known. */
    String marks;
    /** The folders whose classes were reported with these marks. */
    final List<String> markedFolders = new ArrayList<>(1);

    /** The package of the code that walks {@link #walked}, or null if this method walks nothing. */
    String walker;
    String walked;
    /** Whether the walker also reads each class, to look for the marks. */
    boolean walkerReadsClasses;

    final Scan outer;

    private Scan(Scan outer) {
        this.outer = outer;
    }

    /** The innermost scan of this thread, or null. */
    static Scan current() {
        return INNERMOST.get();
    }

    static Scan enter() {
        Scan scan = new Scan(INNERMOST.get());
        INNERMOST.set(scan);
        return scan;
    }

    static void exit() {
        Scan scan = INNERMOST.get();
        INNERMOST.set(scan == null ? null : scan.outer);
    }

    /** Whether the reported question stands for this scan's look at the class file of this resource name. */
    boolean coversClass(String resource) {
        for (String folder : markedFolders) {
            if (resource.startsWith(folder)) {
                return true;
            }
        }
        return false;
    }

    /** Whether the reported question stands for this class's look at the file or the folder of this resource name. */
    boolean coversWalk(String asker, String resource) {
        return isWalker(asker) && resource.concat("/").startsWith(walked);
    }

    boolean isWalker(String asker) {
        return walker != null && asker != null && asker.startsWith(walker);
    }
}
