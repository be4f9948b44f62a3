package org.ekstazi.agent;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Every place outside the project that calls the agent. A row lists classes and methods, not all of which a version has. */
final class HookTable {
    /** By the internal name of the hooked class. */
    static final Map<String, List<Hook>> HOOKS = new HashMap<>();

    static {
        JdkHookTable.fill();
        LibraryHookTable.fill();
        cloak();
    }

    private HookTable() {}

    /** The hooks of the class with this internal name, or null. */
    static List<Hook> of(String className) {
        return HOOKS.get(className);
    }

    static void add(String classes, String methods, String calls) {
        add(classes, methods, calls, false);
    }

    /** Adds a row whose every method each of the classes must have, or nothing is recorded where the class is loaded. */
    static void require(String classes, String methods, String calls) {
        add(classes, methods, calls, true);
    }

    private static void cloak() {
        add("org/mockito/internal/creation/bytebuddy/MockMethodAdvice", "handle handleStatic isConstructorMock", "!Cloak.hidesFromMocks");
        add("java/lang/System", "setSecurityManager", "Cloak.securityManagerSet");
        add("java/lang/System", "getSecurityManager", "!Cloak.hidesFromSecurityManager");
        add("java/lang/Thread", "exit()", "Cloak.threadEnds");
        add("sun/management/ThreadImpl", "getThreadAllocatedBytes(J)", "=Cloak.allocatedBy this 0");
        add("sun/management/ThreadImpl", "getThreadAllocatedBytes([J)", "=Cloak.allocatedByEach this 0");
        add("sun/management/ThreadImpl", "getCurrentThreadAllocatedBytes", "=Cloak.allocated this");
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
