package org.ekstazi.agent.jdk;

import org.ekstazi.agent.runtime.Instructions;
import org.ekstazi.agent.util.ClassNames;
import org.ekstazi.agent.util.StackSearch;

/**
 * Finds on the stack whether a logging library itself touches a file. Other libraries may ask for a file's size on a
 * test's behalf, as assertions do, so it is not enough that some library calls.
 */
final class Loggers {
    /** The first field of the trace line for such an access. */
    static final String VERB = "logger";

    /** The words by which a logging library's packages are known. */
    private static final String[] PACKAGES = {".logging.", ".logger.", ".logmanager.", ".logback.", ".log4j.", ".tinylog.", ".juli."};

    private Loggers() {}

    static boolean isCalling(Instructions instructions) {
        return new StackSearch<Boolean>(false) {
            @Override
            protected void read(String type) {
                boolean isOwn = instructions.type(type) != null;
                boolean isLogger = !isOwn && ClassNames.containsAny(type, PACKAGES);
                if (isOwn || isLogger || !ClassNames.isJdk(type)) {
                    answer(isLogger);
                }
            }
        }.run();
    }
}
