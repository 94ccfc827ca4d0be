package sluice.scripts;

import java.util.List;
import sluice.worker.Scripted;

/** A processor or service that keeps its script in a ScriptHolder, and so can name the script's lines. */
public interface ScriptComponent extends Scripted {
  ScriptHolder holder();

  @Override
  default List<String> warnings() {
    UserScript script = holder().script();
    return script == null ? List.of() : script.warnings();
  }

  @Override
  default int scriptLine(StackTraceElement[] stack) {
    UserScript script = holder().script();
    return script == null ? 0 : script.line(stack);
  }

  @Override
  default int scriptLine(Throwable thrown) {
    if (thrown instanceof ScriptFailure failure) {
      return failure.line();
    }
    UserScript script = holder().script();
    return script == null ? 0 : script.line(thrown);
  }

  @Override
  default int scriptLine(Thread thread) {
    UserScript script = holder().script();
    return script == null ? 0 : script.line(thread);
  }
}
