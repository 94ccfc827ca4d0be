package sluice.worker.nar;

import java.io.IOException;
import java.lang.ref.Cleaner;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import sluice.worker.Main;

/** The NARs and jars under some paths, and their class loaders. Files that have not changed keep their loader. */
final class Bundles {
  /** NiFi makes this one the parent of each NAR that names none. */
  private static final String DEFAULT_PARENT = "nifi-jetty-nar";
  /** Parents that need not be given, since the worker has what most NARs use of them. */
  private static final Set<String> OPTIONAL_PARENTS =
      Set.of("nifi-standard-services-api-nar", "nifi-standard-shared-nar", DEFAULT_PARENT);

  private record Loaded(String versions, BundleLoader loader) {}

  private static final Map<List<Path>, Loaded> LOADED = new HashMap<>();
  private static final Cleaner CLEANER = Cleaner.create();

  final List<Nar> nars = new ArrayList<>();
  final List<Path> jars = new ArrayList<>();
  /** About the files that are left out. */
  final List<String> problems = new ArrayList<>();

  Bundles(List<Path> paths) {
    Set<Path> files = new LinkedHashSet<>();
    for (Path path : paths) {
      try {
        files.addAll(archivesIn(path));
      } catch (IOException e) {
        problems.add("cannot read " + path + ": " + LoadFailures.reason(e));
      }
    }
    for (Path file : files) {
      try {
        if (file.toString().endsWith(".nar")) {
          nars.add(Nar.read(file));
        } else {
          jars.add(file);
        }
      } catch (IOException e) {
        problems.add(file + " is not a NAR that can be read: " + LoadFailures.reason(e));
      }
    }
  }

  private static List<Path> archivesIn(Path path) throws IOException {
    Path real = path.toRealPath();
    List<Path> archives = Files.isDirectory(real) ? list(path) : List.of(path);
    archives = archives.stream().filter(each -> each.toString().matches(".*\\.[jn]ar")).map(Path::normalize).toList();
    if (archives.isEmpty()) {
      throw new IOException("it is neither a .nar or .jar file, nor a directory with one");
    }
    return archives;
  }

  /** The regular files in a directory, in the order of their names. */
  static List<Path> list(Path directory) throws IOException {
    try (Stream<Path> entries = Files.list(directory)) {
      return entries.filter(Files::isRegularFile).sorted().toList();
    }
  }

  /** The NAR, and then those of its ancestors that were given. */
  List<Nar> ancestry(Nar nar) {
    List<Nar> ancestry = new ArrayList<>();
    for (Nar each = nar; each != null && !ancestry.contains(each); each = parentOf(each)) {
      ancestry.add(each);
    }
    return ancestry;
  }

  /** Null if it has none, or that was not given. */
  private Nar parentOf(Nar nar) {
    List<Nar> candidates = nars.stream().filter(each -> each.id().equals(nar.parentId())
        && (nar.parentGroup().isEmpty() || each.group().equals(nar.parentGroup()))).toList();
    if (candidates.isEmpty() && !nar.id().equals(DEFAULT_PARENT) && !lacksParent(nar)) {
      candidates = nars.stream().filter(each -> each.id().equals(DEFAULT_PARENT)).toList();
    }
    // As in NiFi, another version will do if the one that it names is not there.
    return candidates.stream().filter(each -> each.version().equals(nar.parentVersion())).findFirst()
        .orElse(candidates.isEmpty() ? null : candidates.getLast());
  }

  private static boolean lacksParent(Nar furthest) {
    return !furthest.parentId().isEmpty() && !OPTIONAL_PARENTS.contains(furthest.parentId());
  }

  /** Why the NAR's classes cannot be loaded, or null. */
  String whyIncomplete(Nar nar) {
    Nar furthest = ancestry(nar).getLast();
    if (parentOf(furthest) != null) {
      return furthest.file() + " depends on itself";
    }
    return !lacksParent(furthest) ? null : furthest.file() + " depends on the NAR " + furthest.parentId() + " "
        + furthest.parentVersion() + ", which was not given: add it with --nar";
  }

  /** Null if there are none. */
  BundleLoader loaderOfJars() throws IOException {
    synchronized (LOADED) {
      Loaded known = LOADED.get(jars);
      String versions = versionsOf(jars);
      if (!jars.isEmpty() && (known == null || !known.versions().equals(versions))) {
        known = new Loaded(versions, new BundleLoader(null, jars, null, null));
        LOADED.put(jars, known);
      }
      return known == null ? null : known.loader();
    }
  }

  BundleLoader loaderOf(Nar nar) throws IOException {
    synchronized (LOADED) {
      BundleLoader plainJars = loaderOfJars();
      BundleLoader loader = null;
      for (Nar each : ancestry(nar).reversed()) {
        loader = loaderOf(each, loader, plainJars);
      }
      return loader;
    }
  }

  private static BundleLoader loaderOf(Nar nar, BundleLoader parent, BundleLoader plainJars) throws IOException {
    List<Path> key = List.of(nar.file());
    String versions = versionsOf(key);
    Loaded known = LOADED.get(key);
    if (known != null && known.versions().equals(versions) && known.loader().parentNar == parent
        && known.loader().jars == plainJars) {
      return known.loader();
    }
    Path directory = Files.createTempDirectory(Main.directory(), "nar");
    try {
      nar.unpack(directory);
      BundleLoader loader = new BundleLoader(nar, classPathOf(directory), parent, plainJars);
      CLEANER.register(loader, () -> delete(directory));
      LOADED.put(key, new Loaded(versions, loader));
      return loader;
    } catch (IOException | RuntimeException e) {
      delete(directory);
      throw new IOException("cannot unpack " + nar.file() + ": " + LoadFailures.reason(e));
    }
  }

  private static List<Path> classPathOf(Path unpacked) throws IOException {
    List<Path> classPath = new ArrayList<>(List.of(unpacked));
    for (String folder : List.of("META-INF", "NAR-INF")) {
      Path dependencies = unpacked.resolve(folder).resolve("bundled-dependencies");
      if (Files.isDirectory(dependencies)) {
        classPath.add(dependencies);
        list(dependencies).stream().filter(each -> each.toString().endsWith(".jar")).forEach(classPath::add);
      }
    }
    return classPath;
  }

  private static String versionsOf(List<Path> files) throws IOException {
    StringBuilder versions = new StringBuilder();
    for (Path file : files) {
      versions.append(Files.readAttributes(file, "unix:ino,size,ctime"));
    }
    return versions.toString();
  }

  private static void delete(Path directory) {
    try (Stream<Path> files = Files.walk(directory)) {
      for (Path file : files.sorted(Comparator.reverseOrder()).toList()) {
        Files.delete(file);
      }
    } catch (IOException e) {
      System.err.println("cannot remove " + directory + ": " + e.getMessage());
    }
  }
}
