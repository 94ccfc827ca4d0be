package sluice.scripts;

import java.util.Deque;
import java.util.concurrent.ConcurrentLinkedDeque;
import org.apache.nifi.annotation.lifecycle.OnScheduled;
import org.apache.nifi.processor.ProcessContext;
import org.apache.nifi.processor.ProcessSession;

/** Runs a script with a session. Triggers that run at the same time have different global variables. */
public class ExecuteScript extends ScriptProcessor {
  private final Deque<Interpreter> idle = new ConcurrentLinkedDeque<>();
  private volatile UserScript script;
  private volatile ScriptVariables variables;

  @OnScheduled
  public void start(ProcessContext context) {
    script = holder().load(context);
    variables = new ScriptVariables(context, getLogger());
    // Its language starts now, which takes seconds that no flowfile is to blame for.
    idle.push(script.newInterpreter());
  }

  @Override
  public void onTrigger(ProcessContext context, ProcessSession session) {
    Interpreter interpreter = idle.poll();
    if (interpreter == null) {
      interpreter = script.newInterpreter();
    }
    variables.bind(interpreter, session);
    interpreter.run();
    // As in NiFi, a script that throws loses its variables.
    idle.push(interpreter);
  }
}
