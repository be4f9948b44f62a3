package org.ekstazi.agent.runtime;

import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;

/**
 * Placeholders for the JIT compiler's inlining annotations, which it honours on the boot class path. javac does not let
 * us compile against the real annotations, so `toolchain/asm.rs` renames these when it makes the agent's jar.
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
