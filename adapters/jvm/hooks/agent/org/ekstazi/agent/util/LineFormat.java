package org.ekstazi.agent.util;

import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** The format of instructions and traces: one entry a line, with tabs between fields. */
public final class LineFormat {
    private static final String SPECIAL = "\\\t\n\r";
    private static final String ESCAPED = "\\tnr";

    private LineFormat() {}

    public static String join(String... fields) {
        StringBuilder line = new StringBuilder();
        for (String field : fields) {
            for (int i = 0; i < field.length(); i++) {
                int special = SPECIAL.indexOf(field.charAt(i));
                if (special < 0) {
                    line.append(field.charAt(i));
                } else {
                    line.append('\\').append(ESCAPED.charAt(special));
                }
            }
            line.append('\t');
        }
        line.setCharAt(line.length() - 1, '\n');
        return line.toString();
    }

    /** The bytes of some lines, followed by a {@code check} line with their FNV-1a hash. */
    public static byte[] checked(String lines) {
        byte[] bytes = lines.getBytes(StandardCharsets.UTF_8);
        int sum = 0x811c9dc5;
        for (byte next : bytes) {
            sum = (sum ^ (next & 0xff)) * 0x01000193;
        }
        byte[] check = join("check", Long.toString(sum & 0xffffffffL)).getBytes(StandardCharsets.UTF_8);
        byte[] both = Arrays.copyOf(bytes, bytes.length + check.length);
        System.arraycopy(check, 0, both, bytes.length, check.length);
        return both;
    }

    public static List<String> split(String line) {
        List<String> fields = new ArrayList<>();
        for (int start = 0; start <= line.length(); ) {
            int tab = line.indexOf('\t', start);
            int end = tab < 0 ? line.length() : tab;
            fields.add(unescape(line.substring(start, end)));
            start = end + 1;
        }
        return fields;
    }

    private static String unescape(String field) {
        if (field.indexOf('\\') < 0) {
            return field;
        }
        StringBuilder text = new StringBuilder();
        for (int i = 0; i < field.length(); i++) {
            char next = field.charAt(i);
            text.append(next == '\\' ? SPECIAL.charAt(ESCAPED.indexOf(field.charAt(++i))) : next);
        }
        return text.toString();
    }
}
