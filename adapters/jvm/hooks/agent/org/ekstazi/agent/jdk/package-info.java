/**
 * What the hooked methods of the JDK call: uses of files, resources, classes, libraries, variables, properties, line
 * numbers, processes and servers. A few hooks in libraries report the same inputs, and call these classes too.
 */
package org.ekstazi.agent.jdk;
