package org.ekstazi.agent.runtime;

import java.lang.invoke.MethodType;
import java.nio.charset.StandardCharsets;
import org.ekstazi.agent.util.UnsafeAccess;

/**
 * Gives commands to the witness, which sees child processes and native code. `docs/design/witness.md` explains it. It is
 * loaded only when a test starts a program or loads native code. The numbers are those of {@code ekstazi_native::witness}.
 */
public final class Witness {
    public static final int PROBE = 1;
    public static final int READ = 1 << 2;
    public static final int LIST = 1 << 3;
    public static final int WRITE = 1 << 4;

    private static final int OPEN = 1;
    private static final int WATCH_ALL = 3;
    private static final int BEGIN_START = 4;
    private static final int END_START = 5;
    private static final int POSITION = 6;
    private static final int LINKS = 7;
    private static final int EXPECT_PATH = 8;
    private static final int EXPECT_PORT = 9;
    private static final int LABEL = 10;

    /** This process's id once the witness is loaded, and otherwise not above zero. */
    static volatile long process;
    /** Whether it watches every thread, so that the hooks must tell it what they explain. */
    public static volatile boolean watchesAll;

    private static boolean hasTried;
    private static volatile boolean hasLinks;

    private Witness() {}

    /** Loads the witness unless that was tried before, and says whether it is there. The thread must be muted. */
    public static synchronized boolean load(Instructions instructions) {
        if (!hasTried && instructions.witnessPath != null) {
            hasTried = true;
            try {
                // From Java 24 on, System.load would print a warning.
                UnsafeAccess.method(Runtime.getRuntime(), MethodType.methodType(void.class, Class.class, String.class), "load0")
                        .invokeExact(Witness.class, instructions.witnessLibrary);
                process = execute(OPEN, 0, bytes(instructions.witnessPath.concat("\0")));
            } catch (Throwable e) {
                // The binary sees that there was no witness, and has those tests run always.
            }
            noteLinks(hasLinks);
        }
        return isLoaded();
    }

    public static boolean isLoaded() {
        return process > 0;
    }

    /** Has every thread watched from now on, if that can be done. The thread must be muted. */
    public static synchronized void watchAll(Instructions instructions) {
        if (!watchesAll && load(instructions)) {
            watchesAll = true;
            execute(WATCH_ALL, 0, null);
        }
    }

    /** Labels the child that this thread is about to start, and has it followed. If this gives true, {@link #endStart} is due. */
    public static boolean beginStart(long label, boolean follows) {
        return isLoaded() && execute(LABEL, label, null) == 0 && follows && execute(BEGIN_START, 0, null) == 0;
    }

    public static void endStart(boolean hasBegun) {
        if (isLoaded() && execute(LABEL, 0, null) == 0 && hasBegun) {
            execute(END_START, 0, null);
        }
    }

    /** Says that a hook has seen this thread's next use of a path. */
    public static void expect(int uses, String path) {
        if (watchesAll) {
            execute(EXPECT_PATH, uses, bytes(path));
        }
    }

    /** Says that a hook has seen this thread's next connection, by its port or by zero for a local socket. */
    public static void expect(int port) {
        if (watchesAll) {
            execute(EXPECT_PORT, port, null);
        }
    }

    /** Says whether any test or child has made a symbolic link, after noting that one has if {@code isMade}. */
    public static boolean noteLinks(boolean isMade) {
        if (isLoaded() && execute(LINKS, isMade ? 1 : 0, null) > 0 || isMade) {
            hasLinks = true;
        }
        return hasLinks;
    }

    /** How much the witness has logged. */
    static long position() {
        return isLoaded() ? execute(POSITION, 0, null) : 0;
    }

    private static byte[] bytes(String text) {
        return text.getBytes(StandardCharsets.UTF_8);
    }

    private static native long execute(int command, long number, byte[] text);
}
