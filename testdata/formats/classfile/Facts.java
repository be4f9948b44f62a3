package app;

import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;

/** Each method shows one fact. */
@Facts.Mark(value = {"a", "b"}, type = Thread.class, nested = @Facts.Nested("c"))
class Facts<L extends Number> implements Cloneable {
    @interface Nested { String value(); }

    @interface Mark { String[] value(); Class<?> type(); Nested nested(); }

    static Map<String, List<Long>> map;
    static int[] numbers;
    static Object[] objects;
    static Object object;
    static boolean flag;
    static long wide;
    static final List<String> NONE = java.util.Collections.emptyList();
    static final List<String> EITHER = Math.random() > 0.5 ? new java.util.ArrayList<>() : java.util.Collections.emptyList();
    Object own;

    static void write() { object = null; }
    static int length() { return numbers.length; }
    static int primitive(int index) { return numbers[index * 2 + 1]; }
    static boolean isNull() { return object == null; }
    static boolean compared() { return wide > 3L; }
    static Object element(long index) { return objects[(int) (index << 1)]; }
    static int branch() { return flag ? 1 : 2; }
    static Object receiver(double key) { return map.get(new StringBuilder().append(key * 2).toString()); }
    static int cast() { return ((String) object).length(); }
    static void argument(List<Object> list) { list.add(object); }
    static Object staticArgument() { return java.util.Objects.toString(object, "none"); }
    Object returned() { return own; }
    static Object stored() { Object local = object; return local; }
    static int looped() { int sum = 0; for (int number : numbers) sum += number; return sum; }
    static void writtenThroughLocal() { int[] local = numbers; local[0] = 1; }
    static Object branchBetween(boolean b) { return map.get(b ? "a" : "b"); }
    static void arrayStore() { numbers[0] = 1; }

    <T extends Runnable> List<T> mentions(int[][] grid, Object any) throws IOException {
        try {
            Supplier<String> handle = System::lineSeparator;
            Object type = Short[][].class;
            String.valueOf("text");
        } catch (IllegalStateException e) {
            super.hashCode();
        }
        return any instanceof Byte ? null : mentions(grid, any);
    }
}
