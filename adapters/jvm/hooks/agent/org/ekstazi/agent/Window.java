package org.ekstazi.agent;

/** One thread's stay in one holder of state, or outside all of them. */
final class Window {
    /** Is never active, so a probe that points to it reports. */
    static final Window NONE = new Window(null, Strand.NO_HOLDER);

    /** Where the work goes, or null outside all holders. */
    final Sink sink;
    /** The holder's probe, or one of the negative constants of {@link Strand}. */
    final int holder;

    /** The thread, while this is its innermost window, and otherwise null. */
    Thread activeOn;
    /** Whether an exception can leave the holder unnoticed, as it can a constructor. */
    boolean leaks;

    Window(Sink sink, int holder) {
        this.sink = sink;
        this.holder = holder;
    }
}
