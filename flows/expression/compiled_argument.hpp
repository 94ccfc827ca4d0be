#pragma once

// Compiles a function's regular expression, date pattern or JSON path once, and not for each flowfile.

#include <cstddef>
#include <optional>

#include <fmt/core.h>

#include <sluice/flows/base/compile_cache.hpp>
#include <sluice/flows/expression/evaluation.hpp>

namespace sluice::expression {

/// When a constant argument that does not compile is reported. NiFi differs from function to function.
enum class InvalidConstant { fails_validation, fails_the_flowfile };

/// An argument that is compiled before use, such as a pattern: once if it is constant, and else through a cache.
/// Made by a Function::prepare.
template <class Compiled>
class CompiledArgument {
 public:
  /// `noun` says in errors what it should have been.
  CompiledArgument(const Call& call, std::size_t index, std::string_view noun, InvalidConstant faults)
      : index_(index), noun_(noun) {
    if (index >= call.arguments.size() || !call.arguments[index].is_ready || call.arguments[index].value.is_null())
      return;
    try {
      fixed_.emplace(call.arguments[index].value.text());
    } catch (const Error&) {
      if (faults == InvalidConstant::fails_validation) throw;
    }
  }

  /// Null if the argument is null or left out. The result may point into `room`.
  const Compiled* get(const Arguments& arguments, std::optional<Compiled>& room) const {
    if (fixed_) return &*fixed_;
    const Value source = index_ < arguments.size() ? arguments[index_] : Value();
    if (source.is_null()) return nullptr;
    try {
      return &room.emplace(cache_.get(source.text()));
    } catch (const Error&) {
      arguments.fail(fmt::format("cannot use argument {}: it is no valid {}", index_ + 1, noun_));
    }
  }

 private:
  std::size_t index_;
  std::string_view noun_;
  std::optional<Compiled> fixed_;
  CompileCache<Compiled> cache_;
};

}  // namespace sluice::expression
