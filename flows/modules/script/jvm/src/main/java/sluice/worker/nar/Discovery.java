package sluice.worker.nar;

import java.io.IOException;
import java.io.InputStream;
import java.net.URL;
import java.net.URLConnection;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.ServiceConfigurationError;
import java.util.zip.ZipFile;
import sluice.worker.Lifecycle;

/** Finds the types that NARs and jars list in META-INF/services, and describes each. */
final class Discovery {
  private static final List<String> SUPPORTED =
      List.of("org.apache.nifi.processor.Processor", "org.apache.nifi.controller.ControllerService");

  private record Unsupported(String service, String problem) {}

  private static final List<Unsupported> UNSUPPORTED = List.of(
      new Unsupported("org.apache.nifi.reporting.ReportingTask",
          "Sluice runs no reporting tasks: use its metrics and its API"),
      new Unsupported("org.apache.nifi.parameter.ParameterProvider",
          "Sluice runs no parameter providers: take parameters from files or the environment"),
      new Unsupported("org.apache.nifi.flowanalysis.FlowAnalysisRule", "Sluice runs no flow analysis rules"),
      new Unsupported("org.apache.nifi.registry.flow.FlowRegistryClient", "Sluice runs no flow registry clients"));

  private final Bundles bundles;
  private final Map<String, Map<String, Object>> types = new LinkedHashMap<>();
  /** The NAR that each class was first found in. */
  private final Map<String, Nar> homes = new LinkedHashMap<>();

  Discovery(List<Path> paths) {
    bundles = new Bundles(paths);
  }

  /** The reply to `describe`. */
  Map<String, Object> describe() {
    for (Path jar : bundles.jars) {
      try {
        new ZipFile(jar.toFile()).close();
      } catch (IOException e) {
        bundles.problems.add(jar + " is not a jar that can be read: " + LoadFailures.reason(e));
      }
    }
    try {
      if (!bundles.jars.isEmpty()) {
        search(bundles.loaderOfJars(), null);
      }
    } catch (IOException e) {
      bundles.problems.add(LoadFailures.reason(e));
    }
    for (Nar nar : bundles.nars) {
      try {
        search(bundles.loaderOf(nar), bundles.whyIncomplete(nar));
      } catch (IOException e) {
        bundles.problems.add(LoadFailures.reason(e));
      }
    }
    if (types.isEmpty() && bundles.problems.isEmpty()) {
      bundles.problems.add("none of the NARs and jars lists a class in META-INF/services/"
          + String.join(" or ", SUPPORTED));
    }
    return Map.of("types", types.values(), "jars", bundles.jars.stream().map(Path::toString).toList(), "problems",
        bundles.problems.stream().distinct().toList());
  }

  /** `problem` holds for all of the loader's types, and may be null. */
  private void search(BundleLoader loader, String problem) throws IOException {
    for (String service : SUPPORTED) {
      for (String name : listed(loader, service)) {
        if (!types.containsKey(name)) {
          homes.put(name, loader.nar);
          types.put(name, problem == null ? describe(name, loader) : unusable(name, problem));
        } else if (areVersions(homes.get(name), loader.nar)) {
          types.put(name, unusable(name,
              "it is in both " + homes.get(name).file() + " and " + loader.nar.file() + ": give only one of them"));
        }
      }
    }
    for (Unsupported kind : UNSUPPORTED) {
      for (String name : listed(loader, kind.service())) {
        types.putIfAbsent(name, unusable(name, kind.problem()));
      }
    }
  }

  private static boolean areVersions(Nar one, Nar other) {
    return one != null && other != null && one.id().equals(other.id()) && !one.version().equals(other.version());
  }

  private static List<String> listed(BundleLoader loader, String service) throws IOException {
    List<String> names = new ArrayList<>();
    for (URL list : Collections.list(loader.findResources("META-INF/services/" + service))) {
      URLConnection connection = list.openConnection();
      connection.setUseCaches(false);  // The cache would keep a jar that has been replaced.
      try (InputStream in = connection.getInputStream()) {
        new String(in.readNBytes(1 << 20), StandardCharsets.UTF_8).lines()
            .map(line -> line.replaceAll("\\uFEFF|#.*", "").strip()).filter(line -> !line.isEmpty())
            .forEach(names::add);
      }
    }
    return names;
  }

  private Map<String, Object> describe(String name, BundleLoader loader) {
    try {
      Map<String, Object> description = Lifecycle.withLoader(loader, () -> {
        Class<?> type = Class.forName(name, true, loader);
        Map<String, Object> result = Descriptions.describe(Prototypes.create(type));
        Probes.addOtherRelationships(Prototypes.create(type), result);
        Probes.addOldNames(Prototypes.create(type), result);
        return result;
      });
      List<Nar> nars = loader.nar == null ? List.of() : bundles.ancestry(loader.nar);
      description.put("paths", nars.stream().map(each -> each.file().toString()).toList());
      return description;
    } catch (Exception | LinkageError | AssertionError | ServiceConfigurationError e) {
      return unusable(name, "it cannot be loaded" + (loader.nar == null ? "" : " from " + loader.nar.file()) + ": "
          + LoadFailures.reason(e) + LoadFailures.advice(e, loader));
    }
  }

  private static Map<String, Object> unusable(String name, String problem) {
    return Map.of("name", Descriptions.shortName(name), "class", name, "problem", problem);
  }
}
