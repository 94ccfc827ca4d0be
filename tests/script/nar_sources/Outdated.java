package com.example.outdated;

import org.apache.nifi.expression.ExpressionLanguageScope;
import org.apache.nifi.processor.AbstractProcessor;
import org.apache.nifi.processor.ProcessContext;
import org.apache.nifi.processor.ProcessSession;

/** Uses a constant that NiFi 2 lacks. */
public class Outdated extends AbstractProcessor {
  static final ExpressionLanguageScope SCOPE = ExpressionLanguageScope.VARIABLE_REGISTRY;

  @Override
  public void onTrigger(ProcessContext context, ProcessSession session) {
    context.yield();
  }
}
