package org.ekstazi.agent.selftest;

import java.io.PrintWriter;
import java.io.StringWriter;
import java.util.AbstractMap;
import java.util.Map;
import java.util.Properties;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.function.BiFunction;
import java.util.function.Consumer;
import java.util.function.Function;
import org.ekstazi.agent.jdk.ValueHooks;
import org.ekstazi.agent.runtime.SelfTestLog;

/** The self-test of the hooks for variables, properties and line numbers. */
final class ValueChecks implements BiConsumer<Object, Object>, Consumer<Object> {
    private static final String NAME = SelfTest.NAME;
    private static final String OWN_CLASS = ValueChecks.class.getName();

    /** The first argument that {@link #accept(Object)} got. */
    private Object first;

    private ValueChecks() {}

    static void run(SelfTestLog log, Set<String> loaded) throws ReflectiveOperationException {
        variables(log, loaded);
        properties(log, ValueHooks.SAMPLE_PROPERTIES);
        lines(log);
        if (loaded.contains("java.lang.StackWalker")) {
            stackWalker(log);
        }
    }

    private static void variables(SelfTestLog log, Set<String> loaded) {
        System.getenv(NAME);
        log.expect("System.getenv", "variable of System", NAME);
        System.getenv();
        log.expect("System.getenv", "environment", "");
        if (loaded.contains("java.lang.ProcessBuilder")) {
            new ProcessBuilder().environment();
            log.expect("ProcessBuilder.environment", "environment", "");
        }
        // Without a hooked map, every map that the JDK returned has already counted as a read of all variables.
        Map<?, ?> map = ValueHooks.hookedEnvironment;
        if (map == null) {
            return;
        }
        map.get(NAME);
        log.expect("System.getenv().get", "variable", NAME);
        map.getOrDefault(NAME, null);
        log.expect("System.getenv().getOrDefault", "variable", NAME);
        map.forEach(new ValueChecks());
        log.expect("System.getenv().forEach", "all variables", "");
        map.containsKey(NAME);
        log.expect("System.getenv().containsKey", "variable", NAME);
        map.keySet().contains(NAME);
        log.expect("System.getenv().keySet().contains", "variable", NAME);
        map.size();
        log.expect("System.getenv().size", "all variables", "");
        map.containsValue(NAME);
        log.expect("System.getenv().containsValue", "all variables", "");
        map.values().contains(NAME);
        log.expect("System.getenv().values().contains", "all variables", "");
        map.entrySet().contains(new AbstractMap.SimpleEntry<>(NAME, NAME));
        log.expect("System.getenv().entrySet().contains", "all variables", "");
        for (java.util.Collection<?> view : new java.util.Collection<?>[] {map.keySet(), map.values(), map.entrySet()}) {
            view.iterator();
            log.expect("the iterators of System.getenv()", "all variables", "");
            view.size();
            log.expect("the sizes of System.getenv()", "all variables", "");
        }
    }

