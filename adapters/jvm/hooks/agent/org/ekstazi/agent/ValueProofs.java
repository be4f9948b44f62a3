package org.ekstazi.agent;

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

/** The proofs of the hooks for variables, properties and line numbers. */
final class ValueProofs implements BiConsumer<Object, Object>, Consumer<Object> {
    private static final String NAME = SelfTest.NAME;
    private static final String OWN_CLASS = ValueProofs.class.getName();

    /** The first argument that {@link #accept(Object)} got. */
    private Object first;

    private ValueProofs() {}

    static void run(Witness witness, Set<String> loaded) throws ReflectiveOperationException {
        variables(witness, loaded);
        properties(witness, ValueHooks.SAMPLE_PROPERTIES);
        lines(witness);
        if (loaded.contains("java.lang.StackWalker")) {
            stackWalker(witness);
        }
    }

    private static void variables(Witness witness, Set<String> loaded) {
        System.getenv(NAME);
        witness.expect("System.getenv", "variable of System", NAME);
        System.getenv();
        witness.expect("System.getenv", "environment", "");
        if (loaded.contains("java.lang.ProcessBuilder")) {
            new ProcessBuilder().environment();
            witness.expect("ProcessBuilder.environment", "environment", "");
        }
        // Without one, every map that was handed out has counted as a read of all variables.
        Map<?, ?> map = ValueHooks.hookedEnvironment;
        if (map == null) {
            return;
        }
        map.get(NAME);
        witness.expect("System.getenv().get", "variable", NAME);
        map.containsKey(NAME);
        witness.expect("System.getenv().containsKey", "variable", NAME);
        map.keySet().contains(NAME);
        witness.expect("System.getenv().keySet().contains", "variable", NAME);
        map.size();
        witness.expect("System.getenv().size", "all variables", "");
        map.containsValue(NAME);
        witness.expect("System.getenv().containsValue", "all variables", "");
        map.values().contains(NAME);
        witness.expect("System.getenv().values().contains", "all variables", "");
        map.entrySet().contains(new AbstractMap.SimpleEntry<>(NAME, NAME));
        witness.expect("System.getenv().entrySet().contains", "all variables", "");
        for (java.util.Collection<?> view : new java.util.Collection<?>[] {map.keySet(), map.values(), map.entrySet()}) {
            view.iterator();
            witness.expect("the iterators of System.getenv()", "all variables", "");
            view.size();
            witness.expect("the sizes of System.getenv()", "all variables", "");
        }
    }

    private static void properties(Witness witness, Properties table) {
        System.getProperty(NAME);
        witness.expect("System.getProperty", "property", NAME);
        System.setProperties(System.getProperties());
        witness.expect("System.setProperties", "new properties", "");
        table.getProperty(NAME);
        witness.expect("Properties.getProperty", "property", NAME);
        table.get(NAME);
        witness.expect("Properties.get", "property", NAME);
        table.getOrDefault(NAME, NAME);
        witness.expect("Properties.getOrDefault", "property", NAME);
        table.containsKey(NAME);
        witness.expect("Properties.containsKey", "property", NAME);
        table.putIfAbsent(NAME, NAME);
        witness.expect("Properties.putIfAbsent", "property", NAME);
        table.computeIfAbsent(NAME, new Function<Object, Object>() {
            @Override
            public Object apply(Object key) {
                return key;
            }
        });
        witness.expect("Properties.computeIfAbsent", "property", NAME);
        table.remove(NAME);
        witness.expect("Properties.remove", "property", NAME);
        oldValues(witness, table);
        table.keys();
        witness.expect("Properties.keys", "all properties", "");
        table.elements();
        witness.expect("Properties.elements", "all properties", "");
        table.keySet();
        witness.expect("Properties.keySet", "all properties", "");
        table.values();
        witness.expect("Properties.values", "all properties", "");
        table.entrySet();
        witness.expect("Properties.entrySet", "all properties", "");
        table.forEach(new ValueProofs());
        witness.expect("Properties.forEach", "all properties", "");
        table.contains(NAME);
        witness.expect("Properties.contains", "all properties", "");
        table.containsValue(NAME);
        witness.expect("Properties.containsValue", "all properties", "");
        table.stringPropertyNames();
        witness.expect("Properties.stringPropertyNames", "all properties", "");
        table.propertyNames();
        witness.expect("Properties.propertyNames", "all properties", "");
        table.clear();
        table.toString();
        witness.expect("Properties.toString", "all properties", "");
        table.clone();
        witness.expect("Properties.clone", "all properties", "");
    }

    private static void oldValues(Witness witness, Properties table) {
        BiFunction<Object, Object, Object> second = new BiFunction<Object, Object, Object>() {
            @Override
            public Object apply(Object left, Object right) {
                return right;
            }
        };
        table.setProperty(NAME, NAME);
        witness.expect("Properties.setProperty", "property", NAME);
        table.put(NAME, NAME);
        witness.expect("Properties.put", "property", NAME);
        table.replace(NAME, NAME);
        witness.expect("Properties.replace", "property", NAME);
        table.replace(NAME, NAME, NAME);
        witness.expect("Properties.replace", "property", NAME);
        table.merge(NAME, NAME, second);
        witness.expect("Properties.merge", "property", NAME);
        table.compute(NAME, second);
        witness.expect("Properties.compute", "property", NAME);
        table.computeIfPresent(NAME, second);
        witness.expect("Properties.computeIfPresent", "property", NAME);
    }

    private static void lines(Witness witness) {
        StackTraceElement frame = new StackTraceElement(NAME, NAME, NAME, 1);
        frame.getLineNumber();
        witness.expect("StackTraceElement.getLineNumber", "frame", NAME);
        frame.getFileName();
        witness.expect("StackTraceElement.getFileName", "frame", NAME);
        frame.toString();
        witness.expect("StackTraceElement.toString", "frame", NAME);
        frame.equals(null);
        witness.expect("StackTraceElement.equals", "frame", NAME);
        frame.hashCode();
        witness.expect("StackTraceElement.hashCode", "frame", NAME);
        Throwable thrown = new Throwable();
        thrown.setStackTrace(new StackTraceElement[] {frame});
        thrown.printStackTrace(new PrintWriter(new StringWriter()));
        witness.expect("Throwable.printStackTrace", "frame", NAME);
        try {
            new ValueProofs().first.hashCode();
        } catch (NullPointerException expected) {
            // The JVM writes a message from Java 14 on.
            if (expected.getMessage() != null) {
                witness.expect("NullPointerException.getMessage", "frame", OWN_CLASS);
            }
        }
    }

    private static void stackWalker(Witness witness) throws ReflectiveOperationException {
        Class<?> walker = Class.forName("java.lang.StackWalker");
        Class<?> frameType = Class.forName("java.lang.StackWalker$StackFrame");
        ValueProofs frames = new ValueProofs();
        walker.getMethod("forEach", Consumer.class).invoke(walker.getMethod("getInstance").invoke(null), frames);
        frameType.getMethod("getLineNumber").invoke(frames.first);
        witness.expect("StackWalker.StackFrame.getLineNumber", "frame", OWN_CLASS);
        frames.first.toString();
        witness.expect("StackWalker.StackFrame.toString", "frame", OWN_CLASS);
    }

    @Override
    public void accept(Object frame) {
        first = first == null ? frame : first;
    }

    @Override
    public void accept(Object key, Object value) {}
}
