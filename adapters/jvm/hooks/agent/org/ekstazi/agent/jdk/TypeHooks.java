package org.ekstazi.agent.jdk;

import org.ekstazi.agent.runtime.Collector;
import org.ekstazi.agent.runtime.Instructions;
import org.ekstazi.agent.runtime.LoadedClasses;
import org.ekstazi.agent.runtime.Probes;
import org.ekstazi.agent.runtime.Recorder;
import org.ekstazi.agent.runtime.SelfTestLog;
import org.ekstazi.agent.runtime.ThreadState;
import org.ekstazi.agent.util.ClassNames;

/** The hooks that the JDK calls when a class is looked up by name or reflected on. */
public final class TypeHooks {
    private TypeHooks() {}

    public static void lookUp(Object className) {
        Instructions instructions = Recorder.instructions;
        String name = (String) className;
        if (instructions == null || name == null || SelfTestLog.captures("class", name)) {
            return;
        } else if (name.startsWith("java.") || name.startsWith("sun.") || ClassNames.isAgent(name)) {
            return;
        }
        if (name.startsWith("[") && name.endsWith(";")) {
            name = name.substring(name.indexOf('L') + 1, name.length() - 1);
        } else if (name.startsWith("[")) {
            return;
        }
        Instructions.ProjectClass type = instructions.type(name);
        if (type == null) {
            LibraryHooks.classRequested(name);
        }
        if (ThreadState.current().muted) {
            return;
        } else if (type != null) {
            Probes.hit(type.first);
        } else if (!LoadedClasses.contains(name)) {
            for (Collector collector : ThreadState.current().collectors()) {
                Recorder.lookUp(collector, name);
            }
        }
    }

    /**
     * The JVM asks a loader for a class once, to verify or to run code that names it. That is no look-up by the test that
     * happens to be running.
     */
    public static void load(Object className) {
        Instructions instructions = Recorder.instructions;
        Instructions.ProjectClass type = instructions == null || className == null ? null : instructions.type((String) className);
        if (type == null || type.isDefined || instructions.loadsUnseen || !Requester.isJvm(instructions)) {
            lookUp(className);
        }
    }

    /** Fields need no question, since they are part of a class's shape. */
    public static void fields(Object reflected) {
        reflect(reflected, null, "");
    }

    public static void constructors(Object reflected) {
        reflect(reflected, Questions.CONSTRUCTORS, "");
    }

    public static void memberClasses(Object reflected) {
        reflect(reflected, Questions.MEMBER_CLASSES, "");
    }

    public static void publicMethods(Object reflected) {
        reflect(reflected, Questions.PUBLIC_METHODS, "");
    }

    public static void declaredMethods(Object reflected) {
        reflect(reflected, Questions.METHODS, "");
    }

    /** A method is asked for by name. A method handle may also ask for a field or a constructor this way. */
    public static void member(Object reflected, Object name) {
        if ("<init>".equals(name)) {
            constructors(reflected);
        } else if (name != null) {
            reflect(reflected, Questions.METHODS_NAMED, (String) name);
        }
    }

    public static void publicMethod(Object reflected, Object name) {
        // The JDK finds an enum's constants this way, and they are already part of the enum's shape.
        if ("values".equals(name) && ((Class<?>) reflected).isEnum()) {
            Instructions instructions = Recorder.instructions;
            if (instructions != null && instructions.type(((Class<?>) reflected).getName()) != null) {
                lookUp(((Class<?>) reflected).getName());
            }
        } else {
            member(reflected, name);
        }
    }

    private static void reflect(Object reflected, String question, String member) {
        Instructions instructions = Recorder.instructions;
        String name = instructions == null || reflected == null ? null : ((Class<?>) reflected).getName();
        if (name == null || SelfTestLog.captures(question == null ? "fields" : question, name)) {
            return;
        }
        Instructions.ProjectClass type = instructions.type(name);
        if (type != null && !ThreadState.current().muted) {
            Probes.hit(type.first + 1);
            if (question != null) {
                Questions.report(instructions, name, question, member);
            }
        } else if (name.equals("java.lang.ProcessEnvironment")) {
            // Its fields hold the variables in a map without hooks.
            ValueHooks.unwatchedVariables();
        }
    }
}
