package org.ekstazi.agent.jdk;

import java.util.ArrayList;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.ekstazi.agent.runtime.Instructions;
import org.ekstazi.agent.util.ClassNames;
import org.ekstazi.agent.util.Stack;

/** Tells who walks all variables or properties, and which names came out of such a walk. */
final class Walks {
    private static final int MOST_CLASSES = 8;
    private static final int MOST_NAMES = 10_000;
    /** Libraries use the JDK's other prefixes too, as javax.cache does. */
    private static final String[] JDK = {"java.", "jdk.", "sun."};
    /** It stirs all properties into the seed of {@code SecureRandom}, on whose value no test can rely. */
    private static final String SEEDER = "sun.security.provider.SeedGenerator";

    /** The very strings that the tables hold as names, and whether no constant is the same object. It is never changed. */
    private static volatile Map<Object, Boolean> names = new IdentityHashMap<>();

    private Walks() {}

    /**
     * The nearest classes on the stack, down to the project's first, with spaces between them. There are none if the
     * project or the JDK walks for itself. The result is null if the walk is no input.
     */
    static String classes(Instructions instructions, Stack stack) {
        List<String> classes = new ArrayList<>();
        for (StackTraceElement frame : stack) {
            String type = frame.getClassName();
            boolean isJdk = ClassNames.startsWithAny(type, JDK);
            boolean isJdkSetUp = isJdk && classes.isEmpty() && frame.getMethodName().equals("<clinit>");
            if (type.startsWith(SEEDER) && classes.isEmpty()) {
                return null;
            } else if (isJdkSetUp || classes.size() == MOST_CLASSES || instructions.type(type) != null) {
                break;
            } else if (!isJdk && !ClassNames.isAgent(type) && !classes.contains(type)) {
                classes.add(type);
            }
        }
        return String.join(" ", classes);
    }

    /** Notes the names that a walk of this table hands out. */
    static void remember(Map<?, ?> table) {
        Set<?> keys = table == null ? Collections.emptySet() : table.keySet();
        Map<Object, Boolean> known = names;
        Map<Object, Boolean> more = null;
        for (Object name : keys.toArray()) {
            if (name instanceof String && !known.containsKey(name) && known.size() < MOST_NAMES) {
                more = more != null ? more : new IdentityHashMap<Object, Boolean>(known);
                // Interning the name itself would make it the object of every such constant.
                more.put(name, new String((String) name).intern() != name);
            }
        }
        if (more != null) {
            // A name that is lost in a race only counts by itself.
            names = more;
        }
    }

    /** Whether this object came out of a walk. A look-up with it is then a part of the walk, and no choice of a name. */
    static boolean handedOut(Object name) {
        return Boolean.TRUE.equals(names.get(name));
    }
}
