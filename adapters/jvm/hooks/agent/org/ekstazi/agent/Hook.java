package org.ekstazi.agent;

/** One place in the JDK or in a library, and what is called there. */
final class Hook {
    /** The start of the method's name and descriptor, as in {@code open(Ljava/lang/String;}. */
    final String method;
    /** The agent's class and method, as in {@code FileHooks.read}. */
    final String target;
    /**
     * What is passed: {@code this}, an argument by its position, either with {@code .field} for a field of the hooked
     * class, {@code name} for the hooked class's name, or {@code result}, which makes it a call before each return.
     */
    final String[] arguments;
    /** What is called on every way out, with the result or null if it takes one. */
    final String exit;
    /** Whether the target answers if the method is to return at once and call no exit. */
    final boolean guards;
    /** Whether a guard is also for methods with a result, which then return null or false. */
    final boolean guardsResult;
    /** Whether the target takes the method's result, in its own type, before the arguments, and gives the one to return. */
    final boolean filters;
    /** Whether nothing may be recorded where the class lacks the method. */
    final boolean isRequired;

    /**
     * Reads {@code [?|!|=]Class.method arguments... [/ Class.method [result]]}. The sign makes it a guard of methods
     * without a result, a guard of any method, or a filter.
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
