/**
 * The Java agent that records what tests use. It only reports: the ekstazi binary decides what to skip.
 *
 * <p>Each package imports only those before it: {@code util}, {@code runtime}, {@code jdk}, {@code frameworks},
 * {@code instrument}, {@code selftest}. A member is public only because another package or instrumented code uses it.
 */
package org.ekstazi.agent;
