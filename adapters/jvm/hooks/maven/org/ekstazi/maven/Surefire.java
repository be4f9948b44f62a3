package org.ekstazi.maven;

import java.io.File;
import java.io.IOException;
import java.lang.reflect.Array;
import java.lang.reflect.Method;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.apache.maven.plugin.ContextEnabled;
import org.ekstazi.hook.Reflection;

/**
 * A mojo of Surefire or Failsafe. We call the mojo's own methods wherever we can, to see exactly what it is going to
 * run.
 */
final class Surefire {
    final Object mojo;

    Surefire(Object mojo) {
        this.mojo = mojo;
    }

    /** False for a version that lacks the method. The binary rejects such a version. */
    boolean isSkipped() throws ReflectiveOperationException {
        return Reflection.findMethod(mojo, "isSkipExecution", 0) != null
                && (Boolean) Reflection.call(mojo, "isSkipExecution");
    }

    boolean isFailsafe() {
        return Reflection.hasField(mojo, "summaryFile");
    }

    /**
     * The checksum by which the mojo runs each configuration only once in a build. Adding the agent's argument changes
     * it.
     */
    String configurationChecksum() throws ReflectiveOperationException {
        return (String) Reflection.call(mojo, "getConfigChecksum");
    }

    /** The map that a plugin keeps for one module during one build. */
    @SuppressWarnings("unchecked")
    Map<Object, Object> context() {
        return ((ContextEnabled) mojo).getPluginContext();
    }

    /** Runs the mojo's first steps, which are safe to repeat, and returns its description of the tests' JVM. */
    Object chooseJvm() throws ReflectiveOperationException {
        Reflection.call(mojo, "setupStuff");
        return Reflection.call(mojo, "getEffectiveJvm");
    }

    boolean forks() throws ReflectiveOperationException {
        String mode = Reflection.hasField(mojo, "forkMode") ? String.valueOf(Reflection.get(mojo, "forkMode")) : "once";
        if (mode.equalsIgnoreCase("never") || mode.equalsIgnoreCase("none")) {
            return false;
        }
        return !mode.equalsIgnoreCase("once") || (Boolean) Reflection.call(mojo, "isForking");
    }

    /** Clears the cached count of forks. Our calls made the mojo compute it before it had applied `forkMode`. */
    void forgetForkCount() throws ReflectiveOperationException {
        Reflection.set(mojo, "effectiveForkCount", -1);
    }

    Set<String> scan(String method) throws ReflectiveOperationException {
        Object result = Reflection.call(mojo, method);
        return new LinkedHashSet<>(result == null ? new ArrayList<>() : texts(Reflection.call(result, "getClasses")));
    }

    List<String> classpath() throws ReflectiveOperationException {
        Method withFilters = Reflection.findMethod(mojo, "generateTestClasspath", 1);
        Object classpath = withFilters == null
                ? Reflection.call(mojo, "generateTestClasspath")
                : withFilters.invoke(mojo, Array.newInstance(withFilters.getParameterTypes()[0].getComponentType(), 0));
        if (Reflection.findMethod(classpath, "toClasspath", 0) != null) {
            classpath = Reflection.call(classpath, "toClasspath");
        }
        return texts(Reflection.call(classpath, "getClassPath"));
    }

    File testClasses() throws ReflectiveOperationException {
        return (File) Reflection.call(mojo, "getTestClassesDirectory");
    }

    File mainClasses() throws ReflectiveOperationException {
        boolean renamed = Reflection.findMethod(mojo, "getMainBuildPath", 0) != null;
        return (File) Reflection.call(mojo, renamed ? "getMainBuildPath" : "getClassesDirectory");
    }

