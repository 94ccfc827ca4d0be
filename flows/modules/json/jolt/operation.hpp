#pragma once

// The interface between a Jolt chain and its operations: shift, default, remove, cardinality and modify.

#include <cstdint>
#include <functional>

#include <sluice/flows/sdk/errors.hpp>
#include <sluice/flows/sdk/json.hpp>
#include <sluice/flows/sdk/threads.hpp>

namespace sluice::json_module::jolt {

/// For a spec, and for the dotted paths in it.
inline constexpr std::size_t max_spec_depth = 200;

/// Limits the time and memory of one transformation. Nested alternatives and lookups multiply the work.
class WorkBudget : public json::TreeBudget {
 public:
  static constexpr std::uint64_t max_visits = 200'000'000;

  void visit() {
    if (visits_ % 16 == 0) check_interruption();
    if (++visits_ > max_visits) throw Error("the spec makes more than {} matches: simplify it", max_visits);
  }

  /// `place` is null, and no part of `value`.
  void copy(const json::Value& value, json::Value& place) {
    // A copy may double the memory in use, so a container is counted first.
    if (value.is_container()) spend(value.memory_bytes());
    const std::size_t bytes = pool_.copy(value, place);
    if (!value.is_container()) spend(bytes);
  }

  json::ValuePool& pool() { return pool_; }

 private:
  json::ValuePool& pool_ = json::ValuePool::of_this_thread();
  std::uint64_t visits_ = 0;
};

using Operation = std::function<void(json::Value& document, WorkBudget& work)>;

/// Which existing values a modify replaces.
enum class Overwrites { all, nulls, nothing };

/// Each is in a file of its name. `spec` is an object. They throw Error.
Operation compile_shift(const json::Value& spec);
Operation compile_default(const json::Value& spec);
Operation compile_remove(const json::Value& spec);
Operation compile_cardinality(const json::Value& spec);
Operation compile_modify(const json::Value& spec, Overwrites overwrites);

/// The parts of a document that a shift with this spec can read.
json::Projection input_of_shift(const json::Value& spec);

}  // namespace sluice::json_module::jolt