    private static void properties(SelfTestLog log, Properties table) {
        System.getProperty(NAME);
        log.expect("System.getProperty", "property", NAME);
        System.setProperties(System.getProperties());
        log.expect("System.setProperties", "new properties", "");
        table.getProperty(NAME);
        log.expect("Properties.getProperty", "property", NAME);
        table.get(NAME);
        log.expect("Properties.get", "property", NAME);
        table.getOrDefault(NAME, NAME);
        log.expect("Properties.getOrDefault", "property", NAME);
        table.containsKey(NAME);
        log.expect("Properties.containsKey", "property", NAME);
        table.putIfAbsent(NAME, NAME);
        log.expect("Properties.putIfAbsent", "property", NAME);
        table.computeIfAbsent(NAME, new Function<Object, Object>() {
            @Override
            public Object apply(Object key) {
                return key;
            }
        });
        log.expect("Properties.computeIfAbsent", "property", NAME);
        table.remove(NAME);
        log.expect("Properties.remove", "property", NAME);
        oldValues(log, table);
        table.keys();
        log.expect("Properties.keys", "all properties", "");
        table.elements();
        log.expect("Properties.elements", "all properties", "");
        table.keySet();
        log.expect("Properties.keySet", "all properties", "");
        table.values();
        log.expect("Properties.values", "all properties", "");
        table.entrySet();
        log.expect("Properties.entrySet", "all properties", "");
        table.forEach(new ValueChecks());
        log.expect("Properties.forEach", "all properties", "");
        table.contains(NAME);
        log.expect("Properties.contains", "all properties", "");
        table.containsValue(NAME);
        log.expect("Properties.containsValue", "all properties", "");
        table.stringPropertyNames();
        log.expect("Properties.stringPropertyNames", "all properties", "");
        table.propertyNames();
        log.expect("Properties.propertyNames", "all properties", "");
        table.clear();
        table.toString();
        log.expect("Properties.toString", "all properties", "");
        table.clone();
        log.expect("Properties.clone", "all properties", "");
    }

    private static void oldValues(SelfTestLog log, Properties table) {
        BiFunction<Object, Object, Object> second = new BiFunction<Object, Object, Object>() {
            @Override
            public Object apply(Object left, Object right) {
                return right;
            }
        };
        table.setProperty(NAME, NAME);
        log.expect("Properties.setProperty", "property", NAME);
        table.put(NAME, NAME);
        log.expect("Properties.put", "property", NAME);
        table.replace(NAME, NAME);
        log.expect("Properties.replace", "property", NAME);
        table.replace(NAME, NAME, NAME);
        log.expect("Properties.replace", "property", NAME);
        table.merge(NAME, NAME, second);
        log.expect("Properties.merge", "property", NAME);
        table.compute(NAME, second);
        log.expect("Properties.compute", "property", NAME);
        table.computeIfPresent(NAME, second);
        log.expect("Properties.computeIfPresent", "property", NAME);
    }

    private static void lines(SelfTestLog log) {
        StackTraceElement frame = new StackTraceElement(NAME, NAME, NAME, 1);
        frame.getLineNumber();
        log.expect("StackTraceElement.getLineNumber", "frame", NAME);
        frame.getFileName();
        log.expect("StackTraceElement.getFileName", "frame", NAME);
        frame.toString();
        log.expect("StackTraceElement.toString", "frame", NAME);
        frame.equals(null);
        log.expect("StackTraceElement.equals", "frame", NAME);
        frame.hashCode();
        log.expect("StackTraceElement.hashCode", "frame", NAME);
        Throwable thrown = new Throwable();
        thrown.setStackTrace(new StackTraceElement[] {frame});
        thrown.printStackTrace(new PrintWriter(new StringWriter()));
        log.expect("Throwable.printStackTrace", "frame", NAME);
        try {
            new ValueChecks().first.hashCode();
        } catch (NullPointerException expected) {
            // The JVM writes a message from Java 14 on.
            if (expected.getMessage() != null) {
                log.expect("NullPointerException.getMessage", "frame", OWN_CLASS);
            }
        }
    }

    private static void stackWalker(SelfTestLog log) throws ReflectiveOperationException {
        Class<?> walker = Class.forName("java.lang.StackWalker");
        Class<?> frameType = Class.forName("java.lang.StackWalker$StackFrame");
        ValueChecks frames = new ValueChecks();
        walker.getMethod("forEach", Consumer.class).invoke(walker.getMethod("getInstance").invoke(null), frames);
        frameType.getMethod("getLineNumber").invoke(frames.first);
        log.expect("StackWalker.StackFrame.getLineNumber", "frame", OWN_CLASS);
        frames.first.toString();
        log.expect("StackWalker.StackFrame.toString", "frame", OWN_CLASS);
    }

    @Override
    public void accept(Object frame) {
        first = first == null ? frame : first;
    }

    @Override
    public void accept(Object key, Object value) {}
}
