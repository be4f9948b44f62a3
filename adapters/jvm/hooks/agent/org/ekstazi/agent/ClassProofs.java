package org.ekstazi.agent;

import java.io.File;
import java.io.FileOutputStream;
import java.io.IOException;
import java.lang.invoke.MethodHandles;
import java.net.URL;
import java.net.URLClassLoader;
import java.util.ListResourceBundle;
import java.util.Locale;
import java.util.MissingResourceException;
import java.util.ResourceBundle;
import java.util.Set;
import java.util.jar.JarFile;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;
import java.util.zip.ZipOutputStream;

/** The proofs of the hooks for classes, reflection, resources, archives and bundles. */
final class ClassProofs {
    private static final String NAME = SelfTest.NAME;

    /** What the proofs reflect on. */
    public static final class Sample {
        public int member;

        public void member() {}
    }

    private ClassProofs() {}

    static void run(Witness witness, File folder, Set<String> loaded) throws IOException, ReflectiveOperationException {
        ClassLoader empty = new ClassLoader(null) {};
        lookUps(witness, empty);
        reflection(witness, Sample.class, Sample.class.getName());
        resources(witness, empty);
        archives(witness, new File(folder, "archive.jar"), loaded);
        manifests(witness, Object.class.getPackage());
        if (loaded.contains("java.util.ResourceBundle")) {
            bundles(witness, empty);
        }
    }

    private static void lookUps(Witness witness, ClassLoader empty) throws ReflectiveOperationException {
        String name = Void.class.getName();
        Class.forName(name);
        witness.expect("Class.forName", "class", name);
        Class.forName(name, false, null);
        witness.expect("Class.forName", "class", name);
        empty.loadClass(name);
        witness.expect("ClassLoader.loadClass", "class", name);
        if (SelfTest.has(Class.class, "getModule")) {
            Object module = Class.class.getMethod("getModule").invoke(Void.class);
            Class.class.getMethod("forName", module.getClass(), String.class).invoke(null, module, name);
            witness.expect("Class.forName", "class", name);
        }
    }

    private static void reflection(Witness witness, Class<?> type, String name) throws ReflectiveOperationException {
        type.getMethod("member");
        witness.expect("Class.getMethod", "reflection", name);
        type.getMethods();
        witness.expect("Class.getMethods", "reflection", name);
        type.getDeclaredMethod("member");
        witness.expect("Class.getDeclaredMethod", "reflection", name);
        type.getDeclaredMethods();
        witness.expect("Class.getDeclaredMethods", "reflection", name);
        type.getField("member");
        witness.expect("Class.getField", "reflection", name);
        type.getFields();
        witness.expect("Class.getFields", "reflection", name);
        type.getDeclaredField("member");
        witness.expect("Class.getDeclaredField", "reflection", name);
        type.getDeclaredFields();
        witness.expect("Class.getDeclaredFields", "reflection", name);
        type.getConstructor();
        witness.expect("Class.getConstructor", "reflection", name);
        type.getConstructors();
        witness.expect("Class.getConstructors", "reflection", name);
        type.getDeclaredConstructor();
        witness.expect("Class.getDeclaredConstructor", "reflection", name);
        type.getDeclaredConstructors();
        witness.expect("Class.getDeclaredConstructors", "reflection", name);
        type.getDeclaredClasses();
        witness.expect("Class.getDeclaredClasses", "reflection", name);
        type.getClasses();
        witness.expect("Class.getClasses", "reflection", name);
        type.newInstance();
        witness.expect("Class.newInstance", "reflection", name);
        MethodHandles.lookup().findGetter(type, "member", int.class);
        witness.expect("MethodHandles.Lookup", "reflection", name);
        for (String newer : new String[] {"getRecordComponents", "getNestMembers"}) {
            if (SelfTest.has(Class.class, newer)) {
                Class.class.getMethod(newer).invoke(type);
                witness.expect("Class." + newer, "reflection", name);
            }
        }
    }

