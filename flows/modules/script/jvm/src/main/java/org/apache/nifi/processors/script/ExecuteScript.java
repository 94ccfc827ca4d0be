package org.apache.nifi.processors.script;

/** Scripts take REL_SUCCESS and REL_FAILURE from the class of this name. */
public final class ExecuteScript extends sluice.scripts.ExecuteScript {}
