package org.slf4j;

/** A version of the library that lacks the method which the agent hooks. */
public final class LoggerFactory {
    static int INITIALIZATION_STATE;
}
