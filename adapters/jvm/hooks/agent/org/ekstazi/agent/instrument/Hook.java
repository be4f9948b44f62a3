package org.ekstazi.agent.instrument;

/** One method in the JDK or in a library, and the agent's methods that it is made to call. */
final class Hook {
    /** The start of the method's name and descriptor, as in {@code open(Ljava/lang/String;}. */
    final String method;
    /** The agent's class and method, as in {@code FileHooks.read}, or {@code -} if only {@link #exit} is called. */
    final String target;
    /**
     * What is passed to the target: {@code this} or an argument's position, either of which may be followed by
     * {@code .field} for a field of the hooked class; {@code name} for the hooked class's name; or {@code result}, with
     * which the target is called before each return.
     */
    final String[] arguments;
    /**
     * The agent's method that is called on every return or throw, or null. If it takes a result, a throw passes null.
     */
    final String exit;
    /**
     * Whether the target is a guard: when it returns true, the hooked method returns at once, without calling
     * {@link #exit}.
     */
    final boolean guards;
    /** Whether the guard also applies to methods with a result, which then return null or false. */
    final boolean guardsResult;
    /**
     * Whether the target is a filter: it takes the method's result before the arguments, and returns the result to use.
     */
    final boolean filters;
    /** Whether the trace is unrecordable if the class lacks the method. */
    final boolean isRequired;

    /**
     * Parses {@code [?|!|=]Class.method arguments... [/ Class.method [result]]}. {@code ?} marks a guard of void
     * methods, {@code !} a guard of any method, and {@code =} a filter. The exit follows the slash.
     */
    Hook(String method, String calls, boolean isRequired) {
        int slash = calls.indexOf('/');
        String[] words = (slash < 0 ? calls : calls.substring(0, slash)).trim().split(" ");
        this.method = method.indexOf('(') < 0 ? method + "(" : method;
        this.guardsResult = words[0].startsWith("!");
        this.guards = guardsResult || words[0].startsWith("?");
        this.filters = words[0].startsWith("=");
        this.isRequired = isRequired;
        this.target = words[0].substring(guards || filters ? 1 : 0);
        this.arguments = java.util.Arrays.copyOfRange(words, 1, words.length);
        this.exit = slash < 0 ? null : calls.substring(slash + 1).trim();
    }
}
