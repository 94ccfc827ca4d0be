import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.IOException;
import java.net.NetworkInterface;
import java.net.SocketException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;
import org.apache.nifi.controller.FlowController;
import org.apache.nifi.groups.ProcessGroup;

/**
 * Runs one flow on NiFi, and prints as JSON how long it worked and where its flowfiles ended. The one argument is a
 * JSON file with `flow`, `data`, the keys of a tuning, and perhaps `drain`: a directory. With that it exits once the
 * directory and the queues are empty, and without it on SIGTERM.
 */
public final class Launcher {
    private static final ObjectMapper JSON = new ObjectMapper();
    private static final long POLL_NANOS = TimeUnit.MILLISECONDS.toNanos(50);
    // Queues are looked at one after another, so a flowfile on its way between two can be missed by one look.
    private static final int QUIET_POLLS = 10;

    private final ProcessGroup group;
    private long beganNanos;

    private Launcher(JsonNode order) throws Exception {
        FlowController controller = Engine.start(Path.of(order.get("data").asText()), order.path("properties"));
        if (order.has("threads")) controller.setMaxTimerDrivenThreadCount(order.get("threads").asInt());
        group = new FlowBuilder(controller).build(order.get("flow"), order.path("run_duration_ms").asInt(0));
    }

    public static void main(String[] arguments) {
        try {
            // Even a harness that is killed leaves no NiFi behind.
            ProcessHandle.current().parent().orElseThrow().onExit().thenRun(() -> Runtime.getRuntime().halt(1));
            requireLoopbackOnly();
            JsonNode order = JSON.readTree(Path.of(arguments[0]).toFile());
            new Launcher(order).run(order.path("drain"));
        } catch (Exception | LinkageError failure) {
            for (Throwable cause = failure; cause != null; cause = cause.getCause()) System.err.println(cause);
            Runtime.getRuntime().halt(1);
        }
    }

    /** ListenHTTP binds every interface, and has no property to say otherwise. */
    private static void requireLoopbackOnly() throws SocketException {
        for (NetworkInterface found : Collections.list(NetworkInterface.getNetworkInterfaces())) {
            if (found.isUp() && !found.isLoopback()) {
                throw new IllegalStateException("NiFi could be reached through " + found.getName()
                        + ": start it with bench/race, which gives it a network of its own");
            }
        }
    }

    private void run(JsonNode drain) throws IOException, InterruptedException {
        beganNanos = System.nanoTime();
        if (drain.isMissingNode()) {
            Runtime.getRuntime().addShutdownHook(new Thread(this::finish));
            group.startProcessing();
            Thread.currentThread().join();
        }
        group.startProcessing();
        while (!isEmpty(Path.of(drain.asText()))) LockSupport.parkNanos(POLL_NANOS);
        finish();
    }

    private static boolean isEmpty(Path directory) throws IOException {
        try (Stream<Path> entries = Files.list(directory)) {
            return entries.findAny().isEmpty();
        }
    }

    private void finish() {
        for (int quiet = 0; quiet < QUIET_POLLS;) {
            long before = MemoryProvenance.lastEventNanos;
            LockSupport.parkNanos(POLL_NANOS);
            boolean empty = group.getConnections().stream().allMatch(one -> one.getFlowFileQueue().isEmpty());
            quiet = empty && before == MemoryProvenance.lastEventNanos ? quiet + 1 : 0;
        }
        System.out.println(summary());
        // The data directory is thrown away, so an orderly shutdown would only take time.
        Runtime.getRuntime().halt(0);
    }

    private JsonNode summary() {
        ObjectNode summary = JSON.createObjectNode();
        summary.put("seconds", (MemoryProvenance.lastEventNanos - beganNanos) / 1e9);
        ObjectNode ended = summary.putObject("ended");
        MemoryProvenance.ENDS.forEach((end, count) -> {
            String relationship = String.valueOf(end.reason()).replaceFirst("Auto-Terminated by (.*) \\w+", "$1");
            ended.put(group.getProcessor(end.processor()).getName() + "." + relationship, count.sum());
        });
        return summary;
    }
}
