package org.ekstazi.agent.selftest;

import java.io.File;
import java.io.FileOutputStream;
import java.io.IOException;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.net.URL;
import java.net.URLClassLoader;
import java.util.Locale;
import java.util.MissingResourceException;
import java.util.ResourceBundle;
import java.util.Set;
import java.util.jar.JarFile;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;
import java.util.zip.ZipOutputStream;
import org.ekstazi.agent.runtime.CacheHooks;
import org.ekstazi.agent.runtime.SelfTestLog;

/** The self-test of the hooks for classes, reflection, resources, archives and bundles. */
final class ClassChecks {
    private static final String NAME = SelfTest.NAME;

    /** The class that the checks reflect on. */
    public static final class Sample {
        public int member;

        public void member() {}
    }

    private ClassChecks() {}

    static void run(SelfTestLog log, File folder, Set<String> loaded) throws IOException, ReflectiveOperationException {
        ClassLoader empty = new ClassLoader(null) {};
        lookUps(log, empty);
        reflection(log, Sample.class, Sample.class.getName());
        resources(log, empty);
        archives(log, new File(folder, "archive.jar"), loaded);
        manifests(log, Object.class.getPackage());
        if (loaded.contains("java.util.ResourceBundle")) {
            bundles(log, empty);
        }
    }

    private static void lookUps(SelfTestLog log, ClassLoader empty) throws ReflectiveOperationException {
        String name = Void.class.getName();
        Class.forName(name);
        log.expect("Class.forName", "class", name);
        Class.forName(name, false, null);
        log.expect("Class.forName", "class", name);
        empty.loadClass(name);
        log.expect("ClassLoader.loadClass", "class", name);
        if (SelfTest.has(Class.class, "getModule")) {
            Object module = Class.class.getMethod("getModule").invoke(Void.class);
            Class.class.getMethod("forName", module.getClass(), String.class).invoke(null, module, name);
            log.expect("Class.forName", "class", name);
        }
    }

    private static void reflection(SelfTestLog log, Class<?> type, String name) throws ReflectiveOperationException {
        type.getMethod("member");
        log.expect("Class.getMethod", "methods named ", name);
        type.getMethods();
        log.expect("Class.getMethods", "public methods", name);
        type.getDeclaredMethod("member");
        log.expect("Class.getDeclaredMethod", "methods named ", name);
        type.getDeclaredMethods();
        log.expect("Class.getDeclaredMethods", "methods", name);
        type.getField("member");
        log.expect("Class.getField", "fields", name);
        type.getFields();
        log.expect("Class.getFields", "fields", name);
        type.getDeclaredField("member");
        log.expect("Class.getDeclaredField", "fields", name);
        type.getDeclaredFields();
        log.expect("Class.getDeclaredFields", "fields", name);
        type.getConstructor();
        log.expect("Class.getConstructor", "constructors", name);
        type.getConstructors();
        log.expect("Class.getConstructors", "constructors", name);
        type.getDeclaredConstructor();
        log.expect("Class.getDeclaredConstructor", "constructors", name);
        type.getDeclaredConstructors();
        log.expect("Class.getDeclaredConstructors", "constructors", name);
        type.getDeclaredClasses();
        log.expect("Class.getDeclaredClasses", "member classes", name);
        type.getClasses();
        log.expect("Class.getClasses", "member classes", name);
        type.newInstance();
        log.expect("Class.newInstance", "constructors", name);
        MethodHandles.lookup().findConstructor(type, MethodType.methodType(void.class));
        log.expect("MethodHandles.Lookup", "constructors", name);
        MethodHandles.lookup().findGetter(type, "member", int.class);
        log.expect("MethodHandles.Lookup", "methods named ", name);
        for (String[] newer : new String[][] {{"getRecordComponents", "public methods"}, {"getNestMembers", "member classes"}}) {
            if (SelfTest.has(Class.class, newer[0])) {
                Class.class.getMethod(newer[0]).invoke(type);
                log.expect("Class." + newer[0], newer[1], name);
            }
        }
    }

    private static void resources(SelfTestLog log, ClassLoader empty) throws IOException {
        empty.getResource(NAME);
        log.expect("ClassLoader.getResource", "resource-presence", NAME);
        empty.getResources(NAME);
        log.expect("ClassLoader.getResources", "resource-presence", NAME);
        // From Java 9 on, a class in a named module bypasses the two methods above.
        Object.class.getResource("/" + NAME);
        log.expect("Class.getResource", "resource-presence", NAME);
        Object.class.getResourceAsStream("/" + NAME);
        log.expect("Class.getResourceAsStream", "resource-presence", NAME);
        try (URLClassLoader loader = new URLClassLoader(new URL[0], null)) {
            loader.findResource(NAME);
            log.expect("URLClassLoader.findResource", "resource-presence", NAME);
            loader.findResources(NAME);
            log.expect("URLClassLoader.findResources", "resource-presence", NAME);
        }
    }

    private static void archives(SelfTestLog log, File file, Set<String> loaded) throws IOException, ReflectiveOperationException {
        try (ZipOutputStream archive = new ZipOutputStream(new FileOutputStream(file))) {
            archive.putNextEntry(new ZipEntry(NAME));
        }
        String entry = file.getPath() + "!" + NAME;
        for (boolean isJar : new boolean[] {false, true}) {
            String type = isJar ? "JarFile" : "ZipFile";
            log.forget();
            try (ZipFile archive = isJar ? new JarFile(file) : new ZipFile(file)) {
                log.expect(type, "read", file);
                ZipEntry found = archive.getEntry(NAME);
                log.expect(type + ".getEntry", "entry-presence", entry);
                archive.getInputStream(found).close();
                log.expect(type + ".getInputStream", "entry", entry);
                archive.entries();
                log.expect(type + ".entries", "entries", file);
                if (loaded.contains("java.util.stream.Stream")) {
                    archive.stream();
                    log.expect(type + ".stream", "entries", file);
                    if (SelfTest.has(archive.getClass(), "versionedStream")) {
                        archive.getClass().getMethod("versionedStream").invoke(archive);
                        log.expect(type + ".versionedStream", "entries", file);
                    }
                }
            }
        }
    }

    private static void manifests(SelfTestLog log, Package sample) {
        sample.getImplementationVersion();
        log.expect("Package.getImplementationVersion", "resource", JarFile.MANIFEST_NAME);
        sample.getImplementationTitle();
        log.expect("Package.getImplementationTitle", "resource", JarFile.MANIFEST_NAME);
        sample.getImplementationVendor();
        log.expect("Package.getImplementationVendor", "resource", JarFile.MANIFEST_NAME);
        sample.getSpecificationVersion();
        log.expect("Package.getSpecificationVersion", "resource", JarFile.MANIFEST_NAME);
    }

    private static void bundles(SelfTestLog log, ClassLoader empty) {
        try {
            ResourceBundle.getBundle(NAME, Locale.ROOT, empty);
        } catch (MissingResourceException expected) {
            // Only the attempt matters.
        }
        expectCache(log, "ResourceBundle.getBundle", CacheHooks.stateOf(NAME));
    }

    private static void expectCache(SelfTestLog log, String method, String state) {
        log.expect(method, "cache", state, "cache-exit", "");
    }
}
