package sluice.scripts.groovy;

import groovy.lang.Closure;
import java.util.Collection;
import java.util.List;
import org.apache.commons.lang3.ArrayUtils;
import org.apache.nifi.flowfile.FlowFile;
import org.apache.nifi.logging.ComponentLog;
import org.apache.nifi.processor.ProcessSession;
import org.apache.nifi.processor.Relationship;
import org.apache.nifi.processor.io.InputStreamCallback;
import org.codehaus.groovy.runtime.DefaultGroovyMethods;
import sluice.scripts.groovyx.SessionFile;
import sluice.worker.Exits;

/** Methods that Groovy adds to the class of their first parameter. META-INF/groovy/ registers them. */
public final class NifiExtensions {
  private NifiExtensions() {}

  /** `REL_SUCCESS << flowFile` in ExecuteGroovyScript. */
  public static Relationship leftShift(Relationship relationship, SessionFile flowFile) {
    flowFile.transfer(relationship);
    return relationship;
  }

  public static Relationship leftShift(Relationship relationship, Collection<SessionFile> flowFiles) {
    for (SessionFile flowFile : List.copyOf(flowFiles)) {
      flowFile.transfer(relationship);
    }
    return relationship;
  }

  /** `{ input, output -> ... } as StreamCallback`, which most scripts do for each flowfile. */
  public static <T> Object asType(Closure<?> closure, Class<T> type) {
    Object callback = ClosureCallback.of(closure, type);
    return callback != null ? callback : DefaultGroovyMethods.asType(closure, type);
  }

  /** Unlike the method that it replaces, this lets the worker say which line has ended it. */
  public static void halt(Runtime runtime, int status) {
    Exits.exitRequested("halt(" + status + ")");
  }

  /** NiFi 1 took the exception after the array. NiFi 2 takes it as its last element. */
  public static void error(ComponentLog log, String message, Object[] arguments, Throwable thrown) {
    log.error(message, ArrayUtils.add(arguments, thrown));
  }

  public static void warn(ComponentLog log, String message, Object[] arguments, Throwable thrown) {
    log.warn(message, ArrayUtils.add(arguments, thrown));
  }

  /** NiFi 1 had this. The flag only said who closes the stream. */
  public static void read(ProcessSession session, FlowFile flowFile, boolean managed, InputStreamCallback reader) {
    session.read(flowFile, reader);
  }
}
