import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import org.apache.nifi.annotation.behavior.SupportsBatching;
import org.apache.nifi.bundle.BundleCoordinate;
import org.apache.nifi.components.validation.ValidationStatus;
import org.apache.nifi.connectable.Connection;
import org.apache.nifi.controller.ComponentNode;
import org.apache.nifi.controller.FlowController;
import org.apache.nifi.controller.ProcessorNode;
import org.apache.nifi.controller.flow.FlowManager;
import org.apache.nifi.controller.service.ControllerServiceNode;
import org.apache.nifi.groups.ProcessGroup;
import org.apache.nifi.nar.SystemBundle;
import org.apache.nifi.parameter.Parameter;
import org.apache.nifi.processor.Relationship;

/** Builds a Sluice flow in NiFi: its parameters, services, processors and connections, but no groups. */
final class FlowBuilder {
    private static final BundleCoordinate BUNDLE = SystemBundle.SYSTEM_BUNDLE_COORDINATE;

    private final Catalogue catalogue = new Catalogue();
    private final FlowController controller;
    private final FlowManager manager;
    private final ProcessGroup group;

    FlowBuilder(FlowController controller) throws IOException {
        this.controller = controller;
        manager = controller.getFlowManager();
        group = manager.createProcessGroup(UUID.randomUUID().toString());
        group.setName("race");
        manager.getRootGroup().addProcessGroup(group);
    }

    /** Gives a group that is valid and ready to start. The Run Duration is set wherever a processor allows one. */
    ProcessGroup build(JsonNode flow, int runDurationMillis) throws ExecutionException, InterruptedException {
        setParameters(flow.path("parameters"));
        addServices(flow.path("services"));
        for (var entry : flow.get("processors").properties()) {
            addProcessor(entry.getKey(), entry.getValue(), runDurationMillis);
        }
        flow.path("connections").forEach(this::addConnection);
        group.getProcessors().forEach(this::closeLooseEnds);
        validate();
        return group;
    }

    private static String id(String name) {
        return UUID.nameUUIDFromBytes(name.getBytes(StandardCharsets.UTF_8)).toString();
    }

    private void setParameters(JsonNode given) {
        var parameters = new HashMap<String, Parameter>();
        for (var entry : given.properties()) {
            String name = entry.getKey();
            parameters.put(name, new Parameter.Builder().name(name).value(entry.getValue().asText()).build());
        }
        group.setParameterContext(
                manager.createParameterContext(UUID.randomUUID().toString(), "race", "", parameters, List.of(), null));
    }

    private void addServices(JsonNode given) {
        addService(Catalogue.CACHE, "MemoryCache");
        given.properties().forEach(entry -> addService(entry.getKey(), entry.getValue().get("type").asText()));
        // Only now, since one may name another.
        group.findAllControllerServices().forEach(node -> configure(node, given.path(node.getName())));
    }

    private void addService(String name, String type) {
        ControllerServiceNode node = manager.createControllerService(
                catalogue.className(type), id(name), BUNDLE, Set.of(), true, true, null);
        node.setName(name);
        group.addControllerService(node);
    }

    private void addProcessor(String name, JsonNode spec, int runDurationMillis) {
        ProcessorNode node = manager.createProcessor(catalogue.className(spec.get("type").asText()), id(name), BUNDLE);
        node.setName(name);
        group.addProcessor(node);
        configure(node, spec);
        node.setMaxConcurrentTasks(spec.path("tasks").asInt(1));
        if (spec.has("every")) node.setSchedulingPeriod(spec.get("every").asText());
        if (node.getProcessor().getClass().isAnnotationPresent(SupportsBatching.class)) {
            node.setRunDuration(runDurationMillis, TimeUnit.MILLISECONDS);
        }
    }

    private void configure(ComponentNode node, JsonNode spec) {
        var properties = Catalogue.properties(node.getComponent(), spec.path("properties"));
        properties.replaceAll(
                (key, value) -> node.getPropertyDescriptor(key).getControllerServiceDefinition() == null
                        ? value : id(value));
        node.setProperties(properties);
    }

    private void addConnection(JsonNode spec) {
        var relationships = new ArrayList<String>();
        if (spec.get("on").isTextual()) relationships.add(spec.get("on").asText());
        spec.get("on").forEach(name -> relationships.add(name.asText()));
        connect(spec.get("from").asText(), relationships, spec.get("to").asText());
    }

    private void connect(String from, List<String> relationships, String to) {
        Connection connection = manager.createConnection(UUID.randomUUID().toString(), "",
                group.getProcessor(id(from)), group.getProcessor(id(to)), relationships);
        group.addConnection(connection);
    }

    /** NiFi neither parks nor keeps dead letters: an unconnected `wait` loops back, and all else unconnected ends. */
    private void closeLooseEnds(ProcessorNode node) {
        var ends = new HashSet<Relationship>();
        for (Relationship relationship : node.getRelationships()) {
            if (!node.getConnections(relationship).isEmpty()) continue;
            if (relationship.getName().equals("wait")) connect(node.getName(), List.of("wait"), node.getName());
            else ends.add(relationship);
        }
        node.setAutoTerminatedRelationships(ends);
    }

    private void validate() throws ExecutionException, InterruptedException {
        var services = group.findAllControllerServices();
        controller.getControllerServiceProvider().enableControllerServicesAsync(services).get();
        for (ProcessorNode node : group.getProcessors()) {
            node.resetValidationState();
            if (node.performValidation() != ValidationStatus.VALID) {
                throw new IllegalArgumentException(node.getName() + ": " + node.getValidationErrors());
            }
        }
    }
}
