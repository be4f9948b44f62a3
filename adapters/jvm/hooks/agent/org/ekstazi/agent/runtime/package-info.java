/**
 * The recorder: it takes the calls of the probes, follows shared state across threads, and writes the trace. It also
 * reads the instructions, defers units under a budget, and hides the agent from the tests.
 */
package org.ekstazi.agent.runtime;
