#pragma once

// For a property that names a file with a schema, a stylesheet or keys, which is read on first use.

#include <atomic>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include <sluice/flows/base/error.hpp>

namespace sluice {

class FileSystem;

/// The path that a property's value names, which may be a `file:` URL. Throws Error for any other URL.
std::string named_path(std::string_view value);

/// The whole file. Throws Error if it cannot be read, or is larger than 16 MB.
std::string read_named_file(FileSystem& files, const std::string& path);

/// A value that is made when it is first needed, and then kept. Thread-safe.
template <class Value>
class LoadedOnce {
 public:
  /// No flowfile is to blame for an Error from `load`, so it becomes an Outage that names `property`, and the next call
  /// tries again.
  template <class Load>
  const Value& get(std::string_view property, Load load) const {
    if (const Value* const value = loaded_.load(std::memory_order_acquire)) return *value;
    const std::scoped_lock lock(mutex_);
    try {
      const Value& value = value_ ? *value_ : value_.emplace(load());
      loaded_.store(&value, std::memory_order_release);
      return value;
    } catch (const Error& error) {
      throw Outage("{}: {}", property, error.what());
    }
  }

 private:
  mutable std::mutex mutex_;
  mutable std::optional<Value> value_;
  mutable std::atomic<const Value*> loaded_ = nullptr;
};

}  // namespace sluice
