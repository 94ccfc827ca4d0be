package sluice.worker;

import java.io.IOException;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.SocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import sluice.worker.wire.Channel;
import sluice.worker.wire.FrameReader;
import sluice.worker.wire.FrameType;
import sluice.worker.wire.FrameWriter;

/**
 * Plays the engine for a few sample scripts. The build runs it, and the JVM keeps the classes that it has loaded and
 * linked in a cache, from which every worker then starts.
 */
public final class Training {
  private static final int FLOWFILES = 20;

  private Training() {}

  /** The arguments are scripts, each in a file that is named for its language. */
  public static void main(String[] arguments) throws IOException {
    Path socket = Files.createTempDirectory("sluice-training").resolve("socket");
    int status = 1;
    try {
      Main.listen(socket);
      for (String script : arguments) {
        train(socket, Path.of(script));
      }
      status = 0;
    } catch (IOException | RuntimeException e) {
      Output.printDirectly("the JVM worker fails on a sample script: " + e);
    } finally {
      Main.end(socket, status);
    }
  }

  private static void train(Path socket, Path script) throws IOException {
    Map<String, Object> component = Map.of("id", script, "name", script, "class", "sluice.scripts.ExecuteScript",
        "properties", List.of(Map.of("name", "Script Engine", "value", script.getFileName()),
            Map.of("name", "Script Body", "value", Files.readString(script))));
    Channel channel = new Channel(SocketChannel.open(UnixDomainSocketAddress.of(socket)));
    for (String op : List.of("check", "open")) {
      channel.begin(FrameType.REQUEST).text(Json.write(Map.of("op", op, "component", component))).text("");
      Object error = exchange(channel, FrameType.REPLY).message().json().get("error");
      if (error != null) {
        throw new IOException(script + ": " + error);
      }
    }
    FrameWriter run = channel.begin(FrameType.RUN).u64(1).u64(0).u8(0).u32(-1).u64(-1).u32(-1).flag(false).u32(0);
    run.u32(FLOWFILES);
    for (int i = 0; i < FLOWFILES; i++) {
      String json = "{\"label\": \"Item " + i + "\", \"weight\": " + i + ".5, \"sizes\": [1, 2], \"sold\": true}";
      run.u64(2L * i + 1).u64(json.length()).u64(0).u64(0).changes(Map.of("filename", "item" + i));
      run.flag(true).text(json);
    }
    exchange(channel, FrameType.END);
    channel.close();
  }

  private static FrameReader exchange(Channel channel, int lastType) throws IOException {
    channel.endTurn();
    for (FrameReader frame = channel.receive();; frame = channel.receive()) {
      if (frame.type() == lastType) {
        return frame;
      }
      if (frame.type() == FrameType.FAULT) {
        frame.skip(frame.u32() * Long.BYTES);
        throw new IOException(frame.text());
      }
    }
  }
}
