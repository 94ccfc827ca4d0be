package sluice.worker.session;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import org.apache.nifi.flowfile.FlowFile;
import org.apache.nifi.processor.exception.FlowFileAccessException;
import org.apache.nifi.processor.exception.ProcessException;
import org.apache.nifi.processor.io.InputStreamCallback;
import org.apache.nifi.processor.io.OutputStreamCallback;
import org.apache.nifi.processor.io.StreamCallback;

/** The part of a session that reads and writes content. Small new content waits in memory and goes with the commit. */
public abstract class SessionStreams extends SessionRecords {
  /** How much new content a session keeps in memory, and how much its open streams do. */
  private static final int MEMORY_BYTES = (int) Math.min(8 << 20, Runtime.getRuntime().maxMemory() / 32);
  private static final int MIN_CHUNK_BYTES = 4 << 10;

  final Chunks chunks;
  /** Imported files that are to be deleted after the commit. Null while there are none. */
  List<Path> filesToDelete;
  /** The unstored bytes that have been added to the records since they were last stored. */
  long unstoredBytes;
  private int openWriters;

  SessionStreams(Task task) {
    super(task);
    chunks = new Chunks(task);
  }

  @Override
  public void read(FlowFile source, InputStreamCallback callback) {
    FlowFileRecord record = readable(source);
    ContentReader in = new ContentReader(task, record.content());
    record.openReaders++;
    try {
      callback.process(in);
    } catch (IOException e) {
      throw callbackFailed(e);
    } finally {
      record.openReaders--;
      in.end();
    }
  }

  /** NiFi 1's form. */
  public void read(FlowFile source, boolean allowsStreamManagement, InputStreamCallback callback) {
    read(source, callback);
  }

  @Override
  public InputStream read(FlowFile source) {
    FlowFileRecord record = readable(source);
    record.openReaders++;
    return new ContentReader(task, record.content()) {
      private boolean isClosed;

      @Override
      public void close() {
        if (!isClosed) {
          isClosed = true;
          record.openReaders--;
          end();
        }
      }
    };
  }

  @Override
  public FlowFile write(FlowFile source, OutputStreamCallback callback) {
    return write(editable(source), new ContentWriter(chunks, Content.EMPTY), callback);
  }

  @Override
  public FlowFile write(FlowFile source, StreamCallback callback) {
    FlowFileRecord record = editable(source);
    ContentReader in = new ContentReader(task, record.content());
    try {
      return write(record, new ContentWriter(chunks, Content.EMPTY), out -> callback.process(in, out));
    } finally {
      in.end();
    }
  }

  @Override
  public OutputStream write(FlowFile source) {
    FlowFileRecord record = editable(source);
    record.isBeingWritten = true;
    openWriters++;
    return new ContentWriter(chunks, Content.EMPTY) {
      private boolean isClosed;

      @Override
      int chunkBytes() {
        return Math.clamp(MEMORY_BYTES / Math.max(openWriters, 1), MIN_CHUNK_BYTES, Chunks.MAX_BYTES);
      }

      @Override
      public void close() {
        if (!isClosed) {
          isClosed = true;
          openWriters--;
          record.isBeingWritten = false;
          setContent(record, pause(), null);
        }
      }
    };
  }

  @Override
  public FlowFile append(FlowFile source, OutputStreamCallback callback) {
    FlowFileRecord record = editable(source);
    ContentWriter out = record.appender != null ? record.appender : new ContentWriter(chunks, record.content());
    record.appender = null;  // If the callback throws, what it has written must not count.
    out.resume();
    return setContent(record, fill(record, out, callback), out);
  }

  @Override
  public FlowFile merge(Collection<FlowFile> sources, FlowFile destination) {
    return merge(sources, destination, null, null, null);
  }

