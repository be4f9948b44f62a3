package org.ekstazi.agent.jdk;

import java.nio.file.attribute.BasicFileAttributes;
import org.ekstazi.agent.runtime.Recorder;
import org.ekstazi.agent.runtime.SelfTestLog;
import org.ekstazi.agent.util.WeakIdentityMap;

/**
 * The hooks in the JDK's walk of a tree. It reads the attributes of every file, to tell files from folders. A file's size
 * counts only once someone asks those attributes for it.
 */
public final class WalkHooks {
    /** The attributes that walks have read, each with its absolute path. */
    private static final WeakIdentityMap<Object, String> PATHS = new WeakIdentityMap<>();

    private static volatile boolean hasWalked;

    private WalkHooks() {}

    public static BasicFileAttributes attributes(BasicFileAttributes attributes, Object path) {
        String name = Recorder.instructions == null && !SelfTestLog.isActive() ? null : NativeFiles.absolute(path);
        if (name != null && attributes != null) {
            hasWalked = true;
            PATHS.put(attributes, name);
        }
        return attributes;
    }

    public static void size(Object attributes) {
        String path = hasWalked ? PATHS.get(attributes) : null;
        if (path != null && !SelfTestLog.captures("size", path)) {
            FileHooks.measure(path);
        }
    }
}
