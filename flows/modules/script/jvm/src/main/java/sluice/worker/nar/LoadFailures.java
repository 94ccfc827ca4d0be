package sluice.worker.nar;

import java.io.IOException;
import java.lang.reflect.InvocationTargetException;
import java.nio.file.NoSuchFileException;

/** Explains why a class from a NAR or a jar does not load or link. */
public final class LoadFailures {
  private LoadFailures() {}

  /** What went wrong, without the wrappers of reflection and of static initializers. */
  static String reason(Throwable thrown) {
    Throwable cause = unwrap(thrown);
    if (cause instanceof NoSuchFileException) {
      return "there is no such file or directory";
    }
    return cause instanceof IOException && cause.getMessage() != null ? cause.getMessage() : cause.toString();
  }

  private static Throwable unwrap(Throwable thrown) {
    // Each later use of a class that failed to initialize has the text of the first failure as its cause.
    boolean isWrapper = thrown instanceof InvocationTargetException || thrown instanceof ExceptionInInitializerError
        || thrown.getCause() instanceof ExceptionInInitializerError;
    return isWrapper && thrown.getCause() != null ? unwrap(thrown.getCause()) : thrown;
  }

  /** Text to append to the message of what the loader's code has thrown. It is empty unless that failed to link. */
  public static String advice(Throwable thrown, ClassLoader loader) {
    Throwable cause = unwrap(thrown);
    boolean isLinkage = cause instanceof LinkageError || cause instanceof ClassNotFoundException;
    if (!isLinkage || !(loader instanceof BundleLoader bundle)) {
      return "";
    }
    if (cause instanceof UnsupportedClassVersionError) {
      return "; it needs a newer Java than " + Runtime.version().feature() + ": name one in settings.workers.java";
    }
    String rebuild = "build it again with nifi-api 2";
    BundleLoader furthest = bundle;
    for (BundleLoader each = bundle; each != null && each.nar != null; each = each.parentNar) {
      if (each.nar.nifiVersion().matches("[01]\\..*")) {
        return "; it was built for NiFi " + each.nar.nifiVersion() + ", and does not link with NiFi 2: " + rebuild;
      }
      furthest = each.nar.id().equals("nifi-jetty-nar") ? furthest : each;
    }
    if (!cause.toString().matches("(?s).*(NoClassDefFoundError|ClassNotFoundException).*")) {
      return !cause.toString().matches("(?s).*org[./]apache[./]nifi[./].*") ? ""
          : "; it seems to be built for NiFi 1, or for another release whose API differs from the worker's: " + rebuild;
    }
    if (furthest.nar != null && !furthest.nar.parentId().isEmpty()) {
      return "; the worker has only a part of " + furthest.nar.parentId()
          + ": add that NAR, from NiFi's lib directory, with --nar";
    }
    return "; add the NAR or jar that has what is missing with --nar";
  }
}
