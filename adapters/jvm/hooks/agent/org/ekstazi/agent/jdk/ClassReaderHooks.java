package org.ekstazi.agent.jdk;

import java.util.concurrent.atomic.AtomicLong;
import org.ekstazi.agent.runtime.Collector;
import org.ekstazi.agent.runtime.Recorder;
import org.ekstazi.agent.runtime.ThreadState;
import org.ekstazi.agent.util.ClassNames;
import org.ekstazi.agent.util.WeakIdentityMap;

/**
 * The hooks in every copy of ASM's {@code ClassReader}, under whatever package. They report that a read of a class file
 * showed no method's body: the stream went straight into a reader, and the reader was told to skip the code.
 */
public final class ClassReaderHooks {
    private static final int SKIP_CODE = 1;
    /** The name of a state that no unit inherits, and the note on its lines before the number of a read. */
    private static final String WITHOUT_CODE = "without-code";
    /** The streams that the JDK gives for a file or a resource. Any other may show the bytes to someone else. */
    private static final String[] STREAMS = {
        "java.io.FileInputStream", "java.io.BufferedInputStream", "sun.nio.ch.", "sun.net.www.protocol.jar.", "java.util.zip.ZipFile$"};

    private static final InputReporter CLASS_FILE = InputReporter.of("resource");
    private static final AtomicLong READS = new AtomicLong();
    private static final ThreadLocal<Read> LAST = new ThreadLocal<>();
    /** The readers that have skipped the code so far, each with its class file. */
    private static final WeakIdentityMap<Object, String> SKIPPING = new WeakIdentityMap<>();

    private ClassReaderHooks() {}

    /** This thread opens a class file of the project. Returns the number of that read. */
    static long opened(String resource) {
        Read read = new Read(resource, READS.incrementAndGet());
        LAST.set(read);
        return read.number;
    }

    /** A reader is made from a stream. */
    public static void stream(Object stream) {
        Read read = LAST.get();
        if (read != null) {
            read.isInReader = stream != null && ClassNames.startsWithAny(stream.getClass().getName(), STREAMS);
        }
    }

    public static void accept(Object reader, int options) {
        if ((options & SKIP_CODE) == 0) {
            showsCode(reader);
            return;
        }
        Read read = takeRead(reader);
        ThreadState threadState = ThreadState.current();
        if (read != null && !threadState.muted) {
            threadState.muted = true;
            try {
                SKIPPING.put(reader, read.resource);
                String note = WITHOUT_CODE + " " + read.number;
                Recorder.writeOnce(Recorder.state(WITHOUT_CODE), WITHOUT_CODE, note, "use", "resource", read.resource, note);
            } finally {
                threadState.muted = false;
            }
        }
    }

    /** A reader visits the code, or someone goes through its constants, which include those of the code. */
    public static void showsCode(Object reader) {
        if (READS.get() > 0) {
            takeRead(reader);
            String resource = SKIPPING.get(reader);
            if (resource != null) {
                CLASS_FILE.reportForCaller(resource);
                LAST.set(null);
            }
        }
    }

    /** This thread's last read, if this reader has its bytes and is used for the first time. */
    private static Read takeRead(Object reader) {
        Read read = LAST.get();
        if (read == null || !read.isInReader) {
            return null;
        }
        LAST.set(null);
        return read.segment == Recorder.segment && read.resource.equals(Getters.call(reader, "getClassName") + ".class") ? read : null;
    }

    private static final class Read {
        final String resource;
        final long number;
        final Collector segment = Recorder.segment;
        boolean isInReader;

        Read(String resource, long number) {
            this.resource = resource;
            this.number = number;
        }
    }
}
