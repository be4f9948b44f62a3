package org.springframework.boot.info;

/** A version of the library that lacks the superclass which the agent hooks. */
public final class BuildProperties {}
