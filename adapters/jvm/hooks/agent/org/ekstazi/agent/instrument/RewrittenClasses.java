package org.ekstazi.agent.instrument;

import java.io.BufferedInputStream;
import java.io.BufferedOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.File;
import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.zip.Adler32;
import java.util.zip.CRC32;
import org.ekstazi.agent.runtime.ThreadState;

/**
 * Keeps rewritten classes between runs, so that a JVM seldom needs to load, run and compile ASM.
 *
 * <p>The file has the number of entries, and for each its place, its source, a checksum of all that with the class, and the
 * class. Its name covers the agent's version. A missing or damaged file only costs time.
 */
public final class RewrittenClasses {
    /** The classes are in the tests' heap, so they get a small share of it. */
    private static final long MOST_BYTES = Math.min(16 << 20, Runtime.getRuntime().maxMemory() / 64);

    /** The latest result for each place, which is a class's name with the kind of rewriting. */
    private static final Map<String, Entry> KEPT = new ConcurrentHashMap<>();
    private static final AtomicLong BYTES = new AtomicLong();
    private static volatile File file;
    private static volatile boolean hasNew;

    private RewrittenClasses() {}

    /** Reads the file, if there is one. It must happen before any hook is in place. */
    public static void open(File given) {
        file = given;
        // No class may be loaded from inside the transformer.
        new Key("", new byte[0], "").keeps(new Entry(0, new byte[0]));
        if (given == null) {
            return;
        }
        try (DataInputStream entries = new DataInputStream(new BufferedInputStream(new FileInputStream(given), 1 << 16))) {
            for (int left = entries.readInt(); left > 0; left--) {
                String place = entries.readUTF();
                long source = entries.readLong();
                long sum = entries.readLong();
                int length = entries.readInt();
                if (length < 0 || BYTES.get() + length > MOST_BYTES) {
                    return;
                }
                Entry entry = new Entry(source, new byte[length]);
                entries.readFully(entry.rewritten);
                if (entry.sum(place) != sum) {
                    return;
                }
                add(place, entry);
            }
        } catch (IOException e) {
            // The other classes are then rewritten anew.
        }
    }

    /** Several JVMs may save at once. */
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
            write(draft);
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

    private static void write(File draft) throws IOException {
        List<Map.Entry<String, Entry>> all = new ArrayList<>(KEPT.entrySet());
        try (DataOutputStream entries = new DataOutputStream(new BufferedOutputStream(new FileOutputStream(draft), 1 << 16))) {
            entries.writeInt(all.size());
            for (Map.Entry<String, Entry> next : all) {
                Entry entry = next.getValue();
                entries.writeUTF(next.getKey());
                entries.writeLong(entry.source);
                entries.writeLong(entry.sum(next.getKey()));
                entries.writeInt(entry.rewritten.length);
                entries.write(entry.rewritten);
            }
        }
    }

    private static void add(String place, Entry entry) {
        Entry earlier = KEPT.put(place, entry);
        BYTES.addAndGet(entry.rewritten.length - (earlier == null ? 0 : earlier.rewritten.length));
    }

    private static long checksum(byte[] bytes, String text) {
        CRC32 first = new CRC32();
        Adler32 second = new Adler32();
        for (byte[] part : new byte[][] {bytes, text.getBytes(StandardCharsets.UTF_8)}) {
            first.update(part, 0, part.length);
            second.update(part, 0, part.length);
        }
        return first.getValue() << 32 | second.getValue();
    }

    /** One rewriting of one class. */
    static final class Key {
        private final String place;
        private final long source;

        /** {@code recipe} has all that the result depends on, besides the original and the place. */
        Key(String place, byte[] original, String recipe) {
            this.place = place;
            source = checksum(original, recipe);
        }

        /** The rewritten class, or null. */
        byte[] get() {
            Entry entry = KEPT.get(place);
            return keeps(entry) ? entry.rewritten : null;
        }

        /** Only for a class whose rewriting has reported nothing, since a later JVM would not report it. */
        void put(byte[] rewritten) {
            if (file != null && (KEPT.containsKey(place) || BYTES.get() + rewritten.length <= MOST_BYTES)) {
                add(place, new Entry(source, rewritten));
                hasNew = true;
            }
        }

        private boolean keeps(Entry entry) {
            return entry != null && entry.source == source;
        }
    }

    private static final class Entry {
        /** The checksum of what the class was made from. */
        final long source;
        final byte[] rewritten;

        Entry(long source, byte[] rewritten) {
            this.source = source;
            this.rewritten = rewritten;
        }

        long sum(String place) {
            return checksum(rewritten, place) ^ source;
        }
    }
}
