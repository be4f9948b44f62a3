package org.ekstazi.agent;

import java.lang.reflect.Method;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.WeakHashMap;

/** Which of Jupiter's nodes are methods that can run, and be recorded, without the others of their class. */
final class JupiterMethods {
    private static final String DESCRIPTORS = "org.junit.jupiter.engine.descriptor.";
    private static final String API = "org.junit.jupiter.api.";
    private static final Set<String> ORDERS = new HashSet<>(Arrays.asList(API + "TestMethodOrder", API + "TestClassOrder"));

    private static final String DEFAULT_ORDER = "junit.jupiter.testmethod.order.default";

    /** Whether the default order of methods only follows from the order that the build wants for its classes. */
    private static volatile boolean isOrderSurefires;

    /** By the node of a class, whether its methods stand alone. */
    private static final Map<Object, Boolean> STAND_ALONE = Collections.synchronizedMap(new WeakHashMap<Object, Boolean>());

    private JupiterMethods() {}

    static void reset() {
        STAND_ALONE.clear();
    }

    /** Surefire is about to set a key, unless its own configuration or the project's parameters have it. */
    static void noteSurefiresOrder(Object provider, Object key, Object projectsParameters) {
        if (!DEFAULT_ORDER.equals(key)) {
            return;
        }
        Strand strand = Strand.current();
        boolean muted = strand.muted;
        strand.muted = true;
        try {
            Method configured = provider.getClass().getDeclaredMethod("getConfigurationParameters");
            configured.setAccessible(true);
            Class<?> api = provider.getClass().getClassLoader().loadClass("org.junit.platform.engine.ConfigurationParameters");
            Object projects = PlatformHooks.content(api.getMethod("get", String.class).invoke(projectsParameters, key));
            isOrderSurefires = projects == null && !((Map<?, ?>) configured.invoke(provider)).containsKey(key);
        } catch (ReflectiveOperationException | RuntimeException | LinkageError e) {
            isOrderSurefires = false;
        } finally {
            strand.muted = muted;
        }
    }

    /** The name of a task's method within the unit of its class, as in {@code Inner.test}, or null. */
    static String nameOf(Object task, Object node) {
        if (!Runners.isA(node, DESCRIPTORS + "MethodBasedTestDescriptor")) {
            return null;
        }
        Object parent = PlatformHooks.parentOf(node);
        String name = (String) Runners.call(PlatformHooks.sourceOf(node), "getMethodName");
        Object top = parent;
        for (; is(top, "NestedClassTestDescriptor"); top = PlatformHooks.parentOf(top)) {
            String nested = String.valueOf(Runners.call(PlatformHooks.sourceOf(top), "getClassName"));
            name = nested.substring(nested.lastIndexOf('$') + 1) + "." + name;
        }
        if (!is(top, "ClassTestDescriptor") || !PlatformHooks.isTopmost(top)) {
            return null;
        }
        Boolean standAlone = STAND_ALONE.get(parent);
        if (standAlone == null) {
            standAlone = isSequential(top) && sharesNothing(task);
            STAND_ALONE.put(parent, standAlone);
        }
        return standAlone ? name : null;
    }

    private static boolean is(Object node, String descriptor) {
        return node != null && node.getClass().getName().equals(DESCRIPTORS + descriptor);
    }

    private static boolean isSequential(Object node) {
        for (Object child : (Set<?>) Runners.call(node, "getChildren")) {
            if (!String.valueOf(Runners.call(child, "getExecutionMode")).equals("SAME_THREAD") || !isSequential(child)) {
                return false;
            }
        }
        return true;
    }

    /** Whether each class around a task's method makes an instance for each test, and puts its tests in no order. */
    private static boolean sharesNothing(Object task) {
        Strand strand = Strand.current();
        boolean muted = strand.muted;
        strand.muted = true;
        try {
            Object context = Runners.field(Runners.field(Runners.field(task, "parentContext"), "state"), "extensionContext");
            Class<?> api = context.getClass().getClassLoader().loadClass(API + "extension.ExtensionContext");
            Method parameter = api.getMethod("getConfigurationParameter", String.class);
            if (!isOrderSurefires && PlatformHooks.content(parameter.invoke(context, DEFAULT_ORDER)) != null) {
                return false;
            }
            for (; context != null; context = PlatformHooks.content(api.getMethod("getParent").invoke(context))) {
                Class<?> type = (Class<?>) PlatformHooks.content(api.getMethod("getTestClass").invoke(context));
                Object lifecycle = PlatformHooks.content(api.getMethod("getTestInstanceLifecycle").invoke(context));
                if (type != null && (!String.valueOf(lifecycle).equals("PER_METHOD") || TestMethods.isAnnotated(type, ORDERS))) {
                    return false;
                }
            }
            return true;
        } catch (ReflectiveOperationException | RuntimeException | LinkageError e) {
            return false;
        } finally {
            strand.muted = muted;
        }
    }
}
