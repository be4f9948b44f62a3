package org.ekstazi.agent.jdk;

import org.ekstazi.agent.runtime.Instructions;
import org.ekstazi.agent.runtime.Recorder;
import org.ekstazi.agent.util.ClassNames;

/**
 * The hooks in scans whose question can be told: which files have a name of this form, or which classes have one of
 * these annotations or supertypes. The question is reported in place of the folders and the classes that the scan goes
 * through, and the binary answers it anew for each build.
 */
public final class ScanHooks {
    private static final InputReporter QUESTION = InputReporter.of("resource-listing");
    private static final InputReporter CLASS_FILE = InputReporter.of("resource");

    private static final String CLASS = ".class";
    private static final String ANY_DEPTH = "**/*";
    private static final String WITH = " with ";
    /** The mark that stands for every {@code package-info}. */
    private static final String PACKAGES = "package-info";
    private static final String[] ON_CLASS_PATH = {"classpath*:", "classpath:"};

    private ScanHooks() {}

    /** Spring looks for components, or for whatever else this scanner's filters let through. */
    public static void enterComponents(Object scanner) {
        Scan.enter().marks = SpringFilters.ofComponents(scanner);
    }

    /** Spring looks for the classes of a persistence unit. */
    public static void enterEntities(Object scanner) {
        Scan scan = Scan.enter();
        String marks = SpringFilters.ofEntities(scanner);
        scan.marks = marks == null ? null : marks + SpringFilters.SEPARATOR + PACKAGES;
    }

    /** A scan calls code that may look at anything, such as a condition. */
    public static void enterOtherWork() {
        Scan.enter();
    }

    /** Spring looks for the resources that match a pattern, by itself or as the first step of a scan for classes. */
    public static void enterPattern(Object resolver, Object location) {
        Scan scan = Scan.enter();
        String text = String.valueOf(location);
        if (!ClassNames.startsWithAny(text, ON_CLASS_PATH) || !SpringFilters.hasUsualMatcher(resolver)) {
            if (!text.startsWith("file:") && text.contains(":")) {
                // The resolver may answer from the entries of a jar that it has kept from an earlier pattern.
                QUESTION.report("**");
            }
            return;
        }
        String pattern = text.substring(text.indexOf(':') + 1);
        String folder = folderOf(pattern);
        String ending = endingOf(pattern);
        String marks = scan.outer != null && ending.endsWith(CLASS) ? scan.outer.marks : null;
        QUESTION.report(folder + ANY_DEPTH + ending + (marks == null ? "" : WITH + marks));
        if (marks != null) {
            scan.outer.markedFolders.add(folder);
        }
        // Without an extension the pattern may be after folders, and the question says nothing of empty ones.
        if (ending.contains(".")) {
            scan.walked = folder;
            scan.walker = "org.springframework.core.io.";
        }
    }

    /** Hibernate looks for entities, converters, packages and mapping files, below roots that are not known here. */
    public static void enterPersistenceUnit() {
        Scan scan = Scan.enter();
        QUESTION.report(ANY_DEPTH + CLASS + WITH + String.join(SpringFilters.SEPARATOR, "jakarta.persistence.*", "javax.persistence.*", PACKAGES));
        QUESTION.report(ANY_DEPTH + "hbm.xml");
        QUESTION.report(ANY_DEPTH + "orm.xml");
        scan.walked = "";
        scan.walker = "org.hibernate.boot.archive.";
        scan.walkerReadsClasses = true;
    }

    public static void exit() {
        Scan.exit();
    }

    /**
     * Spring hands out what it has read of a class file. It keeps that, so the read itself may have been part of a scan
     * that passed the class over.
     */
    public static void metadata(Object metadata) {
        Instructions instructions = Recorder.instructions;
        String name = instructions == null || metadata == null ? null : SpringFilters.classNameOf(metadata);
        if (name != null && instructions.type(name) != null) {
            String resource = name.replace('.', '/').concat(CLASS);
            if (!coversClass(resource)) {
                CLASS_FILE.report(resource);
            }
        }
    }

    /** Whether this is a class file of the project, for which the question of this thread's scan stands. */
    static boolean coversClass(String resource) {
        Scan scan = Scan.current();
        return scan != null && scan.coversClass(resource) && isProjectClass(resource);
    }

    static boolean isProjectClass(String resource) {
        Instructions instructions = Recorder.instructions;
        return instructions != null && resource.endsWith(CLASS)
                && instructions.type(resource.substring(0, resource.length() - CLASS.length()).replace('/', '.')) != null;
    }

    /** The folder that all matches of a pattern are below. It is empty, or ends with a slash. */
    private static String folderOf(String pattern) {
        String path = pattern.startsWith("/") ? pattern.substring(1) : pattern;
        if (path.startsWith("/") || path.contains("./") || path.contains("//") || path.contains("\\")) {
            return "";
        }
        int plain = 0;
        while (plain < path.length() && "*?{%!".indexOf(path.charAt(plain)) < 0) {
            plain++;
        }
        return path.substring(0, path.lastIndexOf('/', plain) + 1);
    }

    /** The text that all matches of a pattern end with. */
    private static String endingOf(String pattern) {
        int start = pattern.length();
        while (start > 0 && "*?}/\\ ".indexOf(pattern.charAt(start - 1)) < 0) {
            start--;
        }
        return pattern.substring(start);
    }
}
