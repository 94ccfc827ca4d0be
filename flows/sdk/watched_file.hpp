#pragma once

// A file that a property names, such as a dictionary: it is read on first use, and again when it changes.

#include <chrono>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <utility>

#include <sluice/flows/model/content.hpp>
#include <sluice/flows/os/environment.hpp>

namespace sluice {

/// The part of WatchedFile that does not depend on its type.
class WatchedFileBase {
 protected:
  using Parser = std::function<std::shared_ptr<const void>(Content)>;

  WatchedFileBase(std::string property, std::string path, Parser parse, Duration interval)
      : property_(std::move(property)), path_(std::move(path)), parse_(std::move(parse)), interval_(interval) {}

  std::shared_ptr<const void> current(Environment& environment) const;

 private:
  std::string property_;
  std::string path_;
  Parser parse_;
  Duration interval_;

  mutable std::mutex mutex_;
  mutable std::shared_ptr<const void> data_;
  mutable FileStatus version_;
  mutable TimePoint next_check_;
  mutable std::chrono::steady_clock::time_point next_system_call_;
};

/// Keeps what was parsed from the file's current version. Safe to use from several threads.
template <class Data>
class WatchedFile : private WatchedFileBase {
 public:
  /// Opens nothing. `parse` takes the file's Content, returns a `shared_ptr` to Data, and throws Error if the file is
  /// not valid. A change is noticed within `interval`.
  template <class Parse>
  WatchedFile(std::string property, std::string path, Parse parse, Duration interval = {})
      : WatchedFileBase(std::move(property), std::move(path), std::move(parse), interval) {}

  /// Cheap enough to call for each flowfile. Throws Outage while the file is missing or not valid.
  std::shared_ptr<const Data> get(Environment& environment) const {
    return std::static_pointer_cast<const Data>(current(environment));
  }
};

}  // namespace sluice