    private static void resources(Witness witness, ClassLoader empty) throws IOException {
        empty.getResource(NAME);
        witness.expect("ClassLoader.getResource", "resource-presence", NAME);
        empty.getResources(NAME);
        witness.expect("ClassLoader.getResources", "resource-presence", NAME);
        // From Java 9 on, a class in a named module goes past the two methods above.
        Object.class.getResource("/" + NAME);
        witness.expect("Class.getResource", "resource-presence", NAME);
        Object.class.getResourceAsStream("/" + NAME);
        witness.expect("Class.getResourceAsStream", "resource-presence", NAME);
        try (URLClassLoader loader = new URLClassLoader(new URL[0], null)) {
            loader.findResource(NAME);
            witness.expect("URLClassLoader.findResource", "resource-presence", NAME);
            loader.findResources(NAME);
            witness.expect("URLClassLoader.findResources", "resource-presence", NAME);
        }
    }

    private static void archives(Witness witness, File file, Set<String> loaded) throws IOException, ReflectiveOperationException {
        try (ZipOutputStream archive = new ZipOutputStream(new FileOutputStream(file))) {
            archive.putNextEntry(new ZipEntry(NAME));
        }
        String entry = file.getPath() + "!" + NAME;
        for (boolean isJar : new boolean[] {false, true}) {
            String type = isJar ? "JarFile" : "ZipFile";
            witness.forget();
            try (ZipFile archive = isJar ? new JarFile(file) : new ZipFile(file)) {
                witness.expect(type, "read", file);
                ZipEntry found = archive.getEntry(NAME);
                witness.expect(type + ".getEntry", "entry-presence", entry);
                archive.getInputStream(found).close();
                witness.expect(type + ".getInputStream", "entry", entry);
                archive.entries();
                witness.expect(type + ".entries", "entries", file);
                if (loaded.contains("java.util.stream.Stream")) {
                    archive.stream();
                    witness.expect(type + ".stream", "entries", file);
                    if (SelfTest.has(archive.getClass(), "versionedStream")) {
                        archive.getClass().getMethod("versionedStream").invoke(archive);
                        witness.expect(type + ".versionedStream", "entries", file);
                    }
                }
            }
        }
    }

    private static void manifests(Witness witness, Package sample) {
        sample.getImplementationVersion();
        witness.expect("Package.getImplementationVersion", "resource", JarFile.MANIFEST_NAME);
        sample.getImplementationTitle();
        witness.expect("Package.getImplementationTitle", "resource", JarFile.MANIFEST_NAME);
        sample.getImplementationVendor();
        witness.expect("Package.getImplementationVendor", "resource", JarFile.MANIFEST_NAME);
        sample.getSpecificationVersion();
        witness.expect("Package.getSpecificationVersion", "resource", JarFile.MANIFEST_NAME);
    }

    private static void bundles(Witness witness, ClassLoader empty) {
        try {
            ResourceBundle.getBundle(NAME, Locale.ROOT, empty);
        } catch (MissingResourceException expected) {
            // Only the attempt matters.
        }
        witness.expect("ResourceBundle.getBundle", "cache", CacheHooks.stateOf(NAME), "cache-exit", "");
        ResourceBundle bundle = new ListResourceBundle() {
            @Override
            protected Object[][] getContents() {
                return new Object[][] {{NAME, NAME}};
            }
        };
        String state = CacheHooks.stateOf(bundle.getClass().getName());
        bundle.getObject(NAME);
        witness.expect("ListResourceBundle.getObject", "cache", state, "cache-exit", "");
        bundle.getKeys();
        witness.expect("ListResourceBundle.getKeys", "cache", state, "cache-exit", "");
        bundle.keySet();
        witness.expect("ListResourceBundle.keySet", "cache", state, "cache-exit", "");
    }
}
