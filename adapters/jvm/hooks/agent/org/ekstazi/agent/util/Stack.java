package org.ekstazi.agent.util;

import java.util.Iterator;

/**
 * The frames of the thread that creates it, the innermost first. Most readers need only the first few, and describing a
 * frame costs far more than capturing it. So on Java 8, which describes them one by one, that waits until it is read.
 * Later releases use {@link KnownFrames}. A frame has no line number that can be trusted.
 */
public final class Stack implements Iterable<StackTraceElement> {
    private static final JavaLangAccess ON_JAVA_8 = onJava8();

    private final Throwable captured = new Throwable();
    private final StackTraceElement[] frames =
            ON_JAVA_8 == null ? KnownFrames.describe(captured) : new StackTraceElement[ON_JAVA_8.getStackTraceDepth(captured)];

    @Override
    public Iterator<StackTraceElement> iterator() {
        return new Iterator<StackTraceElement>() {
            /** The first frame is that of the constructor. */
            private int next = 1;

            @Override
            public boolean hasNext() {
                return next < frames.length;
            }

            @Override
            public StackTraceElement next() {
                if (frames[next] == null) {
                    frames[next] = ON_JAVA_8.getStackTraceElement(captured, next);
                }
                return frames[next++];
            }
        };
    }

    private static JavaLangAccess onJava8() {
        try {
            JavaLangAccess access = SharedSecrets.getJavaLangAccess();
            Throwable sample = new Throwable();
            return access.getStackTraceDepth(sample) > 0 && access.getStackTraceElement(sample, 0) != null ? access : null;
        } catch (LinkageError later) {
            return null;
        }
    }

    /** A placeholder for the type of this name in {@code sun.misc}, as those in {@code Inline} are. */
    private interface JavaLangAccess {
        int getStackTraceDepth(Throwable thrown);

        StackTraceElement getStackTraceElement(Throwable thrown, int index);
    }

    /** The same. */
    private static final class SharedSecrets {
        static JavaLangAccess getJavaLangAccess() {
            return null;
        }
    }
}
