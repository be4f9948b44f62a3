package org.ekstazi.agent.jdk;

import java.io.File;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import org.ekstazi.agent.runtime.Instructions;
import org.ekstazi.agent.runtime.Recorder;
import org.ekstazi.agent.runtime.SelfTestLog;
import org.ekstazi.agent.runtime.ThreadState;
import org.ekstazi.agent.runtime.Witness;
import org.ekstazi.agent.util.ClassNames;
import org.ekstazi.agent.util.StackSearch;

/** The hooks that the JDK calls before work goes where no hook follows: into native code, or into another program. */
public final class NativeHooks {
    /** The JDK's own libraries whose every use of a file or a server has a hook. */
    private static final List<String> COVERED = Arrays.asList(
            "java", "nio", "net", "extnet", "zip", "jimage", "verify", "management", "management_ext", "instrument", "attach", "rmi", "sunec");
    private static final AtomicLong LABELS = new AtomicLong();

    /** The thing is a label, a space, and the child's name. */
    private static final InputReporter CHILD = new InputReporter("child") {
        @Override
        String[] describe(Instructions instructions, String thing, Origin origin) {
            int space = thing.indexOf(' ');
            return origin.isRunner ? null : new String[] {"use", "outside", thing.substring(space + 1), origin.note, "child", thing.substring(0, space)};
        }
    };

    private NativeHooks() {}

    /** Has the witness watch all threads from the start, if the instructions ask for that. */
    public static void audit() {
        Instructions instructions = Recorder.instructions;
        if (instructions != null && instructions.isAudit) {
            watch(instructions, null, null);
        }
    }

    public static void beforeProcess(Object command) {
        Instructions instructions = Recorder.instructions;
        String program = ((String[]) command)[0];
        String name = "process:" + program.substring(Math.max(program.lastIndexOf('/'), program.lastIndexOf(File.separatorChar)) + 1);
        if (instructions == null || SelfTestLog.captures("outside", name)) {
            return;
        }
        long label = LABELS.incrementAndGet();
        CHILD.report(label + " " + name);
        ThreadState threadState = ThreadState.current();
        boolean muted = threadState.muted;
        threadState.muted = true;
        try {
            boolean follows = !new Origin(instructions).isRunner && Witness.load(instructions);
            OutsideHooks.reportBindings();
            threadState.isStarting = Witness.beginStart(label, follows);
        } finally {
            threadState.muted = muted;
        }
    }

    public static void afterProcess() {
        ThreadState threadState = ThreadState.current();
        Witness.endStart(threadState.isStarting);
        threadState.isStarting = false;
    }

    /** A class loads the native library in a file. The JDK tries each folder of its search path in this way. */
    public static void library(Object loader, Object file) {
        Instructions instructions = Recorder.instructions;
        String path = NativeFiles.absolute(file);
        if (loader == Witness.class || path == null) {
            return;
        }
        String fileName = path.substring(path.lastIndexOf(File.separatorChar) + 1).concat(".");
        String name = fileName.substring(fileName.startsWith("lib") ? "lib".length() : 0, fileName.indexOf('.'));
        ClassLoader owner = loader == null ? null : ((Class<?>) loader).getClassLoader();
        // The JDK's loader for its other classes is the one without a parent.
        boolean isJdks = owner == null || owner.getParent() == null && owner.getClass().getClassLoader() == null && ClassNames.isJdk(((Class<?>) loader).getName());
        if (instructions != null && !SelfTestLog.isActive() && !(isJdks && COVERED.contains(name)) && NativeFiles.found(path).equals("file")) {
            watch(instructions, isJdks ? "" : ((Class<?>) loader).getName(), path);
        }
        FileHooks.read(file);
    }

    /** Java code opens a library or gets a handle for a native function, through the foreign function API. */
    public static void foreignFunction() {
        Instructions instructions = Recorder.instructions;
        if (instructions == null) {
            return;
        }
        ThreadState threadState = ThreadState.current();
        boolean muted = threadState.muted;
        threadState.muted = true;
        try {
            watch(instructions, new StackSearch<String>("") {
                @Override
                protected void read(String type) {
                    if (!ClassNames.isJdk(type)) {
                        answer(type);
                    }
                }
            }.run(), "");
        } finally {
            threadState.muted = muted;
        }
    }

    /** {@code user} is the class that brings native code in, empty for the JDK, or null for none. */
    private static void watch(Instructions instructions, String user, String library) {
        ThreadState threadState = ThreadState.current();
        boolean muted = threadState.muted;
        threadState.muted = true;
        try {
            if (user == null || !new Origin(instructions).isRunner) {
                Witness.watchAll(instructions);
                OutsideHooks.reportBindings();
                if (user != null) {
                    Recorder.writeNow("native", user, library);
                }
            }
        } finally {
            threadState.muted = muted;
        }
    }
}
