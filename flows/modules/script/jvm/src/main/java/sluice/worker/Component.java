package sluice.worker;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/**
 * A processor or service as the engine describes it: the `component` of docs/internals/worker-protocol.md.
 *
 * @param className null for one of the engine's services
 * @param services all that it uses, each after those that it uses itself
 * @param nativeKind such as "record reader" for one of the engine's services, and otherwise null
 * @param json all keys, as they came
 */
public record Component(String id, String name, String className, List<Path> paths, boolean hasInput, int tasks,
    List<Property> properties, List<Component> services, String nativeKind, Map<String, Object> json) {

  /**
   * A property that has a value.
   *
   * @param isExpression whether the engine must evaluate it
   * @param service the id of the service that it names, or null
   */
  public record Property(String name, String value, boolean dynamic, boolean isExpression, String service) {}

  public static Component parse(Map<String, Object> json) {
    List<Property> properties = new ArrayList<>();
    for (Object element : Json.array(json.get("properties"))) {
      Map<String, Object> property = Json.object(element);
      properties.add(new Property((String) property.get("name"), (String) property.get("value"),
          flag(property, "dynamic"), flag(property, "is_expression"), text(property, "service")));
    }
    List<Component> services = new ArrayList<>();
    for (Object service : Json.array(json.get("services"))) {
      services.add(parse(Json.object(service)));
    }
    return new Component(text(json, "id"), text(json, "name"), text(json, "class"), paths(json),
        flag(json, "has_input"), json.get("tasks") instanceof Number tasks ? tasks.intValue() : 1, properties, services,
        text(json, "native"), json);
  }

  /** The `paths` of a component or a request. */
  public static List<Path> paths(Map<String, Object> json) {
    List<Path> paths = new ArrayList<>();
    for (Object path : Json.array(json.get("paths"))) {
      paths.add(Path.of((String) path));
    }
    return paths;
  }

  private static boolean flag(Map<String, Object> json, String key) {
    return Boolean.TRUE.equals(json.get(key));
  }

  private static String text(Map<String, Object> json, String key) {
    Object value = json.get(key);
    return value == null ? null : value.toString();
  }
}
