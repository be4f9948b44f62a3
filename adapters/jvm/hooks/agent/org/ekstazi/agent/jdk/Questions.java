package org.ekstazi.agent.jdk;

import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import org.ekstazi.agent.runtime.Collector;
import org.ekstazi.agent.runtime.HidingHooks;
import org.ekstazi.agent.runtime.Instructions;
import org.ekstazi.agent.runtime.Recorder;
import org.ekstazi.agent.runtime.ThreadState;

/**
 * Reports what reflection asks about a class of the project. There is one line for each keeper, which is a class that
 * may keep the answer for later tests.
 */
final class Questions {
    static final String CONSTRUCTORS = "constructors";
    static final String MEMBER_CLASSES = "member classes";
    static final String PUBLIC_METHODS = "public methods";
    static final String METHODS_NAMED = "methods named ";
    static final String METHODS = "methods";
    /** The declared methods, where a known framework has listed them for its own use. */
    private static final String USABLE_METHODS = "usable methods";
    /** The declared methods, where another library has listed them although no test had called it. */
    private static final String LISTED_METHODS = "listed methods";
    /** The keeper if the JDK has asked, or if the stack was not read. */
    private static final String ANYONE = "anyone";

    /** How often the stack is read for one question. That takes too long for a question in a hot loop. */
    private static final int MOST_WALKS = 200;
    /** A list of methods that may be anyone's counts in full, so more time is spent to avoid that. */
    private static final int MOST_WALKS_FOR_METHODS = 20_000;
    private static final Map<String, AtomicInteger> WALKS = new ConcurrentHashMap<>();

    private Questions() {}

    static void report(Instructions instructions, String type, String question, String name) {
        ThreadState threadState = ThreadState.current();
        long allocated = HidingHooks.allocations(threadState);
        threadState.muted = true;
        try {
            String key = type + "#" + question + name;
            boolean isList = question.equals(METHODS);
            if (!mayWalk(key, isList ? MOST_WALKS_FOR_METHODS : MOST_WALKS)) {
                write(key, ANYONE);
            } else if (isList) {
                reportList(type + "#", new Asker(instructions));
            } else {
                Asker asker = new Asker(instructions);
                write(key, nearestKeeper(asker));
                write(key, asker.project);
            }
        } catch (RuntimeException | LinkageError e) {
            Recorder.unrecordable("the agent could not trace reflection", e);
        } finally {
            threadState.muted = false;
            HidingHooks.hideAllocationsSince(threadState, allocated);
        }
    }

    private static void reportList(String prefix, Asker asker) {
        if (asker.isFramework) {
            write(prefix + USABLE_METHODS, nearestKeeper(asker));
            write(prefix + USABLE_METHODS, asker.project);
        } else if (asker.user != null && !asker.isCalledByTest && !asker.isPlatform) {
            write(prefix + LISTED_METHODS, asker.user);
        } else {
            // A framework's utility is no keeper here, since the one that keeps whole lists has a hook of its own.
            write(prefix + METHODS, asker.isPlatform || asker.user == null && asker.project == null ? ANYONE : asker.user);
            write(prefix + METHODS, asker.project);
        }
        if (!asker.isFramework && asker.nearest != null && !asker.nearest.equals(asker.user)) {
            // It may still keep what it has picked from the list, such as the annotated methods.
            write(prefix + USABLE_METHODS, asker.nearest);
        }
    }

    private static String nearestKeeper(Asker asker) {
        return asker.isPlatform || asker.nearest == null && asker.project == null ? ANYONE : asker.nearest;
    }

    private static boolean mayWalk(String key, int most) {
        AtomicInteger walks = WALKS.get(key);
        if (walks == null) {
            walks = new AtomicInteger();
            WALKS.put(key, walks);
        }
        return walks.get() < most && walks.incrementAndGet() <= most;
    }

    private static void write(String key, String keeper) {
        if (keeper == null) {
            return;
        }
        for (Collector collector : ThreadState.current().collectors()) {
            if (!Recorder.isKnown(collector, keeper, key)) {
                Recorder.writeOnce(collector, keeper, key, "use", "members", key, keeper);
            }
        }
    }
}
