package org.ekstazi.agent;

import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;

/**
 * Orders to the JIT compiler, which it takes from classes on the boot class path. The JDK does not let us compile
 * against its own annotations, so these get their names when the agent's jar is made.
 */
final class Inline {
    @Retention(RetentionPolicy.RUNTIME)
    @interface Always {}

    @Retention(RetentionPolicy.RUNTIME)
    @interface AlwaysOn8 {}

    @Retention(RetentionPolicy.RUNTIME)
    @interface Never {}

    @Retention(RetentionPolicy.RUNTIME)
    @interface NeverOn8 {}

    private Inline() {}
}