  @Override
  public FlowFile merge(Collection<FlowFile> sources, FlowFile destination, byte[] header, byte[] footer,
      byte[] demarcator) {
    List<FlowFileRecord> parts = editable(sources);
    FlowFileRecord record = editable(destination);
    if (parts.contains(record)) {
      throw new IllegalArgumentException(destination + " cannot be merged into itself");
    }
    Content between = contentOf(demarcator);
    if (between.size * parts.size() > MEMORY_BYTES) {
      between = between.stored(chunks);
    }
    Content merged = contentOf(header);
    for (int i = 0; i < parts.size(); i++) {
      merged = (i == 0 ? merged : merged.plus(between)).plus(parts.get(i).content());
    }
    return setContent(record, merged.plus(contentOf(footer)), null);
  }

  @Override
  public FlowFile importFrom(InputStream source, FlowFile destination) {
    FlowFileRecord record = editable(destination);
    try {
      return setContent(record, copyOf(source), null);
    } catch (IOException e) {
      throw new FlowFileAccessException("the content of " + destination + " cannot be imported: " + e, e);
    }
  }

  @Override
  public FlowFile importFrom(Path source, boolean keepsSource, FlowFile destination) {
    if (!keepsSource && !Files.isWritable(source.toAbsolutePath().getParent())) {
      throw new FlowFileAccessException(source + " is not imported, because it could not be deleted afterwards");
    }
    try (InputStream in = Files.newInputStream(source)) {
      importFrom(in, destination);
    } catch (IOException e) {
      throw new FlowFileAccessException(source + " cannot be imported: " + e, e);
    }
    if (!keepsSource) {
      filesToDelete = filesToDelete == null ? new ArrayList<>() : filesToDelete;
      filesToDelete.add(source);
    }
    return putAttribute(destination, "filename", source.getFileName().toString());
  }

  @Override
  public void exportTo(FlowFile source, OutputStream destination) {
    read(source, in -> in.transferTo(destination));
  }

  @Override
  public void exportTo(FlowFile source, Path destination, boolean appends) {
    Content content = editable(source).content();
    try (OutputStream out = Files.newOutputStream(destination, StandardOpenOption.CREATE,
        appends ? StandardOpenOption.APPEND : StandardOpenOption.TRUNCATE_EXISTING)) {
      new ContentReader(task, content).transferTo(out);
    } catch (IOException e) {
      throw new FlowFileAccessException(source + " cannot be exported to " + destination + ": " + e, e);
    }
  }

  final Content copyOf(InputStream source) throws IOException {
    ContentWriter out = new ContentWriter(chunks, Content.EMPTY);
    source.transferTo(out);
    return out.pause();
  }

  private FlowFile write(FlowFileRecord record, ContentWriter out, OutputStreamCallback callback) {
    return setContent(record, fill(record, out, callback), null);
  }

  private static Content fill(FlowFileRecord record, ContentWriter out, OutputStreamCallback callback) {
    record.isBeingWritten = true;
    try {
      callback.process(out);
      return out.pause();
    } catch (IOException e) {
      throw callbackFailed(e);
    } finally {
      record.isBeingWritten = false;
    }
  }

  private FlowFile setContent(FlowFileRecord record, Content content, ContentWriter appender) {
    if (record.session != this) {
      return record.current;  // The session was rolled back while the stream was open.
    }
    long added = content.unstoredBytes - (record.content == null ? 0 : record.content.unstoredBytes);
    record.setContent(content);
    record.appender = appender;
    noteUnstored(added);
    return record.current;
  }

  /** Stores all new content if the session now has too much in memory. */
  final void noteUnstored(long addedBytes) {
    unstoredBytes += addedBytes;
    if (unstoredBytes > MEMORY_BYTES) {
      for (FlowFileRecord each : records) {
        if (each.content != null && each.content.unstoredBytes > 0) {
          each.content = each.content.stored(chunks);
          each.appender = null;
        }
      }
      unstoredBytes = 0;
    }
  }

  private Content contentOf(byte[] bytes) {
    ContentWriter out = new ContentWriter(chunks, Content.EMPTY);
    try {
      out.write(bytes == null ? new byte[0] : bytes);
    } catch (IOException e) {
      throw new FlowFileAccessException(e.toString(), e);
    }
    return out.pause();
  }

  private static ProcessException callbackFailed(IOException cause) {
    return new ProcessException("the callback threw " + cause, cause);
  }
}
