package org.ekstazi.agent;

/** What the JDK calls when a class is looked up by name or reflected on. */
public final class TypeHooks {
    private TypeHooks() {}

    public static void lookUp(Object className) {
        Plan plan = Recorder.plan;
        String name = (String) className;
        if (plan == null || name == null || Witness.hears("class", name)) {
            return;
        } else if (name.startsWith("java.") || name.startsWith("sun.") || name.startsWith("org.ekstazi.agent.")) {
            return;
        }
        if (name.startsWith("[") && name.endsWith(";")) {
            name = name.substring(name.indexOf('L') + 1, name.length() - 1);
        } else if (name.startsWith("[")) {
            return;
        }
        Plan.Type type = plan.type(name);
        if (type == null) {
            LibraryHooks.askForClass(name);
        }
        if (Strand.current().muted) {
            return;
        } else if (type != null) {
            Probes.hit(type.first);
        } else if (!Transformer.wasLoaded(name)) {
            for (Sink sink : Strand.current().sinks()) {
                Recorder.lookUp(sink, name);
            }
        }
    }

    public static void reflect(Object reflected) {
        Plan plan = Recorder.plan;
        String name = plan == null || reflected == null ? null : ((Class<?>) reflected).getName();
        if (name == null || Witness.hears("reflection", name)) {
            return;
        }
        Plan.Type type = plan.type(name);
        if (type != null && !Strand.current().muted) {
            Probes.hit(type.first + 1);
        } else if (name.equals("java.lang.ProcessEnvironment")) {
            // Its fields hold the variables in a map without hooks.
            ValueHooks.allVariables();
        }
    }

    public static void reflectOnMethod(Object reflected, Object name) {
        // The JDK finds an enum's constants this way, and those are in its shape.
        if ("values".equals(name) && ((Class<?>) reflected).isEnum()) {
            Plan plan = Recorder.plan;
            if (plan != null && plan.type(((Class<?>) reflected).getName()) != null) {
                lookUp(((Class<?>) reflected).getName());
            }
        } else {
            reflect(reflected);
        }
    }
}
