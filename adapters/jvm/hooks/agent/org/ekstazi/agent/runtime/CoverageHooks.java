package org.ekstazi.agent.runtime;

import java.util.ArrayList;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Set;
import org.ekstazi.agent.util.LineFormat;

/**
 * Reports which of JaCoCo's probes were hit in each segment. A probe is a flag, so those that are set are cleared at each
 * boundary, and all are set again before JaCoCo reads them. A hit between a look at a flag and its clearing is not lost:
 * the flag was set already.
 */
public final class CoverageHooks {
    private static final List<ProbedClass> CLASSES = new ArrayList<>();
    private static final Set<boolean[]> KNOWN = Collections.newSetFromMap(new IdentityHashMap<boolean[], Boolean>());
    /** Whether JaCoCo has read its probes, after which they stay set. */
    private static boolean isRestored;

    private CoverageHooks() {}

    /** A class gets its probes from JaCoCo. */
    public static boolean[] probes(boolean[] probes, Object name, long id) {
        Instructions instructions = Recorder.instructions;
        if (instructions != null && instructions.measuresCoverage && instructions.type(((String) name).replace('/', '.')) != null) {
            synchronized (CLASSES) {
                if (KNOWN.add(probes)) {
                    CLASSES.add(new ProbedClass((String) name, id, probes));
                }
            }
        }
        return probes;
    }

    /** JaCoCo is about to read or to reset its probes. */
    public static void collect() {
        synchronized (Recorder.class) {
            Instructions instructions = Recorder.instructions;
            if (instructions != null && instructions.measuresCoverage) {
                Recorder.writeLines(take("last"));
            }
            synchronized (CLASSES) {
                for (int i = 0; i < CLASSES.size() && !isRestored; i++) {
                    CLASSES.get(i).restore();
                }
                isRestored = true;
            }
        }
    }

    /** The trace's lines for the hits since the last call. The caller holds the recorder's lock. */
    static String take(String which) {
        StringBuilder lines = new StringBuilder();
        synchronized (CLASSES) {
            if (isRestored) {
                return Recorder.isInUnit() ? LineFormat.join("covered", "late") : "";
            }
            for (ProbedClass type : CLASSES) {
                type.take(lines);
            }
        }
        return lines.append(LineFormat.join("covered", which, Integer.toString(Recorder.segments))).toString();
    }

    private static final class ProbedClass {
        private final String name;
        private final long id;
        private final boolean[] probes;
        /** The hits of earlier segments. */
        private final boolean[] taken;

        ProbedClass(String name, long id, boolean[] probes) {
            this.name = name;
            this.id = id;
            this.probes = probes;
            this.taken = new boolean[probes.length];
        }

        void take(StringBuilder lines) {
            byte[] bits = null;
            for (int i = 0; i < probes.length; i++) {
                if (probes[i]) {
                    bits = bits != null ? bits : new byte[(probes.length + 7) / 8];
                    bits[i / 8] |= (byte) (1 << i % 8);
                    taken[i] = true;
                    probes[i] = false;
                }
            }
            if (bits != null) {
                StringBuilder digits = new StringBuilder();
                for (byte eight : bits) {
                    digits.append(Character.forDigit(eight >> 4 & 15, 16)).append(Character.forDigit(eight & 15, 16));
                }
                lines.append(LineFormat.join("probes", name, Long.toHexString(id), Integer.toString(probes.length), digits.toString()));
            }
        }

        void restore() {
            for (int i = 0; i < probes.length; i++) {
                // Another thread may set a flag meanwhile, so none is written back as it was.
                if (taken[i]) {
                    probes[i] = true;
                }
            }
        }
    }
}
