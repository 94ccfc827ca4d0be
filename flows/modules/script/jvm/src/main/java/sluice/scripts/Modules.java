package sluice.scripts;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.MalformedURLException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.DirectoryStream;
import java.nio.file.FileVisitOption;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** The files and folders of Module Directory and Additional classpath. */
public final class Modules {
  /** The class loader of one script's modules. */
  static final class Loader extends URLClassLoader {
    Loader(URL[] urls, ClassLoader worker) {
      super(urls, worker);
    }
  }

  private Modules() {}

  /**
   * The paths of a list with commas or semicolons. A file's name may have the wildcards * and ?. Throws ScriptFailure
   * for a path that does not exist.
   */
  static List<Path> parse(String list) {
    List<Path> paths = new ArrayList<>();
    for (String entry : list == null ? new String[0] : list.split("[,;]")) {
      if (entry.isBlank()) {
        continue;
      }
      Path path = Path.of(entry.strip()).toAbsolutePath();
      String name = String.valueOf(path.getFileName());
      if (Files.exists(path)) {
        paths.add(path);
      } else if ((name.contains("*") || name.contains("?")) && Files.isDirectory(path.getParent())) {
        paths.addAll(matching(path.getParent(), name));
      } else {
        throw new ScriptFailure(0, "there is no file or directory " + path, null);
      }
    }
    return paths;
  }

  /** A text that changes when one of the files does. */
  static String versions(List<Path> modules) {
    StringBuilder versions = new StringBuilder();
    for (Path module : modules) {
      for (Path file : filesUnder(module)) {
        versions.append(file).append(' ').append(file.toFile().lastModified()).append(' ');
        versions.append(file.toFile().length()).append('\n');
      }
    }
    return versions.toString();
  }

  /** Loads classes from each jar, from each folder, and from the jars at any depth under each folder. */
  public static ClassLoader classLoader(List<Path> modules) {
    ClassLoader worker = Modules.class.getClassLoader();
    if (modules.isEmpty()) {
      return worker;
    }
    List<URL> urls = new ArrayList<>();
    for (Path module : modules) {
      urls.add(url(module));
      for (Path file : filesUnder(module)) {
        if (!file.equals(module) && file.toString().endsWith(".jar")) {
          urls.add(url(file));
        }
      }
    }
    return new Loader(urls.toArray(new URL[0]), worker);
  }

  private static List<Path> matching(Path folder, String pattern) {
    List<Path> found = new ArrayList<>();
    try (DirectoryStream<Path> entries = Files.newDirectoryStream(folder, pattern)) {
      entries.forEach(found::add);
    } catch (IOException e) {
      throw new ScriptFailure(0, "cannot list " + folder + ": " + e, e);
    }
    found.sort(null);
    return found;
  }

  private static List<Path> filesUnder(Path module) {
    try (Stream<Path> files = Files.walk(module, FileVisitOption.FOLLOW_LINKS)) {
      return files.filter(Files::isRegularFile).sorted().toList();
    } catch (IOException | UncheckedIOException e) {
      throw new ScriptFailure(0, "cannot list " + module + ": " + e, e);
    }
  }

  private static URL url(Path path) {
    try {
      return path.toUri().toURL();
    } catch (MalformedURLException e) {
      throw new IllegalArgumentException(e);
    }
  }
}
