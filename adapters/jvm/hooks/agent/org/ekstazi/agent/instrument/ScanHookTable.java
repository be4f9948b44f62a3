package org.ekstazi.agent.instrument;

import static org.ekstazi.agent.instrument.HookTable.STRING;
import static org.ekstazi.agent.instrument.HookTable.add;
import static org.ekstazi.agent.instrument.HookTable.require;

import java.util.Arrays;
import java.util.List;
import org.ekstazi.agent.util.ClassNames;

/** The hooks in scans and in readers of class files. Where an optional row matches nothing, all of a scan's work counts. */
final class ScanHookTable {
    private static final String EXIT = " / ScanHooks.exit";
    private static final String READER = "/ClassReader";
    /** The JDK's, the agent's and JaCoCo's copies of ASM read no class file for a test. */
    private static final String[] OWN_COPIES = {"java/", "jdk/", "com/sun/", "org/ekstazi/", "org/jacoco/"};

    private ScanHookTable() {}

    static void fill() {
        String spring = "org/springframework/";
        add(spring + "core/io/support/PathMatchingResourcePatternResolver", "findPathMatchingResources" + STRING + ")", "ScanHooks.enterPattern this 0" + EXIT);
        String scanner = spring + "context/annotation/ClassPathScanningCandidateComponentProvider";
        add(scanner, "findCandidateComponents" + STRING + ")", "ScanHooks.enterComponents this" + EXIT);
        add(scanner, "isConditionMatch", "ScanHooks.enterOtherWork" + EXIT);
        String units = spring + "orm/jpa/persistenceunit/";
        add(units + "PersistenceManagedTypesScanner " + units + "DefaultPersistenceUnitManager", "scanPackage", "ScanHooks.enterEntities this" + EXIT);
        require(spring + "core/type/classreading/SimpleMetadataReader", "getClassMetadata getAnnotationMetadata", "ScanHooks.metadata result");
        add(spring + "core/type/classreading/SimpleAnnotationMetadata", "getDeclaredMethods", "ScanHooks.metadata this");
        add("org/hibernate/boot/archive/scan/spi/AbstractScannerImpl", "scan", "ScanHooks.enterPersistenceUnit" + EXIT);
        add("org/junit/platform/suite/engine/SuiteTestDescriptor", "discover()", "JUnitPlatformHooks.enterSuite this / RunnerEvents.leave");
    }

    /** The hooks of a class that may be a copy of ASM's {@code ClassReader}, or null. */
    static List<Hook> ofClassReader(String className) {
        if (!className.endsWith(READER) || ClassNames.startsWithAny(className, OWN_COPIES)) {
            return null;
        }
        String asm = className.substring(0, className.length() - READER.length());
        return Arrays.asList(
                new Hook("<init>(Ljava/io/InputStream;)", "ClassReaderHooks.stream 0", false),
                new Hook("accept(L" + asm + "/ClassVisitor;[L" + asm + "/Attribute;I)V", "ClassReaderHooks.accept this 2", false),
                new Hook("getItemCount()I", "ClassReaderHooks.showsCode this", false));
    }
}
