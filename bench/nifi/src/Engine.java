import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Properties;
import java.util.Set;
import java.util.UUID;
import org.apache.nifi.controller.FlowController;
import org.apache.nifi.headless.HeadlessNiFiServer;
import org.apache.nifi.nar.ExtensionMapping;
import org.apache.nifi.nar.SystemBundle;
import org.apache.nifi.util.NiFiProperties;

/** NiFi's engine without its web server: scheduler, queues, write-ahead flowfile log and content repository. */
final class Engine extends HeadlessNiFiServer {
    private static final String STATE = """
            <stateManagement><local-provider><id>local</id>
            <class>org.apache.nifi.controller.state.providers.local.WriteAheadLocalStateProvider</class>
            <property name="Directory">%s</property></local-provider></stateManagement>""";

    private Engine() {}

    /** Starts it, with its repositories in `data` and with `changes` made to nifi.properties. */
    static FlowController start(Path data, JsonNode changes) throws IOException {
        Files.createDirectories(data.resolve("lib"));
        Files.writeString(data.resolve("state.xml"), STATE.formatted(data.resolve("state")));

        var settings = new Properties();
        try (InputStream shipped = Engine.class.getResourceAsStream("/nifi.properties")) {
            settings.load(shipped);
        }
        settings.replaceAll((key, value) -> value.toString().replace("DATA", data.toString()));
        changes.properties().forEach(change -> settings.put(change.getKey(), change.getValue().asText()));
        settings.put(NiFiProperties.SENSITIVE_PROPS_KEY, UUID.randomUUID().toString());
        NiFiProperties properties = NiFiProperties.createBasicNiFiProperties("", settings);

        var engine = new Engine();
        engine.initialize(properties, SystemBundle.create(properties), Set.of(), new ExtensionMapping());
        engine.start();
        return engine.getFlowController();
    }
}
