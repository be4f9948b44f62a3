package org.ekstazi.agent.util;

import java.util.Collections;
import java.util.Set;
import java.util.Spliterator;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.Stream;

/**
 * A question that the innermost frames of this thread answer. A {@link Stack} costs by the whole depth, which under a
 * framework is hundreds of frames. From Java 9 on, a search costs only by the frames that it reads.
 */
public abstract class StackSearch<T> {
    /** About how many frames a search reads, with the agent's own. */
    private static final int USUAL_DEPTH = 14;
    /** A {@code StackWalker}, or null on Java 8. */
    private static final Object WALKER = walker();

    private T answer;
    private boolean isAnswered;
    /** The frame that is being read, in one of two forms. */
    private StackTraceElement element;
    private Object frame;

    /** Starts with the answer that holds if no frame gives one. */
    protected StackSearch(T otherwise) {
        answer = otherwise;
    }

    /** Reads the next frame that is not the agent's, which is of the class with this name. */
    protected abstract void read(String type);

    public final T run() {
        if (WALKER != null) {
            walk();
            return answer;
        }
        for (StackTraceElement next : new Stack()) {
            element = next;
            offer(next.getClassName());
            if (isAnswered) {
                break;
            }
        }
        return answer;
    }

    /** Ends the search. */
    protected final void answer(T found) {
        answer = found;
        isAnswered = true;
    }

    /** The name of the frame's method. */
    protected final String method() {
        return element != null ? element.getMethodName() : ((StackWalker.StackFrame) frame).getMethodName();
    }

    protected final boolean isNative() {
        return element != null ? element.isNativeMethod() : ((StackWalker.StackFrame) frame).isNativeMethod();
    }

    private void walk() {
        try {
            ((StackWalker) WALKER).walk(new Walk());
        } catch (InternalError e) {
            // The walker makes its frames by reflection, and wraps what that throws. A test may expect to overflow its stack.
            Throwable cause = e.getCause() == null ? null : e.getCause().getCause();
            throw cause instanceof VirtualMachineError ? (VirtualMachineError) cause : e;
        }
    }

    private void offer(String type) {
        if (!ClassNames.isAgent(type)) {
            read(type);
        }
    }

    private static Object walker() {
        try {
            // A stack trace has the frames of reflection too.
            Object option = Class.forName("java.lang.StackWalker$Option").getField("SHOW_REFLECT_FRAMES").get(null);
            return StackWalker.getInstance(Collections.singleton(option), USUAL_DEPTH);
        } catch (ReflectiveOperationException onJava8) {
            return null;
        }
    }

    private final class Walk implements Function<Stream<Object>, Object> {
        @Override
        public Object apply(Stream<Object> stream) {
            Spliterator<Object> frames = stream.spliterator();
            Step step = new Step();
            boolean hasMore = true;
            while (hasMore && !isAnswered) {
                hasMore = frames.tryAdvance(step);
            }
            return null;
        }
    }

    private final class Step implements Consumer<Object> {
        @Override
        public void accept(Object next) {
            frame = next;
            offer(((StackWalker.StackFrame) next).getClassName());
        }
    }

    /** A placeholder for the type of this name in {@code java.lang}, as those in {@code Inline} are. */
    private abstract static class StackWalker {
        static StackWalker getInstance(Set<Object> options, int depth) {
            return null;
        }

        abstract Object walk(Function<Stream<Object>, Object> reader);

        interface StackFrame {
            String getClassName();

            String getMethodName();

            boolean isNativeMethod();
        }
    }
}
