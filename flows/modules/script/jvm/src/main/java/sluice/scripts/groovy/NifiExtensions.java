package sluice.scripts.groovy;

import java.util.Collection;
import java.util.List;
import org.apache.nifi.flowfile.FlowFile;
import org.apache.nifi.processor.ProcessSession;
import org.apache.nifi.processor.Relationship;
import org.apache.nifi.processor.io.InputStreamCallback;
import sluice.scripts.groovyx.SessionFile;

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

  /** NiFi 1 had this. The flag only said who closes the stream. */
  public static void read(ProcessSession session, FlowFile flowFile, boolean managed, InputStreamCallback reader) {
    session.read(flowFile, reader);
  }
}
