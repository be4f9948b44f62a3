package org.ekstazi.maven;

import java.io.File;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;

/**
 * A folder of classes whose listing lacks some of them. Only Surefire's scan lists this object: the class path gets
 * its path, so a skipped class can still be loaded. The rest keep their order.
 */
final class FilteredFolder extends File {
    private static final long serialVersionUID = 1;
    private static final String SUFFIX = ".class";

    private final String packagePrefix;
    private final transient Set<String> hidden;

    FilteredFolder(File folder, String packagePrefix, Set<String> hidden) {
        super(folder.getPath());
        this.packagePrefix = packagePrefix;
        this.hidden = hidden;
    }

    @Override
    public File[] listFiles() {
        File[] children = new File(getPath()).listFiles();
        if (children == null) {
            return null;
        }
        List<File> shown = new ArrayList<>();
        for (File child : children) {
            String name = packagePrefix + child.getName();
            if (child.isDirectory()) {
                shown.add(new FilteredFolder(child, name + ".", hidden));
            } else if (!name.endsWith(SUFFIX) || !hidden.contains(name.substring(0, name.length() - SUFFIX.length()))) {
                shown.add(child);
            }
        }
        return shown.toArray(new File[0]);
    }
}
