package sluice.worker.nar;

import java.io.IOException;
import java.net.MalformedURLException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Enumeration;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/**
 * The class loader of one NAR, or of all plain jars. It looks for a class in this order:
 *
 * <ol>
 * <li>the JDK, and the worker's copies of NiFi's APIs and of SLF4J, which all components must share;
 * <li>the NAR's ancestors, the furthest first, and then the NAR itself, as NiFi does;
 * <li>the plain jars;
 * <li>the worker's other libraries.
 * </ol>
 */
final class BundleLoader extends URLClassLoader {
  private static final ClassLoader WORKER = BundleLoader.class.getClassLoader();
  /** A NAR's own nifi-utils wins, since none of its classes passes between components. */
  private static final Pattern SHARED_JAR = Pattern.compile("/(nifi-(?!utils-)|slf4j-)[^/]*\\.jar!");
  private static final Set<String> JDK_PACKAGES =
      ModuleLayer.boot().modules().stream().flatMap(each -> each.getPackages().stream()).collect(Collectors.toSet());

  static {
    registerAsParallelCapable();
  }

  /** Null for plain jars. */
  final Nar nar;
  /** Both may be null. */
  final BundleLoader parentNar;
  final BundleLoader jars;

  private final List<Path> classPath;
  /** Keeps the files of the loader that this is a copy of from being deleted. */
  private final BundleLoader original;
  private final List<BundleLoader> searchOrder = new ArrayList<>();

  BundleLoader(Nar nar, List<Path> classPath, BundleLoader parentNar, BundleLoader jars) throws IOException {
    this(nar, classPath, parentNar, jars, null);
  }

  private BundleLoader(Nar nar, List<Path> classPath, BundleLoader parentNar, BundleLoader jars, BundleLoader original)
      throws IOException {
    super(urls(classPath), getPlatformClassLoader());
    this.nar = nar;
    this.classPath = classPath;
    this.parentNar = parentNar;
    this.jars = jars;
    this.original = original;
    for (BundleLoader each = this; each != null; each = each.parentNar) {
      searchOrder.addFirst(each);
    }
    if (jars != null) {
      searchOrder.add(jars);
    }
  }

  private static URL[] urls(List<Path> paths) throws MalformedURLException {
    URL[] urls = new URL[paths.size()];
    for (int index = 0; index < urls.length; index++) {
      urls[index] = paths.get(index).toUri().toURL();
    }
    return urls;
  }

  /** A loader with its own copies of this one's classes, and with more on its class path. */
  BundleLoader copyWith(List<Path> more) throws IOException {
    List<Path> all = new ArrayList<>(classPath);
    all.addAll(more);
    return new BundleLoader(nar, all, parentNar, jars, original == null ? this : original);
  }

  private static boolean isShared(String name) {
    if (!name.startsWith("org.apache.nifi.") && !name.startsWith("org.slf4j.")) {
      return JDK_PACKAGES.contains(name.substring(0, Math.max(0, name.lastIndexOf('.'))));
    }
    URL place = WORKER.getResource(name.replace('.', '/') + ".class");
    return place != null && SHARED_JAR.matcher(place.getPath()).find();
  }

  @Override
  protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
    Class<?> loaded = findLoadedClass(name);
    if (loaded != null) {
      return loaded;
    }
    String resource = name.replace('.', '/') + ".class";
    if (!isShared(name)) {
      for (BundleLoader loader : searchOrder) {
        if (loader.findResource(resource) != null) {
          return loader.loadOwn(name);
        }
      }
    }
    return WORKER.loadClass(name);
  }

  private Class<?> loadOwn(String name) throws ClassNotFoundException {
    synchronized (getClassLoadingLock(name)) {
      Class<?> loaded = findLoadedClass(name);
      return loaded != null ? loaded : findClass(name);
    }
  }

  @Override
  public URL getResource(String name) {
    for (BundleLoader loader : searchOrder) {
      URL found = loader.findResource(name);
      if (found != null) {
        return found;
      }
    }
    return WORKER.getResource(name);
  }

  /** The worker's come only if there are no others: its service providers would not fit another Groovy or Jackson. */
  @Override
  public Enumeration<URL> getResources(String name) throws IOException {
    List<URL> found = new ArrayList<>();
    for (BundleLoader loader : searchOrder) {
      found.addAll(Collections.list(loader.findResources(name)));
    }
    return found.isEmpty() ? WORKER.getResources(name) : Collections.enumeration(found);
  }

  @Override
  protected String findLibrary(String name) {
    for (Path entry : classPath) {
      Path library = entry.resolve("native").resolve(System.mapLibraryName(name));
      if (Files.isRegularFile(library)) {
        return library.toString();
      }
    }
    return null;
  }
}