    /** Returns the `named-module` line of the request, or null if the fork uses only the class path. */
    Object[] namedModule(Object jvm) throws ReflectiveOperationException {
        boolean wanted = !Reflection.hasField(mojo, "useModulePath") || (Boolean) Reflection.get(mojo, "useModulePath");
        if (!wanted || !(Boolean) Reflection.call(jvm, "isJava9AtLeast")) {
            return null;
        }
        if (Reflection.findMethod(mojo, "findModuleDescriptor", 1) == null) {
            boolean named = new File(mainClasses(), "module-info.class").isFile();
            return named ? new Object[] {"named-module", moduleName(mainClasses()), "patched"} : null;
        }
        Object found = Reflection.call(mojo, "findModuleDescriptor", Reflection.call(jvm, "getJdkHome"));
        Object resolved = Reflection.call(found, "getResolvePathResult");
        if (resolved == null) {
            return null;
        }
        Object name = Reflection.call(Reflection.call(resolved, "getModuleDescriptor"), "name");
        boolean patched = (Boolean) Reflection.call(found, "isMainModuleDescriptor");
        return new Object[] {"named-module", name, patched ? "patched" : "own"};
    }

    /** Hides classes from the scan, and scans again to check that. If the check fails, it throws and hides nothing. */
    void hide(Set<String> skipped, Set<String> scanned) throws ReflectiveOperationException {
        Set<String> expected = new LinkedHashSet<>(scanned);
        expected.removeAll(skipped);
        replaceFolder(new FilteredFolder(testClasses(), "", skipped), expected);
    }

    /** Makes the scan find these classes first, in this order, and checks that it finds the same classes as before. */
    void order(List<String> first) throws ReflectiveOperationException {
        Set<String> own = scan("scanDirectories");
        Set<String> ordered = new LinkedHashSet<>(first);
        ordered.retainAll(own);
        ordered.addAll(own);
        replaceFolder(new OrderedFolder(testClasses(), new ArrayList<>(ordered)), scan("scanForTestClasses"));
    }

    private void replaceFolder(File replacement, Set<String> expected) throws ReflectiveOperationException {
        File folder = testClasses();
        boolean verified = false;
        try {
            Reflection.set(mojo, "testClassesDirectory", replacement);
            verified = scan("scanForTestClasses").equals(expected);
        } finally {
            if (!verified) {
                Reflection.set(mojo, "testClassesDirectory", folder);
            }
        }
        if (!verified) {
            throw new IllegalStateException("the plugin's scan does not give the selected classes");
        }
    }

    void allowNoTests() throws ReflectiveOperationException {
        Reflection.set(mojo, "failIfNoTests", false);
        Reflection.set(mojo, "failIfNoSpecifiedTests", false);
    }

    /**
     * Before 3.7, Failsafe replaces an earlier build's summary only when a test runs, so `verify` would read the stale
     * one. A summary of this build must stay. File times can be coarse, so Failsafe's own marker in the plugin context
     * is checked too.
     */
    void removeStaleSummary(long buildStart) throws ReflectiveOperationException, IOException {
        boolean hasRun = context().keySet().stream().anyMatch(key -> key.toString().startsWith("failsafe-in-progress"));
        if (!hasRun && summary().lastModified() < buildStart) {
            Files.deleteIfExists(summary().toPath());
        }
    }

    File summary() throws ReflectiveOperationException {
        return (File) Reflection.get(mojo, "summaryFile");
    }

    void prependArguments(String arguments) throws ReflectiveOperationException {
        Object own = Reflection.get(mojo, "argLine");
        Reflection.set(mojo, "argLine", own == null ? arguments : arguments + " " + own);
    }

    private static List<String> texts(Object list) {
        List<String> texts = new ArrayList<>();
        for (Object element : (Iterable<?>) list) {
            texts.add(element.toString());
        }
        return texts;
    }

    /** Goes through reflection because the module system is newer than Java 8. */
    private static Object moduleName(File folder) throws ReflectiveOperationException {
        Class<?> finders = Class.forName("java.lang.module.ModuleFinder");
        Object finder = finders.getMethod("of", Path[].class).invoke(null, (Object) new Path[] {folder.toPath()});
        Optional<?> module = ((Set<?>) finders.getMethod("findAll").invoke(finder)).stream().findFirst();
        Object descriptor = Class.forName("java.lang.module.ModuleReference").getMethod("descriptor").invoke(module.get());
        return descriptor.getClass().getMethod("name").invoke(descriptor);
    }
}
