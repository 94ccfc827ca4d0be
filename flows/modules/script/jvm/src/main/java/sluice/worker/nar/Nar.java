package sluice.worker.nar;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.Objects;
import java.util.jar.Attributes;
import java.util.jar.JarEntry;
import java.util.jar.JarFile;
import java.util.jar.Manifest;

/**
 * A NiFi archive, and what its manifest says.
 *
 * @param parentId the Nar-Id of the NAR that it depends on, or empty
 * @param nifiVersion the release of NiFi or of its API that it was built for, as far as that can be told, or empty
 */
record Nar(Path file, String group, String id, String version, String parentGroup, String parentId,
    String parentVersion, String nifiVersion) {

  private static final long MAX_UNPACKED_BYTES = 4L << 30;
  private static final int MAX_ENTRIES = 100_000;
  /** Jars are compressed already, so only a damaged or malicious NAR grows by much. */
  private static final int MAX_GROWTH = 100;
  private static final long ALWAYS_ALLOWED_BYTES = 16L << 20;

  static Nar read(Path file) throws IOException {
    try (JarFile archive = new JarFile(file.toFile(), false)) {
      Manifest manifest = archive.getManifest();
      Attributes keys = manifest == null ? new Attributes() : manifest.getMainAttributes();
      if (value(keys, "Nar-Id").isEmpty()) {
        throw new IOException("its manifest has no Nar-Id");
      }
      String parentGroup = value(keys, "Nar-Dependency-Group");
      String parentVersion = value(keys, "Nar-Dependency-Version");
      String nifiVersion = parentGroup.equals("org.apache.nifi") ? parentVersion : "";
      if (value(keys, "Nar-Group").equals("org.apache.nifi")) {
        nifiVersion = value(keys, "Nar-Version");
      }
      return new Nar(file, value(keys, "Nar-Group"), value(keys, "Nar-Id"), value(keys, "Nar-Version"), parentGroup,
          value(keys, "Nar-Dependency-Id"), parentVersion, nifiVersion);
    }
  }

  private static String value(Attributes keys, String key) {
    return Objects.requireNonNullElse(keys.getValue(key), "").strip();
  }

  /** Writes its files into an empty directory, except for the web applications of custom UIs. */
  void unpack(Path directory) throws IOException {
    long limit = Math.clamp(Files.size(file) * MAX_GROWTH, ALWAYS_ALLOWED_BYTES, MAX_UNPACKED_BYTES);
    long written = 0;
    byte[] buffer = new byte[1 << 16];
    try (JarFile archive = new JarFile(file.toFile(), false)) {
      if (archive.size() > MAX_ENTRIES) {
        throw new IOException("it has more than " + MAX_ENTRIES + " files");
      }
      for (JarEntry entry : Collections.list(archive.entries())) {
        Path target = directory.resolve(entry.getName()).normalize();
        if (!target.startsWith(directory)) {
          throw new IOException("its entry " + entry.getName() + " lies outside the archive");
        }
        if (entry.isDirectory() || entry.getName().endsWith(".war")) {
          continue;
        }
        Files.createDirectories(target.getParent());
        try (InputStream in = archive.getInputStream(entry); OutputStream out = Files.newOutputStream(target)) {
          for (int count = in.read(buffer); count >= 0; count = in.read(buffer)) {
            written += count;
            if (written > limit) {
              throw new IOException("it unpacks to more than " + (limit >> 20) + " MB");
            }
            out.write(buffer, 0, count);
          }
        }
      }
    }
  }
}
