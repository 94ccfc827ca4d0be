package sluice.worker.services;

import java.io.IOException;
import java.io.InputStream;
import java.util.Map;
import org.apache.nifi.logging.ComponentLog;
import org.apache.nifi.processor.exception.ProcessException;
import org.apache.nifi.serialization.MalformedRecordException;
import org.apache.nifi.serialization.RecordReader;
import org.apache.nifi.serialization.RecordReaderFactory;
import sluice.worker.Component;
import sluice.worker.session.ServiceCall;

/** One of the engine's record readers. */
public final class EngineReaderFactory extends EngineService implements RecordReaderFactory {
  EngineReaderFactory(Component service) {
    super(service);
  }

  @Override
  public RecordReader createRecordReader(Map<String, String> attributes, InputStream in, long length, ComponentLog log)
      throws IOException, MalformedRecordException {
    try {
      return new EngineReader(this, in, ServiceCall.send(request("read"), attributes, in));
    } catch (ProcessException refusal) {
      throw new MalformedRecordException(reason(refusal));
    }
  }
}
