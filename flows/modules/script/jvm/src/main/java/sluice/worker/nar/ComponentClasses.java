package sluice.worker.nar;

import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.apache.nifi.annotation.behavior.RequiresInstanceClassLoading;
import org.apache.nifi.components.ConfigurableComponent;
import org.apache.nifi.components.PropertyDescriptor;
import sluice.worker.Component;
import sluice.worker.Lifecycle;

/** Finds the class of a component. */
public final class ComponentClasses {
  private ComponentClasses() {}

  /**
   * The class's own loader is the context class loader whenever the worker calls the component. If the component's
   * paths have NARs, the class is in the first.
   */
  public static Class<?> load(Component component) throws Exception {
    if (component.paths().isEmpty()) {
      return Class.forName(component.className(), false, ComponentClasses.class.getClassLoader());
    }
    Bundles bundles = new Bundles(component.paths());
    if (!bundles.problems.isEmpty()) {
      throw new IOException(bundles.problems.getFirst());
    }
    BundleLoader loader = bundles.nars.isEmpty() ? bundles.loaderOfJars() : bundles.loaderOf(bundles.nars.getFirst());
    Class<?> type = Class.forName(component.className(), false, loader);
    List<Path> more = Lifecycle.withLoader(loader, () -> addedClassPath(Prototypes.create(type), component));
    // A copy of the plain jars has its own interfaces, and so cannot use a service that implements theirs.
    boolean needsOwnLoader =
        !more.isEmpty() || loader.nar != null && type.isAnnotationPresent(RequiresInstanceClassLoading.class);
    if (needsOwnLoader && type.getClassLoader() instanceof BundleLoader own) {
      return Class.forName(component.className(), false, own.copyWith(more));
    }
    return type;
  }

  /** The files that its properties put on its class path, such as a JDBC driver. */
  private static List<Path> addedClassPath(ConfigurableComponent prototype, Component component) throws IOException {
    List<Path> added = new ArrayList<>();
    for (Component.Property property : component.properties()) {
      PropertyDescriptor descriptor = prototype.getPropertyDescriptor(property.name());
      if (descriptor == null || !descriptor.isDynamicClasspathModifier() || property.value().isBlank()) {
        continue;
      }
      for (String entry : property.value().strip().split("\\s*,\\s*")) {
        if (property.isExpression() || !entry.startsWith("file:") && entry.contains("://")) {
          throw new IOException(descriptor.getDisplayName() + " must list files or directories on this machine, "
              + "without expressions: a worker downloads nothing");
        }
        Path path = entry.startsWith("file:") ? Path.of(URI.create(entry)) : Path.of(entry);
        added.add(path);
        if (Files.isDirectory(path)) {
          added.addAll(Bundles.list(path));
        }
      }
    }
    return added;
  }
}
