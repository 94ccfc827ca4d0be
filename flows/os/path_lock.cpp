#include <cerrno>

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <sluice/flows/os/file_system.hpp>
#include <sluice/flows/os/path_lock.hpp>

namespace sluice::os {

PathLock::PathLock(std::string path, Opening opening)
    : path_(std::move(path)),
      descriptor_(open(path_.c_str(), (opening == Opening::to_write ? O_RDWR : O_RDONLY) | O_CLOEXEC)) {
  if (descriptor_ < 0) throw FileError("open", path_, errno);
}

PathLock::~PathLock() {
  flock(descriptor_, LOCK_UN);  // a child between fork and exec may hold a copy of the descriptor
  close(descriptor_);
}

bool PathLock::take(Kind kind, bool waits) const {
  if (flock(descriptor_, (kind == Kind::shared ? LOCK_SH : LOCK_EX) | (waits ? 0 : LOCK_NB)) == 0) return true;
  // CIFS may say EACCES for a lock that another has.
  if (errno != EWOULDBLOCK && errno != EACCES) throw FileError("lock", path_, errno);
  return false;
}

}  // namespace sluice::os
