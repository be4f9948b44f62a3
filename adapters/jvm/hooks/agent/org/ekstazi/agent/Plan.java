package org.ekstazi.agent;

import java.io.BufferedReader;
import java.io.File;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** What the binary wants recorded: the project's classes with the numbers of their probes, and the units. */
final class Plan {
    /** A class of the project. Its first probe stands for a look-up by name, and the next for reflection. */
    static final class Type {
        final int first;
        /** A line with a field for each method, split only if the class is loaded. */
        final String methods;
        /** The static fields that some method may change. */
        final List<String> staticFields;

        Type(int first, List<String> staticFields, String methods) {
            this.first = first;
            this.staticFields = staticFields;
            this.methods = methods;
        }
    }

    final int probes;
    final File traces;
    final Gate gate = new Gate();
    final Set<String> projectJars = new HashSet<>();
    final Set<String> libraries = new HashSet<>();

    private final List<String> projectFolders = new ArrayList<>();
    private final Map<String, Type> types = new HashMap<>();
    private final Map<Integer, Type> typesByFirstProbe = new HashMap<>();
    private final Set<String> units = new HashSet<>();
    /** The methods that are units, each with its class. */
    private final Map<String, String> methods = new HashMap<>();
    private final Set<String> classesWithMethods = new HashSet<>();
    private final Set<String> skipped = new HashSet<>();

    Plan(String file) throws IOException {
        try (BufferedReader lines = new BufferedReader(new InputStreamReader(new FileInputStream(file), StandardCharsets.UTF_8))) {
            probes = Integer.parseInt(lines.readLine());
            traces = new File(file).getParentFile();
            for (String line = lines.readLine(); line != null; line = lines.readLine()) {
                List<String> fields = Lines.split(line);
                String name = fields.get(1);
                switch (fields.get(0)) {
                    case "class":
                        Type type = new Type(Integer.parseInt(fields.get(2)), fields.subList(3, fields.size()), lines.readLine());
                        types.put(name, type);
                        typesByFirstProbe.put(type.first, type);
                        break;
                    case "unit":
                        units.add(name);
                        break;
                    case "method":
                        methods.put(name, fields.get(2));
                        classesWithMethods.add(fields.get(2));
                        break;
                    case "skip":
                        skipped.add(name);
                        break;
                    case "clock":
                        gate.clock = new File(name);
                        gate.ms = Long.parseLong(fields.get(2));
                        break;
                    case "stop":
                        gate.stop = new File(name);
                        break;
                    case "retries":
                        gate.retries = new File(name);
                        break;
                    case "folder":
                        projectFolders.add(name + File.separator);
                        break;
                    case "jar":
                        projectJars.add(name);
                        break;
                    case "library":
                        libraries.add(name);
                        break;
                    default:
                        throw new IOException("unknown line in " + file);
                }
            }
        }
    }

    /** The project's class of this binary name, or null. */
    Type type(String name) {
        return types.get(name);
    }

    Type type(int firstProbe) {
        return typesByFirstProbe.get(firstProbe);
    }

    /** The name of the class if it is a unit, or null. */
    String unit(String className) {
        return units.contains(className) ? className : null;
    }

    /** Whether the methods of this class are units. */
    boolean hasMethods(String className) {
        return classesWithMethods.contains(className);
    }

    /** The class of a unit that is a method, or null. */
    String classOfMethod(String unit) {
        return methods.get(unit);
    }

    boolean skips(String method) {
        return skipped.contains(method);
    }

    boolean inProjectFolder(String path) {
        for (String folder : projectFolders) {
            if (path.startsWith(folder)) {
                return true;
            }
        }
        return false;
    }
}
