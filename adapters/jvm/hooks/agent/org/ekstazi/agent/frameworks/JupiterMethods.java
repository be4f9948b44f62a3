package org.ekstazi.agent.frameworks;

import java.lang.reflect.Method;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.WeakHashMap;
import org.ekstazi.agent.runtime.ThreadState;
import org.ekstazi.agent.util.UnsafeAccess;

/**
 * Finds the nodes of Jupiter that are methods which can run, and be recorded, without the other methods of their class.
 */
final class JupiterMethods {
    private static final String DESCRIPTORS = "org.junit.jupiter.engine.descriptor.";
    private static final String API = "org.junit.jupiter.api.";
    private static final Set<String> ORDER_ANNOTATIONS = new HashSet<>(Arrays.asList(API + "TestMethodOrder", API + "TestClassOrder"));

    private static final String DEFAULT_ORDER = "junit.jupiter.testmethod.order.default";

    /**
     * Whether Jupiter's default order of methods was set by Surefire from its {@code runOrder}, and not by the user.
     */
    private static volatile boolean isOrderFromSurefire;

    /** For each class's node, whether the class's methods are independent of each other. */
    private static final Map<Object, Boolean> INDEPENDENT = Collections.synchronizedMap(new WeakHashMap<Object, Boolean>());

    private JupiterMethods() {}

    static void reset() {
        INDEPENDENT.clear();
    }

    /**
     * Surefire is about to set a parameter of Jupiter, unless Surefire's configuration or the project already sets it.
     */
    static void noteSurefireOrder(Object provider, Object key, Object projectParameters) {
        if (!DEFAULT_ORDER.equals(key)) {
            return;
        }
        ThreadState threadState = ThreadState.current();
        boolean muted = threadState.muted;
        threadState.muted = true;
        try {
            Method configured = provider.getClass().getDeclaredMethod("getConfigurationParameters");
            configured.setAccessible(true);
            Class<?> api = provider.getClass().getClassLoader().loadClass("org.junit.platform.engine.ConfigurationParameters");
            Object projects = Reflection.valueOf(api.getMethod("get", String.class).invoke(projectParameters, key));
            isOrderFromSurefire = projects == null && !((Map<?, ?>) configured.invoke(provider)).containsKey(key);
        } catch (ReflectiveOperationException | RuntimeException | LinkageError e) {
            isOrderFromSurefire = false;
        } finally {
            threadState.muted = muted;
        }
    }

    /** The name of a task's method within the unit of its class, as in {@code Inner.test}, or null. */
    static String nameOf(Object task, Object node) {
        if (!Reflection.isA(node, DESCRIPTORS + "MethodBasedTestDescriptor")) {
            return null;
        }
        Object parent = JUnitPlatformHooks.parentOf(node);
        String name = (String) Reflection.call(JUnitPlatformHooks.sourceOf(node), "getMethodName");
        Object top = parent;
        for (; is(top, "NestedClassTestDescriptor"); top = JUnitPlatformHooks.parentOf(top)) {
            String nested = String.valueOf(Reflection.call(JUnitPlatformHooks.sourceOf(top), "getClassName"));
            name = nested.substring(nested.lastIndexOf('$') + 1) + "." + name;
        }
        if (!is(top, "ClassTestDescriptor") || !JUnitPlatformHooks.isTopmost(top)) {
            return null;
        }
        Boolean independent = INDEPENDENT.get(parent);
        if (independent == null) {
            independent = isSequential(top) && sharesNothing(task);
            INDEPENDENT.put(parent, independent);
        }
        return independent ? name : null;
    }

    private static boolean is(Object node, String descriptor) {
        return node != null && node.getClass().getName().equals(DESCRIPTORS + descriptor);
    }

    private static boolean isSequential(Object node) {
        for (Object child : (Set<?>) Reflection.call(node, "getChildren")) {
            if (!String.valueOf(Reflection.call(child, "getExecutionMode")).equals("SAME_THREAD") || !isSequential(child)) {
                return false;
            }
        }
        return true;
    }

    /** Whether each class that encloses a task's method makes an instance for each test, and sets no order of tests. */
    private static boolean sharesNothing(Object task) {
        ThreadState threadState = ThreadState.current();
        boolean muted = threadState.muted;
        threadState.muted = true;
        try {
            Object context = UnsafeAccess.field(UnsafeAccess.field(UnsafeAccess.field(task, "parentContext"), "state"), "extensionContext");
            Class<?> api = context.getClass().getClassLoader().loadClass(API + "extension.ExtensionContext");
            Method parameter = api.getMethod("getConfigurationParameter", String.class);
            if (!isOrderFromSurefire && Reflection.valueOf(parameter.invoke(context, DEFAULT_ORDER)) != null) {
                return false;
            }
            for (; context != null; context = Reflection.valueOf(api.getMethod("getParent").invoke(context))) {
                Class<?> type = (Class<?>) Reflection.valueOf(api.getMethod("getTestClass").invoke(context));
                Object lifecycle = Reflection.valueOf(api.getMethod("getTestInstanceLifecycle").invoke(context));
                if (type != null && (!String.valueOf(lifecycle).equals("PER_METHOD") || TestMethods.isAnnotated(type, ORDER_ANNOTATIONS))) {
                    return false;
                }
            }
            return true;
        } catch (ReflectiveOperationException | RuntimeException | LinkageError e) {
            return false;
        } finally {
            threadState.muted = muted;
        }
    }
}
