#pragma once

// A bounded copy of a program's standard error, for attributes and error messages.

#include <cstdint>
#include <string>
#include <string_view>

#include <fmt/core.h>

namespace sluice::standard_module {

/// Keeps the start and the end of what a program writes to its standard error. The cause of a failure is mostly at the
/// end.
class StderrBuffer {
 public:
  static constexpr std::size_t kept_bytes = 4000;

  void append(std::string_view bytes) {
    size_ += bytes.size();
    const std::string_view first = bytes.substr(0, kept_bytes - start_.size());
    start_ += first;
    end_ += bytes.substr(first.size());
    if (end_.size() > kept_bytes) end_.erase(0, end_.size() - kept_bytes);
  }

  const std::string& start() const { return start_; }
  bool is_longer_than_start() const { return !end_.empty(); }

  /// What comes after start(), with a note in the place of what was not kept.
  std::string rest() const {
    const std::uint64_t missing = size_ - start_.size() - end_.size();
    return missing == 0 ? end_ : fmt::format("[{} bytes left out]{}", missing, end_);
  }

 private:
  std::string start_;
  std::string end_;
  std::uint64_t size_ = 0;
};

}  // namespace sluice::standard_module
