#pragma once

// Keeps the memory of JSON trees that are done with, so that building the next ones allocates nothing.

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/flows/json/value.hpp>

namespace sluice::json {

/// What it makes are ordinary values, which may outlive it. It keeps about a megabyte at most. Not thread-safe.
class ValuePool {
 public:
  static ValuePool& of_this_thread();

  /// Makes `place` an empty container, or the scalar whose Value::text() is `text`.
  void make(Value& place, Kind kind, std::string_view text = {});

  /// As `members[name]`.
  Value& member(Object& members, std::string_view name);

  /// Returns the copy's Value::memory_bytes(). Neither value may be part of the other.
  std::size_t copy(const Value& value, Value& place);

  /// Takes the tree's memory, and leaves null.
  void recycle(Value& tree);

 private:
  void fill(std::string& empty, std::string_view text);
  void take_buffers(Value& tree);
  template <class Buffer>
  void keep(Buffer& buffer, std::vector<Buffer>& spares);
  template <class Buffer>
  void reuse(Buffer& empty, std::vector<Buffer>& spares);

  std::vector<std::string> strings_;
  std::vector<Array> arrays_;
  std::vector<Object> objects_;
  std::size_t bytes_ = 0;
};

/// Gives a tree to this thread's pool, from which parse() and Reader::read() build small values.
inline void recycle(Value& tree) { ValuePool::of_this_thread().recycle(tree); }

}  // namespace sluice::json
