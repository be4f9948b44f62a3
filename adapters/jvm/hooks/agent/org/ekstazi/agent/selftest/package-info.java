/** Checks, after the last test, that every hook in the JDK works. If one does not, the trace is unrecordable. */
package org.ekstazi.agent.selftest;
