#pragma once

// An owner for a file descriptor that is not a File, such as a pipe or a socket.

#include <utility>

#include <unistd.h>

namespace sluice::os {

/// Closes its descriptor when it is destroyed. Not thread-safe.
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(other.release()) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    reset(other.release());
    return *this;
  }
  ~Descriptor() { reset(); }

  /// Negative if it is closed. poll(2) ignores such a number.
  int number() const { return number_; }

  /// Gives the descriptor to the caller, who must close it.
  int release() { return std::exchange(number_, -1); }

  void reset(int number = -1) {
    if (number_ >= 0) close(number_);
    number_ = number;
  }

 private:
  int number_ = -1;
};

}  // namespace sluice::os
