package org.ekstazi.agent.instrument;

import java.io.ByteArrayOutputStream;
import java.io.DataOutputStream;
import java.io.File;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.io.RandomAccessFile;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.zip.Adler32;
import java.util.zip.CRC32;
import org.ekstazi.agent.runtime.ThreadState;

/**
 * Keeps rewritten classes between runs, so that a JVM seldom needs to load, run and compile ASM.
 *
 * <p>The file starts with the CRC-32 of the rest. Each entry has its key, its length and the rewritten class. A key is a
 * checksum of all that goes into the rewriting, and the file's name covers the agent's version. A missing or damaged file
 * only costs time.
 */
public final class RewrittenClasses {
    private static final int LARGEST_FILE = 32 << 20;
    private static final int ENTRY_HEADER = Long.BYTES + Integer.BYTES;

    private static final Map<Long, byte[]> EARLIER = new ConcurrentHashMap<>();
    /** Those that this JVM has defined. */
    private static final Map<Long, byte[]> USED = new ConcurrentHashMap<>();
    private static volatile File file;
    private static volatile boolean hasNew;

    private RewrittenClasses() {}

    /** Reads the file, if there is one. It must happen before any hook is in place. */
    public static void open(File given) {
        file = given;
        // No class may be loaded from inside the transformer.
        key(new byte[0], "");
        if (given == null || given.length() > LARGEST_FILE) {
            return;
        }
        try (RandomAccessFile stream = new RandomAccessFile(given, "r")) {
            byte[] bytes = new byte[(int) stream.length()];
            stream.readFully(bytes);
            ByteBuffer entries = ByteBuffer.wrap(bytes);
            boolean isWhole = bytes.length > Long.BYTES && entries.getLong() == sum(bytes, Long.BYTES);
            while (isWhole && entries.hasRemaining()) {
                long key = entries.getLong();
                byte[] rewritten = new byte[entries.getInt()];
                entries.get(rewritten);
                EARLIER.put(key, rewritten);
            }
        } catch (IOException e) {
            // Every class is then rewritten anew.
        }
    }

    /** Saves this JVM's classes, and as many of the earlier ones as fit. Several JVMs may do so at once. */
    public static void save() {
        File kept = file;
        if (kept == null || !hasNew) {
            return;
        }
        ThreadState threadState = ThreadState.current();
        boolean muted = threadState.muted;
        threadState.muted = true;
        File draft = new File(kept.getPath() + "." + System.nanoTime());
        try {
            ByteArrayOutputStream entries = new ByteArrayOutputStream();
            append(USED, new DataOutputStream(entries));
            append(EARLIER, new DataOutputStream(entries));
            byte[] bytes = entries.toByteArray();
            try (OutputStream stream = new FileOutputStream(draft)) {
                new DataOutputStream(stream).writeLong(sum(bytes, 0));
                stream.write(bytes);
            }
            // Windows does not rename onto a file.
            if (!draft.renameTo(kept) && kept.delete()) {
                draft.renameTo(kept);
            }
        } catch (IOException e) {
            // The next JVM rewrites them again.
        } finally {
            draft.delete();
            threadState.muted = muted;
        }
    }

    /** {@code recipe} has all else that the rewriting depends on. */
    static long key(byte[] original, String recipe) {
        CRC32 first = new CRC32();
        Adler32 second = new Adler32();
        for (byte[] part : new byte[][] {original, recipe.getBytes(StandardCharsets.UTF_8)}) {
            first.update(part, 0, part.length);
            second.update(part, 0, part.length);
        }
        return first.getValue() << 32 | second.getValue();
    }

    /** The rewritten class, or null. */
    static byte[] get(long key) {
        byte[] rewritten = EARLIER.remove(key);
        if (rewritten != null) {
            USED.put(key, rewritten);
        }
        return USED.get(key);
    }

    /** Only for a class whose rewriting has reported nothing, since a later JVM would not report it. */
    static void put(long key, byte[] rewritten) {
        if (file != null && USED.size() < LARGEST_FILE >> 12) {
            USED.put(key, rewritten);
            hasNew = true;
        }
    }

    private static void append(Map<Long, byte[]> classes, DataOutputStream entries) throws IOException {
        for (Map.Entry<Long, byte[]> entry : classes.entrySet()) {
            byte[] rewritten = entry.getValue();
            if (entries.size() + ENTRY_HEADER + rewritten.length < LARGEST_FILE / 2) {
                entries.writeLong(entry.getKey());
                entries.writeInt(rewritten.length);
                entries.write(rewritten);
            }
        }
    }

    private static long sum(byte[] bytes, int start) {
        CRC32 sum = new CRC32();
        sum.update(bytes, start, bytes.length - start);
        return sum.getValue();
    }
}
