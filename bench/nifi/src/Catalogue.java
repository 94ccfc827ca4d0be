import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.io.InputStream;
import java.net.URL;
import java.nio.charset.StandardCharsets;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.apache.nifi.components.AllowableValue;
import org.apache.nifi.components.ConfigurableComponent;
import org.apache.nifi.components.PropertyDescriptor;
import org.apache.nifi.controller.ControllerService;
import org.apache.nifi.distributed.cache.client.DistributedMapCacheClient;
import org.apache.nifi.processor.Processor;

/** NiFi's processors, services and properties, by the names that a Sluice flow uses. */
final class Catalogue {
    /** The service that Wait and Notify get. A Sluice flow names none. */
    static final String CACHE = "signal-cache";

    private final Map<String, String> classNames = new HashMap<>();

    Catalogue() throws IOException {
        for (Class<?> kind : List.of(Processor.class, ControllerService.class)) {
            for (URL url : Collections.list(ClassLoader.getSystemResources("META-INF/services/" + kind.getName()))) {
                try (InputStream list = url.openStream()) {
                    new String(list.readAllBytes(), StandardCharsets.UTF_8).lines().map(String::strip)
                            .filter(line -> !line.isEmpty() && !line.startsWith("#"))
                            .forEach(name -> classNames.put(name.substring(name.lastIndexOf('.') + 1), name));
                }
            }
        }
    }

    String className(String type) {
        return Objects.requireNonNull(classNames.get(type), () -> "the jars of pom.xml have no type " + type);
    }

    /** A flow's properties under NiFi's keys and values. */
    static Map<String, String> properties(ConfigurableComponent component, JsonNode given) {
        var result = new LinkedHashMap<String, String>();
        for (PropertyDescriptor property : component.getPropertyDescriptors()) {
            Class<?> service = property.getControllerServiceDefinition();
            if (service != null && DistributedMapCacheClient.class.isAssignableFrom(service)) {
                result.put(property.getName(), CACHE);
            }
        }
        for (var entry : given.properties()) {
            String name = entry.getKey();
            PropertyDescriptor property = component.getPropertyDescriptors().stream()
                    .filter(known -> known.getDisplayName().equals(name) || known.getName().equals(name))
                    .findFirst().orElse(new PropertyDescriptor.Builder().name(name).build());
            result.put(property.getName(), value(property, entry.getValue().asText()));
        }
        return result;
    }

    private static String value(PropertyDescriptor property, String given) {
        return Objects.requireNonNullElse(property.getAllowableValues(), List.<AllowableValue>of()).stream()
                .filter(one -> one.getValue().equalsIgnoreCase(given) || one.getDisplayName().equalsIgnoreCase(given))
                .map(AllowableValue::getValue).findFirst().orElse(given);
    }
}
