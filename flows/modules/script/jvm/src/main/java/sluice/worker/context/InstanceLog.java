package sluice.worker.context;

import java.util.Arrays;
import org.apache.nifi.logging.ComponentLog;
import org.apache.nifi.processor.Processor;
import org.slf4j.helpers.FormattingTuple;
import org.slf4j.helpers.MessageFormatter;
import sluice.worker.Conversation;
import sluice.worker.Failures;
import sluice.worker.Instance;
import sluice.worker.Output;
import sluice.worker.wire.Channel;

/** A component's logger. The methods that take an array and then a Throwable are NiFi 1's, which scripts still call. */
public final class InstanceLog implements ComponentLog {
  private final Instance instance;

  InstanceLog(Instance instance) {
    this.instance = instance;
  }

  @Override
  public String getName() {
    return instance.component().name();
  }

  @Override
  public boolean isTraceEnabled() {
    return isEnabled(Channel.TRACE);
  }

  @Override
  public void trace(String message) {
    write(Channel.TRACE, message, null, null);
  }

  @Override
  public void trace(String message, Throwable thrown) {
    write(Channel.TRACE, message, null, thrown);
  }

  @Override
  public void trace(String format, Object... arguments) {
    write(Channel.TRACE, format, arguments, null);
  }

  public void trace(String format, Object[] arguments, Throwable thrown) {
    write(Channel.TRACE, format, arguments, thrown);
  }

  @Override
  public boolean isDebugEnabled() {
    return isEnabled(Channel.DEBUG);
  }

  @Override
  public void debug(String message) {
    write(Channel.DEBUG, message, null, null);
  }

  @Override
  public void debug(String message, Throwable thrown) {
    write(Channel.DEBUG, message, null, thrown);
  }

  @Override
  public void debug(String format, Object... arguments) {
    write(Channel.DEBUG, format, arguments, null);
  }

  public void debug(String format, Object[] arguments, Throwable thrown) {
    write(Channel.DEBUG, format, arguments, thrown);
  }

  @Override
  public boolean isInfoEnabled() {
    return isEnabled(Channel.INFO);
  }

  @Override
  public void info(String message) {
    write(Channel.INFO, message, null, null);
  }

  @Override
  public void info(String message, Throwable thrown) {
    write(Channel.INFO, message, null, thrown);
  }

  @Override
  public void info(String format, Object... arguments) {
    write(Channel.INFO, format, arguments, null);
  }

  public void info(String format, Object[] arguments, Throwable thrown) {
    write(Channel.INFO, format, arguments, thrown);
  }

  @Override
  public boolean isWarnEnabled() {
    return isEnabled(Channel.WARNING);
  }

  @Override
  public void warn(String message) {
    write(Channel.WARNING, message, null, null);
  }

  @Override
  public void warn(String message, Throwable thrown) {
    write(Channel.WARNING, message, null, thrown);
  }

  @Override
  public void warn(String format, Object... arguments) {
    write(Channel.WARNING, format, arguments, null);
  }

  public void warn(String format, Object[] arguments, Throwable thrown) {
    write(Channel.WARNING, format, arguments, thrown);
  }

  @Override
  public boolean isErrorEnabled() {
    return isEnabled(Channel.ERROR);
  }

  @Override
  public void error(String message) {
    write(Channel.ERROR, message, null, null);
  }

  @Override
  public void error(String message, Throwable thrown) {
    write(Channel.ERROR, message, null, thrown);
  }

  @Override
  public void error(String format, Object... arguments) {
    write(Channel.ERROR, format, arguments, null);
  }

  public void error(String format, Object[] arguments, Throwable thrown) {
    write(Channel.ERROR, format, arguments, thrown);
  }

  /** NiFi's own processors write an info line for each flowfile, which its log does not show by default. */
  private int shownLevel(int level) {
    String type = instance.component().className();
    boolean isQuiet =
        type.startsWith("org.apache.nifi.processors.") && !type.startsWith("org.apache.nifi.processors.standard.Log");
    return level == Channel.INFO && isQuiet ? Channel.DEBUG : level;
  }

  private boolean isEnabled(int level) {
    if (shownLevel(level) >= Channel.INFO) {
      return true;
    }
    Conversation conversation = instance.conversation();
    return conversation != null && conversation.task().logsDebug();
  }

  private void write(int level, String format, Object[] arguments, Throwable thrown) {
    if (!isEnabled(level)) {
      return;
    }
    // A script that passes an array and then an exception may reach the method for any number of arguments.
    if (arguments != null && arguments.length == 2 && arguments[0] instanceof Object[] inner
        && arguments[1] instanceof Throwable last) {
      write(level, format, inner, last);
      return;
    }
    FormattingTuple formatted = MessageFormatter.arrayFormat(format, arguments);
    String message = String.valueOf(formatted.getMessage());
    Throwable cause = thrown != null ? thrown : formatted.getThrowable();
    if (formatted.getThrowable() != null && message.contains("{}")) {
      Object[] described = Arrays.copyOf(arguments, arguments.length, Object[].class);
      described[described.length - 1] = Failures.describe(formatted.getThrowable());
      message = MessageFormatter.basicArrayFormat(format, described);
      cause = thrown;
    }
    if (cause != null) {
      message += ": " + Failures.describe(cause);
    }
    // The engine names the processor whose channel this is.
    String prefix = instance.code() instanceof Processor ? "" : getName() + ": ";
    Output.log(instance.conversation(), shownLevel(level), prefix + message);
  }
}
