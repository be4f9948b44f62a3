package org.ekstazi.hook;

import java.io.BufferedReader;
import java.io.BufferedWriter;
import java.io.Closeable;
import java.io.EOFException;
import java.io.File;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.OutputStreamWriter;
import java.io.PrintStream;
import java.io.Writer;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;

/** The connection to one `ekstazi hook` process, over its standard input and output. */
public final class Connection implements Closeable {
    private static final String PLAIN = "\\\t\n\r";
    private static final String ESCAPED = "\\tnr";

    private final Writer requests;
    private final BufferedReader replies;

    /** Sends the protocol's first line, which names the adapter, to a process that has just been started. */
    public Connection(Process process, String adapter) throws IOException {
        requests = new BufferedWriter(new OutputStreamWriter(process.getOutputStream(), StandardCharsets.UTF_8));
        replies = new BufferedReader(new InputStreamReader(process.getInputStream(), StandardCharsets.UTF_8));
        send("ekstazi-hook", "1", adapter);
    }

    /**
     * Prints a warning without the build's logger, which hides warnings in a quiet build. It also creates the file
     * `explained`, so that `ekstazi run` does not warn again about tests that it did not see.
     */
    public static void warn(PrintStream console, String message) {
        console.println("warning: " + message);
        String run = System.getenv("EKSTAZI_RUN");
        try {
            if (run != null && !run.isEmpty()) {
                new File(run, "explained").createNewFile();
            }
        } catch (IOException ended) {
            // The run has ended, and its folder is gone.
        }
    }

    /** Queues one line. */
    public void send(Object... fields) throws IOException {
        StringBuilder line = new StringBuilder();
        for (Object field : fields) {
            for (char character : String.valueOf(field).toCharArray()) {
                int special = PLAIN.indexOf(character);
                if (special < 0) {
                    line.append(character);
                } else {
                    line.append('\\').append(ESCAPED.charAt(special));
                }
            }
            line.append('\t');
        }
        line.setCharAt(line.length() - 1, '\n');
        requests.append(line);
    }

    /** Sends one word, and returns the lines of the answer up to the line `last`. */
    public List<String[]> ask(String request, String last) throws IOException {
        send(request);
        requests.flush();
        List<String[]> lines = new ArrayList<>();
        for (String line = replies.readLine(); !last.equals(line); line = replies.readLine()) {
            if (line == null) {
                throw new EOFException("`ekstazi hook` ended before it answered `" + request + "`");
            }
            String[] fields = line.split("\t", -1);
            for (int index = 0; index < fields.length; index++) {
                fields[index] = unescape(fields[index]);
            }
            lines.add(fields);
        }
        return lines;
    }

    /** The process ends when its input does. */
    @Override
    public void close() throws IOException {
        try {
            requests.close();
        } finally {
            replies.close();
        }
    }

    private static String unescape(String field) {
        StringBuilder text = new StringBuilder();
        for (int index = 0; index < field.length(); index++) {
            char character = field.charAt(index);
            if (character == '\\' && index + 1 < field.length()) {
                character = field.charAt(++index);
                int special = ESCAPED.indexOf(character);
                character = special < 0 ? character : PLAIN.charAt(special);
            }
            text.append(character);
        }
        return text.toString();
    }
}
