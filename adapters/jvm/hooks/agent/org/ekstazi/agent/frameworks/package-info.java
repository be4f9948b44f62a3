/**
 * What the hooked methods of JUnit, TestNG, Surefire and Gradle's workers call: where each unit begins and ends,
 * whether it failed, and whether it must be skipped.
 */
package org.ekstazi.agent.frameworks;
