package org.apache.nifi.expression;

/** As in NiFi 1, so that Outdated compiles. It goes into no NAR. */
public enum ExpressionLanguageScope { NONE, VARIABLE_REGISTRY, FLOWFILE_ATTRIBUTES }
