/**
 * Helpers that know nothing of tests or traces: access to private fields, weak maps, class names, and the line format.
 */
package org.ekstazi.agent.util;
