package org.ekstazi.agent.jdk;

import java.util.Arrays;
import java.util.Collections;
import java.util.HashSet;
import java.util.Set;
import org.ekstazi.agent.runtime.Collector;
import org.ekstazi.agent.runtime.Instructions;
import org.ekstazi.agent.runtime.Recorder;
import org.ekstazi.agent.util.ClassNames;
import org.ekstazi.agent.util.Stack;

/**
 * Names the code that uses an input, for the message that says why tests cannot be skipped. The name also tells which
 * library may keep a file.
 */
final class Readers {
    private static final Set<String> NAMED = Collections.synchronizedSet(new HashSet<String>());

    private Readers() {}

    /** Writes a `reader` line for the input of this trace line, unless the input has one or is code. */
    static void name(Instructions instructions, Collector collector, String[] numbered) {
        String[] line = numbered[0].equals("opening") ? Arrays.copyOfRange(numbered, 2, numbered.length) : numbered;
        boolean isFile = line[0].equals("file") || line[0].equals(Loggers.VERB);
        if (isFile ? line[1].equals("replace") || line[3].endsWith(".class") || line[3].endsWith(".jar") : !isNamed(line)) {
            return;
        }
        String kind = isFile ? "file" : line[1];
        String input = isFile ? line[3] : line[2];
        // Each reader of these would have to stop before a test could be skipped, so all of them are named.
        boolean namesAll = kind.equals("outside") || input.isEmpty();
        if (namesAll || NAMED.add(kind + " " + input)) {
            String reader = reader(instructions);
            if (reader != null && (!namesAll || NAMED.add(kind + " " + input + " " + reader))) {
                Recorder.writeOnce(collector, "reader " + reader, kind + " " + input, "reader", kind, input, reader);
            }
        }
    }

    private static boolean isNamed(String[] line) {
        return line[0].equals("use") && (line[1].equals("outside") || line[1].startsWith("variable") || line[1].startsWith("propert"));
    }

    /** The nearest method outside the JDK. If that is a library's, the project's method that called it follows. */
    private static String reader(Instructions instructions) {
        String library = null;
        for (StackTraceElement frame : new Stack()) {
            String type = frame.getClassName();
            if (instructions.type(type) != null) {
                return (library == null ? "" : library + " for ") + type + "." + frame.getMethodName();
            }
            if (library == null && !ClassNames.isAgent(type) && !ClassNames.isJdk(type)) {
                library = type + "." + frame.getMethodName();
            }
        }
        return library;
    }
}
