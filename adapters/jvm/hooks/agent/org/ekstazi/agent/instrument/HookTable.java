package org.ekstazi.agent.instrument;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.ekstazi.agent.frameworks.JUnitHooks;
import org.ekstazi.agent.frameworks.JUnitPlatformHooks;
import org.ekstazi.agent.frameworks.RunnerEvents;
import org.ekstazi.agent.frameworks.TestNgHooks;
import org.ekstazi.agent.jdk.ClassReaderHooks;
import org.ekstazi.agent.jdk.FileHooks;
import org.ekstazi.agent.jdk.LineNumberHooks;
import org.ekstazi.agent.jdk.NativeHooks;
import org.ekstazi.agent.jdk.OutsideHooks;
import org.ekstazi.agent.jdk.ParserHooks;
import org.ekstazi.agent.jdk.ScanHooks;
import org.ekstazi.agent.jdk.TypeHooks;
import org.ekstazi.agent.jdk.ValueHooks;
import org.ekstazi.agent.jdk.WalkHooks;
import org.ekstazi.agent.runtime.ApplicationHooks;
import org.ekstazi.agent.runtime.CacheHooks;
import org.ekstazi.agent.runtime.CoverageHooks;
import org.ekstazi.agent.runtime.HidingHooks;

/**
 * Every method outside the project that calls the agent. A row lists classes and methods, of which a given version may
 * have only some. {@link Hook} explains a row's last column.
 */
final class HookTable {
    /** The start of the descriptor of a method whose first parameter is a string. */
    static final String STRING = "(Ljava/lang/String;";
    /** The end of each row that enters a cache. */
    static final String CACHE_EXIT = " / CacheHooks.exit";

    /** The agent's classes that rows may call, which they name without a package. */
    private static final Class<?>[] TARGETS = {
        ApplicationHooks.class, CacheHooks.class, CoverageHooks.class, HidingHooks.class, ParserHooks.class,
        FileHooks.class, LineNumberHooks.class, NativeHooks.class, OutsideHooks.class, TypeHooks.class, ValueHooks.class,
        JUnitHooks.class, JUnitPlatformHooks.class, RunnerEvents.class, TestNgHooks.class,
        ClassReaderHooks.class, ScanHooks.class, WalkHooks.class,
    };

    /** By the internal name of the hooked class. */
    static final Map<String, List<Hook>> HOOKS = new HashMap<>();

    static {
        JdkHookTable.fill();
        LibraryHookTable.fill();
        ScanHookTable.fill();
        ApplicationHookTable.fill();
        hiding();
    }

    private HookTable() {}

    /** The hooks of the class with this internal name, or null. */
    static List<Hook> of(String className) {
        List<Hook> hooks = HOOKS.get(className);
        hooks = hooks != null ? hooks : ScanHookTable.ofClassReader(className);
        hooks = hooks != null ? hooks : ofJacoco(className);
        return hooks != null ? hooks : LibraryHookTable.ofNettySocket(className);
    }

    /** The agent's class that a row calls by this simple name. */
    static Class<?> targetClass(String simpleName) {
        for (Class<?> target : TARGETS) {
            if (target.getName().endsWith("." + simpleName)) {
                return target;
            }
        }
        throw new IllegalArgumentException(simpleName + " is not listed in HookTable.TARGETS");
    }

    static void add(String classes, String methods, String calls) {
        add(classes, methods, calls, false);
    }

    /**
     * Adds a row whose methods must exist. If one of the classes is loaded and lacks one of them, the trace is
     * unrecordable.
     */
    static void require(String classes, String methods, String calls) {
        add(classes, methods, calls, true);
    }

    /** The package of JaCoCo's runtime has another name in each release. */
    private static List<Hook> ofJacoco(String className) {
        if (!className.startsWith("org/jacoco/agent/rt/")) {
            return null;
        } else if (className.endsWith("/ExecutionData")) {
            return Arrays.asList(new Hook("getProbes()", "=CoverageHooks.probes this.name this.id", true));
        } else if (className.endsWith("/RuntimeData")) {
            return Arrays.asList(new Hook("collect", "CoverageHooks.collect", true), new Hook("reset()", "CoverageHooks.collect", true));
        }
        return null;
    }

    private static void hiding() {
        add("org/mockito/internal/creation/bytebuddy/MockMethodAdvice", "handle handleStatic isConstructorMock", "!HidingHooks.hidesFromMocks");
        add("java/lang/System", "setSecurityManager", "HidingHooks.securityManagerSet");
        add("java/lang/System", "getSecurityManager", "!HidingHooks.hidesFromSecurityManager");
        add("java/lang/Thread", "exit()", "HidingHooks.threadEnds");
        add("sun/management/ThreadImpl", "getThreadAllocatedBytes(J)", "=HidingHooks.allocatedBy this 0");
        add("sun/management/ThreadImpl", "getThreadAllocatedBytes([J)", "=HidingHooks.allocatedByEach this 0");
        add("sun/management/ThreadImpl", "getCurrentThreadAllocatedBytes", "=HidingHooks.allocated this");
    }

    private static void add(String classes, String methods, String calls, boolean isRequired) {
        for (String name : classes.split(" ")) {
            if (!HOOKS.containsKey(name)) {
                HOOKS.put(name, new ArrayList<Hook>());
            }
            for (String method : methods.split(" ")) {
                HOOKS.get(name).add(new Hook(method, calls, isRequired));
            }
        }
    }
}
