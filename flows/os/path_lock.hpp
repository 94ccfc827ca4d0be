#pragma once

#include <string>

namespace sluice::os {

/// An flock on a directory or a file, released on destruction. It neither creates nor changes the file. Opening throws
/// FileError.
class PathLock {
 public:
  enum class Kind { shared, exclusive };

  /// NFS grants an exclusive lock only on a file that is open for writing.
  enum class Opening { to_read, to_write };

  explicit PathLock(std::string path, Opening opening = Opening::to_read);
  PathLock(const PathLock&) = delete;
  PathLock& operator=(const PathLock&) = delete;
  ~PathLock();

  /// Returns false if another holds it.
  bool try_take(Kind kind) const { return take(kind, false); }
  void wait_for(Kind kind) const { take(kind, true); }

 private:
  bool take(Kind kind, bool waits) const;

  std::string path_;
  int descriptor_;
};

}  // namespace sluice::os
