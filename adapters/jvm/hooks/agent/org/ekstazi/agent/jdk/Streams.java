package org.ekstazi.agent.jdk;

import java.io.BufferedInputStream;
import java.io.BufferedReader;
import java.io.InputStream;
import java.nio.charset.Charset;
import java.nio.charset.CharsetDecoder;
import java.nio.charset.CodingErrorAction;
import java.util.zip.ZipEntry;
import org.ekstazi.agent.util.UnsafeAccess;

/**
 * Follows a stream or a reader down to its file. Only wrappers that are known to pass the text on and keep none of it
 * are followed, since any other may compute a digest or make a copy.
 */
final class Streams {
    private Streams() {}

    /**
     * Whether whoever reads this source gets the whole of a file or of a jar's entry, and nobody else gets any of it.
     * The thread must be muted.
     */
    static boolean isUnread(Object source, String path, Object entry, boolean isYaml) {
        try {
            Object stream = source;
            for (Object inner = inside(stream, isYaml); inner != null; inner = inside(stream, isYaml)) {
                stream = inner;
            }
            long size;
            if (entry != null) {
                size = stream.getClass().getName().startsWith("java.util.zip.ZipFile$") ? ((ZipEntry) entry).getSize() : -1;
            } else {
                size = path.equals(NativeFiles.absolute(pathOf(stream))) ? NativeFiles.length(path) : -1;
            }
            return size > 0 && ((InputStream) stream).available() == size;
        } catch (Throwable e) {
            // The source is null or closed, or this JDK has other fields. The file then counts by its bytes.
            return false;
        }
    }

    /** What a known wrapper reads from, or null. A wrapper with a mark can be read a second time. */
    private static Object inside(Object wrapper, boolean isYaml) throws Throwable {
        switch (wrapper.getClass().getName()) {
            case "java.io.BufferedInputStream":
                return (int) UnsafeAccess.slot(BufferedInputStream.class, "markpos").bits(wrapper) < 0 ? UnsafeAccess.field(wrapper, "in") : null;
            case "java.io.BufferedReader":
            case "java.io.LineNumberReader":
                return (int) UnsafeAccess.slot(BufferedReader.class, "markedChar").bits(wrapper) < 0 ? UnsafeAccess.field(wrapper, "in") : null;
            case "java.io.InputStreamReader":
            case "java.io.FileReader":
                Object decoding = UnsafeAccess.field(wrapper, "sd");
                return acceptsAnyComment((CharsetDecoder) UnsafeAccess.field(decoding, "decoder"), isYaml) ? UnsafeAccess.field(decoding, "in") : null;
            case "sun.net.www.protocol.jar.JarURLConnection$JarURLInputStream":
                return UnsafeAccess.field(wrapper, "in");
            case "org.yaml.snakeyaml.reader.UnicodeReader":
                return UnsafeAccess.field(UnsafeAccess.field(wrapper, "internalIn"), "in");
            case "com.fasterxml.jackson.dataformat.yaml.UTF8Reader":
                return UnsafeAccess.field(wrapper, "_inputSource");
            default:
                return null;
        }
    }

    /**
     * Whether a decoder reads ASCII as such, and fails on no other text in UTF-8. Latin-1 turns such text into control
     * characters, which YAML forbids even in a comment.
     */
    private static boolean acceptsAnyComment(CharsetDecoder decoder, boolean isYaml) {
        Charset charset = decoder.charset();
        String name = charset.name();
        return name.equals("UTF-8")
                || name.equals("ISO-8859-1") && !isYaml
                || charset.getClass().getName().equals("sun.util.PropertyResourceBundleCharset")
                || decoder.malformedInputAction() == CodingErrorAction.REPLACE && (name.equals("US-ASCII") || name.equals("windows-1252"));
    }

    private static Object pathOf(Object stream) {
        switch (stream.getClass().getName()) {
            case "java.io.FileInputStream":
                return UnsafeAccess.field(stream, "path");
            case "sun.nio.ch.ChannelInputStream":
                Object channel = UnsafeAccess.field(stream, "ch");
                return channel.getClass().getName().equals("sun.nio.ch.FileChannelImpl") ? UnsafeAccess.field(channel, "path") : null;
            default:
                return null;
        }
    }
}
