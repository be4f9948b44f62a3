/**
 * Rewrites bytecode as classes load: probes go into the project's classes, and hooks into the JDK and libraries. The
 * hook tables list every hooked method. No other package uses ASM.
 */
package org.ekstazi.agent.instrument;
