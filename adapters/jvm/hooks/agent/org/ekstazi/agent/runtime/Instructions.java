package org.ekstazi.agent.runtime;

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
import org.ekstazi.agent.util.LineFormat;

/**
 * What the binary tells the agent to record: the project's classes with the numbers of their probes, and the units.
 * `docs/design/jvm.md` describes the file.
 */
public final class Instructions {
    /**
     * A class of the project. Its first probe stands for a look-up by name, its second for reflection, and the rest for
     * its methods.
     */
    public static final class ProjectClass {
        public final int first;
        /** A line with a field for each method, split only if the class is loaded. */
        public final String methods;
        /** The static fields that some method may change. */
        public final List<String> staticFields;
        /** Whether any loader has defined it. */
        public volatile boolean isDefined;
        /** The names of its methods that may call {@code loadClass}, or null while that is unknown. */
        public volatile Set<String> loadingMethods;

        ProjectClass(int first, List<String> staticFields, String methods) {
            this.first = first;
            this.staticFields = staticFields;
            this.methods = methods;
        }
    }

    final int probes;
    public final File traces;
    /** The file that keeps rewritten classes between runs, or null. */
    public File rewritten;
    /** The path of the witness's file and that of its library, or null if there is no witness. */
    String witnessPath;
    String witnessLibrary;
    /** Whether the witness watches all threads from the start. */
    public boolean isAudit;
    /** Whether JaCoCo measures the tests, and its hits are to be reported. */
    boolean measuresCoverage;
    /** Whether the project may call {@code loadClass} through a method reference or a handle, which leave no frame. */
    public volatile boolean loadsUnseen;
    public final AdmissionCheck admission = new AdmissionCheck();
    public final Set<String> projectJars = new HashSet<>();
    public final Set<String> libraries = new HashSet<>();

    private final List<String> projectFolders = new ArrayList<>();
    private final Map<String, ProjectClass> types = new HashMap<>();
    private final Map<Integer, ProjectClass> typesByFirstProbe = new HashMap<>();
    private final Set<String> units = new HashSet<>();
    /** The methods that are units, each with its class. */
    private final Map<String, String> methods = new HashMap<>();
    private final Set<String> classesWithMethods = new HashSet<>();
    private final Set<String> skipped = new HashSet<>();

    public Instructions(String file) throws IOException {
        try (BufferedReader lines = new BufferedReader(new InputStreamReader(new FileInputStream(file), StandardCharsets.UTF_8))) {
            probes = Integer.parseInt(lines.readLine());
            traces = new File(file).getParentFile();
            for (String line = lines.readLine(); line != null; line = lines.readLine()) {
                List<String> fields = LineFormat.split(line);
                String name = fields.get(1);
                switch (fields.get(0)) {
                    case "class":
                        ProjectClass type = new ProjectClass(Integer.parseInt(fields.get(2)), fields.subList(3, fields.size()), lines.readLine());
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
                    case "coverage":
                        measuresCoverage = true;
                        break;
                    case "clock":
                        admission.clock = new File(name);
                        admission.budgetMs = Long.parseLong(fields.get(2));
                        break;
                    case "stop":
                        admission.stop = new File(name);
                        break;
                    case "retries":
                        admission.retries = new File(name);
                        break;
                    case "witness":
                    case "audit":
                        witnessPath = name;
                        witnessLibrary = fields.get(2);
                        isAudit = fields.get(0).equals("audit");
                        break;
                    case "rewritten":
                        rewritten = new File(name);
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
    public ProjectClass type(String name) {
        return types.get(name);
    }

    ProjectClass typeAt(int firstProbe) {
        return typesByFirstProbe.get(firstProbe);
    }

    /** The name of the class if it is a unit, or null. */
    public String unit(String className) {
        return units.contains(className) ? className : null;
    }

    /** Whether the methods of this class are units. */
    public boolean hasMethods(String className) {
        return classesWithMethods.contains(className);
    }

    /** The class of a unit that is a method, or null. */
    public String classOfMethod(String unit) {
        return methods.get(unit);
    }

    public boolean skips(String method) {
        return skipped.contains(method);
    }

    /** The name by which a class loader knows a path in one of the project's folders, or null. */
    public String resourceName(String path) {
        String asFolder = path.endsWith(File.separator) ? path : path.concat(File.separator);
        for (String folder : projectFolders) {
            if (asFolder.startsWith(folder) && !asFolder.contains(".".concat(File.separator))) {
                return asFolder.substring(folder.length(), Math.max(folder.length(), asFolder.length() - 1)).replace(File.separatorChar, '/');
            }
        }
        return null;
    }

    public boolean inProjectFolder(String path) {
        return projectFolderOf(path) != null;
    }

    /** What follows one of the project's class folders in a path, or null if the path is in none. */
    public String nameInProjectFolder(String path) {
        String folder = projectFolderOf(path);
        return folder == null ? null : path.substring(folder.length());
    }

    private String projectFolderOf(String path) {
        for (String folder : projectFolders) {
            if (path.startsWith(folder)) {
                return folder;
            }
        }
        return null;
    }
}
