package org.ekstazi.agent.jdk;

import java.io.File;
import java.util.ArrayList;
import java.util.List;
import org.ekstazi.agent.runtime.Collector;
import org.ekstazi.agent.runtime.Instructions;
import org.ekstazi.agent.runtime.Probes;
import org.ekstazi.agent.runtime.Recorder;
import org.ekstazi.agent.runtime.SelfTestLog;
import org.ekstazi.agent.runtime.ThreadState;
import org.ekstazi.agent.util.ClassNames;
import org.ekstazi.agent.util.Stack;

/**
 * Recognises the libraries that read the project's class folders to build an application from them. They index the
 * declarations, and define the classes again. Those classes get probes like any others, so no such read depends on the
 * bodies of methods.
 */
public final class BuildReaders {
    /** The state that lists each class which was defined from the bytes that a library's loader had just read. */
    private static final String REDEFINED = "redefined";
    private static final String CLASS = ".class";

    /** Code that only fetches bytes for its caller. */
    private static final String[] FETCHERS = {
        "io.quarkus.bootstrap.classloading.", "io.quarkus.paths.", "io.quarkus.deployment.util.IoUtil"};
    /** Code that hands the class files that it reads to Jandex, which skips the bodies. */
    private static final String[] INDEXERS = {
        "org.jboss.jandex.", "io.quarkus.deployment.index.", "io.quarkus.deployment.steps.ApplicationIndexBuildStep",
        "io.quarkus.test.common.TestClassIndexer", "io.quarkus.arc.processor.BeanArchives"};
    /** Code that rewrites a class for a loader. {@code ProbeInserter} notices if it moves a body. */
    private static final String REWRITER = "io.quarkus.deployment.steps.ClassTransformingBuildStep";
    /** Code that walks the class folders to learn which names there are. */
    private static final String WALKER = "io.quarkus.paths.";

    /** The Reflections library. The binary knows from the project's calls of it whether an index covers its scan. */
    private static final String REFLECTIONS = "org.reflections.";

    private enum Purpose { INDEX, DEFINE, REFLECTIONS, OTHER }

    private BuildReaders() {}

    /** Initialises the classes that the hooks need, which must happen before any hook is in place. */
    public static void load(Instructions instructions) {
        purposeOfRead(instructions);
    }

    /** Reports the read of a file if it is one of these, and tells whether it was. */
    static boolean takesRead(Instructions instructions, String path) {
        ThreadState threadState = ThreadState.current();
        String type = path.endsWith(CLASS) && !threadState.muted && !SelfTestLog.isActive() ? classAt(instructions, path) : null;
        if (type == null) {
            return false;
        }
        threadState.muted = true;
        try {
            Purpose purpose = purposeOfRead(instructions);
            if (purpose == Purpose.DEFINE) {
                threadState.readToDefine.add(type);
                report(threadState, "resource", type.replace('.', '/').concat(CLASS), "definition");
            } else if (purpose == Purpose.REFLECTIONS) {
                report(threadState, "resource", type.replace('.', '/').concat(CLASS), "reflections");
            } else if (purpose == Purpose.INDEX) {
                report(threadState, "index", "", "index");
            }
            return purpose != Purpose.OTHER;
        } finally {
            threadState.muted = false;
        }
    }

    /** Reports a step of a walk through a folder if it is one of these, and tells whether it was. */
    static boolean takesWalk(Instructions instructions, String path, boolean lists) {
        ThreadState threadState = ThreadState.current();
        if (threadState.muted || SelfTestLog.isActive() || !instructions.inProjectFolder(path.concat(File.separator))) {
            return false;
        }
        threadState.muted = true;
        try {
            boolean walks = false;
            for (StackTraceElement frame : new Stack()) {
                String type = frame.getClassName();
                walks |= type.equals("java.nio.file.FileTreeWalker");
                if (lists && type.startsWith(REFLECTIONS) && purposeOfRead(instructions) == Purpose.REFLECTIONS) {
                    String folder = instructions.nameInProjectFolder(path.concat(File.separator));
                    report(threadState, "resource-listing", folder.replace(File.separatorChar, '/'), "reflections");
                    return true;
                } else if (!ClassNames.isAgent(type) && !ClassNames.isJdk(type)) {
                    boolean indexes = walks && (type.startsWith(WALKER) || ClassNames.startsWithAny(type, INDEXERS));
                    if (indexes) {
                        report(threadState, "index", "", "index");
                    }
                    return indexes;
                }
            }
            return false;
        } finally {
            threadState.muted = false;
        }
    }

    /**
     * A class of the project is defined. Any other class that the loader has read on the way counts as a whole, since a
     * weaver may copy its code.
     */
    public static void defined(String name, Instructions.ProjectClass type) {
        ThreadState threadState = ThreadState.current();
        if (threadState.readToDefine.isEmpty()) {
            return;
        }
        List<String> read = new ArrayList<>(threadState.readToDefine);
        threadState.readToDefine.clear();
        for (String other : read) {
            if (other.equals(name)) {
                Recorder.code(Recorder.state(REDEFINED), type.first);
                // A loader that overrides loadClass has passed no hook.
                Probes.hit(type.first);
            } else {
                report(threadState, "resource", other.replace('.', '/').concat(CLASS), Recorder.LIBRARY_NOTE);
            }
        }
    }

    private static Purpose purposeOfRead(Instructions instructions) {
        boolean isFetching = true;
        boolean inLibrary = false;
        boolean onlyReflections = true;
        for (StackTraceElement frame : new Stack()) {
            String type = frame.getClassName();
            // Libraries that only inspect bytecode have methods of these names too.
            boolean isLoader = ClassNames.isJdk(type) || type.endsWith("Loader");
            boolean loads = isLoader && (frame.getMethodName().equals("loadClass") || frame.getMethodName().equals("findClass"));
            // Below defineClass, it is another agent that reads.
            if (instructions.type(type) != null || frame.getMethodName().startsWith("defineClass")) {
                break;
            } else if (loads) {
                return inLibrary || !ClassNames.isJdk(type) ? Purpose.DEFINE : Purpose.OTHER;
            } else if (ClassNames.isAgent(type) || ClassNames.isJdk(type)) {
                continue;
            } else if (isFetching && (ClassNames.startsWithAny(type, INDEXERS) || type.startsWith(REWRITER))) {
                return Purpose.INDEX;
            }
            isFetching &= ClassNames.startsWithAny(type, FETCHERS);
            onlyReflections &= type.startsWith(REFLECTIONS);
            inLibrary = true;
        }
        return inLibrary && onlyReflections ? Purpose.REFLECTIONS : Purpose.OTHER;
    }

    /** The name of the project's class that has this file, or null. */
    private static String classAt(Instructions instructions, String path) {
        String resource = instructions.nameInProjectFolder(path);
        String name = resource == null ? null : resource.substring(0, resource.length() - CLASS.length()).replace(File.separatorChar, '.');
        return name != null && instructions.type(name) != null ? name : null;
    }

    private static void report(ThreadState threadState, String kind, String name, String note) {
        for (Collector collector : threadState.collectors()) {
            Recorder.writeOnce(collector, "build ".concat(note), name, "use", kind, name, note);
        }
    }
}
