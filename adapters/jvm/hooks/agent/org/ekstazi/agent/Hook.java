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
    /** Whether the target answers if the method, which must have no result, is to return at once and call no exit. */
    final boolean guards;

    /** Reads {@code [?]Class.method arguments... [/ Class.method [result]]}. The question mark makes it a guard. */
    Hook(String method, String calls) {
        int slash = calls.indexOf('/');
        String[] words = (slash < 0 ? calls : calls.substring(0, slash)).trim().split(" ");
        this.method = method.indexOf('(') < 0 ? method + "(" : method;
        this.guards = words[0].startsWith("?");
        this.target = words[0].substring(guards ? 1 : 0);
        this.arguments = java.util.Arrays.copyOfRange(words, 1, words.length);
        this.exit = slash < 0 ? null : calls.substring(slash + 1).trim();
    }
}
