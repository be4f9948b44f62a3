package org.ekstazi.agent.instrument;

import org.objectweb.asm.ClassReader;

/** Lets the ASM of an old Gradle read newer class files than it accepts. The format has not changed in between. */
final class ClassReaders {
    private static final int MAJOR_VERSION = 7;
    /** The last version that the ASM of every supported Gradle knows. */
    private static final byte JAVA_19 = 63;
    private static final byte JAVA_25 = 69;

    private ClassReaders() {}

    static ClassReader of(byte[] bytes) {
        byte version = bytes[MAJOR_VERSION];
        if (version <= JAVA_19 || version > JAVA_25) {
            return new ClassReader(bytes);
        }
        // Only the constructor checks the version, and the reader goes on to use the same array.
        byte[] copy = bytes.clone();
        copy[MAJOR_VERSION] = JAVA_19;
        ClassReader reader = new ClassReader(copy);
        copy[MAJOR_VERSION] = version;
        return reader;
    }
}
