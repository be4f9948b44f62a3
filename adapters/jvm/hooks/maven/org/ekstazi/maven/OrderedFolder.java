package org.ekstazi.maven;

import java.io.File;
import java.util.List;

/**
 * A folder whose listing holds these classes, in this order. Surefire's scan walks it depth first, and its runners keep
 * the scan's order. So a package is listed once for each of its classes.
 */
final class OrderedFolder extends File {
    private static final long serialVersionUID = 1;

    /** The names of the classes, without the package that this folder stands for. */
    private final transient List<String> classes;

    OrderedFolder(File folder, List<String> classes) {
        super(folder.getPath());
        this.classes = classes;
    }

    @Override
    public File[] listFiles() {
        return classes.stream().map(this::childFor).toArray(File[]::new);
    }

    private File childFor(String name) {
        int dot = name.indexOf('.');
        if (dot < 0) {
            return new File(getPath(), name + ".class");
        }
        return new OrderedFolder(new File(getPath(), name.substring(0, dot)), java.util.Collections.singletonList(name.substring(dot + 1)));
    }
}
