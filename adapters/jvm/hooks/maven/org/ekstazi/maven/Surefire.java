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

/** A mojo of Surefire or Failsafe. Its own methods answer wherever they can, so that we see what it is going to. */
final class Surefire {
    final Object mojo;

    Surefire(Object mojo) {
        this.mojo = mojo;
    }

    /** A version that cannot say is left for the binary to refuse. */
    boolean isSkipped() throws ReflectiveOperationException {
        return Members.findMethod(mojo, "isSkipExecution", 0) != null
                && (Boolean) Members.call(mojo, "isSkipExecution");
    }

    boolean isFailsafe() {
        return Members.hasField(mojo, "summaryFile");
    }

    /** What the mojo compares to run one configuration only once in a build. Our argument changes it. */
    String configurationChecksum() throws ReflectiveOperationException {
        return (String) Members.call(mojo, "getConfigChecksum");
    }

    /** The map that a plugin keeps for one module during one build. */
    @SuppressWarnings("unchecked")
    Map<Object, Object> context() {
        return ((ContextEnabled) mojo).getPluginContext();
    }

    /** Makes the first moves of the mojo, which it can repeat, and returns its description of the tests' JVM. */
    Object chooseJvm() throws ReflectiveOperationException {
        Members.call(mojo, "setupStuff");
        return Members.call(mojo, "getEffectiveJvm");
    }

    boolean forks() throws ReflectiveOperationException {
        String mode = Members.hasField(mojo, "forkMode") ? String.valueOf(Members.get(mojo, "forkMode")) : "once";
        if (mode.equalsIgnoreCase("never") || mode.equalsIgnoreCase("none")) {
            return false;
        }
        return !mode.equalsIgnoreCase("once") || (Boolean) Members.call(mojo, "isForking");
    }

    /** The mojo caches the count, which our questions make it work out before it has applied `forkMode`. */
    void forgetForkCount() throws ReflectiveOperationException {
        Members.set(mojo, "effectiveForkCount", -1);
    }

    Set<String> scan(String method) throws ReflectiveOperationException {
        Object result = Members.call(mojo, method);
        return new LinkedHashSet<>(result == null ? new ArrayList<>() : texts(Members.call(result, "getClasses")));
    }

    List<String> classpath() throws ReflectiveOperationException {
        Method withFilters = Members.findMethod(mojo, "generateTestClasspath", 1);
        Object classpath = withFilters == null
                ? Members.call(mojo, "generateTestClasspath")
                : withFilters.invoke(mojo, Array.newInstance(withFilters.getParameterTypes()[0].getComponentType(), 0));
        if (Members.findMethod(classpath, "toClasspath", 0) != null) {
            classpath = Members.call(classpath, "toClasspath");
        }
        return texts(Members.call(classpath, "getClassPath"));
    }

    File testClasses() throws ReflectiveOperationException {
        return (File) Members.call(mojo, "getTestClassesDirectory");
    }

    File mainClasses() throws ReflectiveOperationException {
        boolean renamed = Members.findMethod(mojo, "getMainBuildPath", 0) != null;
        return (File) Members.call(mojo, renamed ? "getMainBuildPath" : "getClassesDirectory");
    }

    /** Returns the `named-module` fact of a fork, or null where it uses only the class path. */
    Object[] namedModule(Object jvm) throws ReflectiveOperationException {
        boolean wanted = !Members.hasField(mojo, "useModulePath") || (Boolean) Members.get(mojo, "useModulePath");
        if (!wanted || !(Boolean) Members.call(jvm, "isJava9AtLeast")) {
            return null;
        }
        if (Members.findMethod(mojo, "findModuleDescriptor", 1) == null) {
            boolean named = new File(mainClasses(), "module-info.class").isFile();
            return named ? new Object[] {"named-module", moduleName(mainClasses()), "patched"} : null;
        }
        Object found = Members.call(mojo, "findModuleDescriptor", Members.call(jvm, "getJdkHome"));
        Object resolved = Members.call(found, "getResolvePathResult");
        if (resolved == null) {
            return null;
        }
        Object name = Members.call(Members.call(resolved, "getModuleDescriptor"), "name");
        boolean patched = (Boolean) Members.call(found, "isMainModuleDescriptor");
        return new Object[] {"named-module", name, patched ? "patched" : "own"};
    }

    /** Hides classes from the scan, and scans again to prove it. Otherwise it throws, and hides nothing. */
    void hide(Set<String> skipped, Set<String> scanned) throws ReflectiveOperationException {
        Set<String> expected = new LinkedHashSet<>(scanned);
        expected.removeAll(skipped);
        replaceFolder(new FilteredFolder(testClasses(), "", skipped), expected);
    }

    /** Makes the scan find these classes first, in this order, and proves that it finds the same ones as before. */
    void order(List<String> first) throws ReflectiveOperationException {
        Set<String> own = scan("scanDirectories");
        Set<String> ordered = new LinkedHashSet<>(first);
        ordered.retainAll(own);
        ordered.addAll(own);
        replaceFolder(new OrderedFolder(testClasses(), new ArrayList<>(ordered)), scan("scanForTestClasses"));
    }

    private void replaceFolder(File replacement, Set<String> expected) throws ReflectiveOperationException {
        File folder = testClasses();
        boolean proven = false;
        try {
            Members.set(mojo, "testClassesDirectory", replacement);
            proven = scan("scanForTestClasses").equals(expected);
        } finally {
            if (!proven) {
                Members.set(mojo, "testClassesDirectory", folder);
            }
        }
        if (!proven) {
            throw new IllegalStateException("the plugin's scan does not give the selected classes");
        }
    }

    void allowNoTests() throws ReflectiveOperationException {
        Members.set(mojo, "failIfNoTests", false);
        Members.set(mojo, "failIfNoSpecifiedTests", false);
    }

    /**
     * Before 3.7 Failsafe replaces an earlier build's summary only when a test runs, and `verify` would judge by it.
     * A summary of this build must stay. A file's time can be coarse, so Failsafe's own note counts too.
     */
    void removeStaleSummary(long buildStart) throws ReflectiveOperationException, IOException {
        boolean hasRun = context().keySet().stream().anyMatch(key -> key.toString().startsWith("failsafe-in-progress"));
        if (!hasRun && summary().lastModified() < buildStart) {
            Files.deleteIfExists(summary().toPath());
        }
    }

    File summary() throws ReflectiveOperationException {
        return (File) Members.get(mojo, "summaryFile");
    }

    void prependArguments(String arguments) throws ReflectiveOperationException {
        Object own = Members.get(mojo, "argLine");
        Members.set(mojo, "argLine", own == null ? arguments : arguments + " " + own);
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
