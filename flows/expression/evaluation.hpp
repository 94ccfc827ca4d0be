#pragma once

// Evaluates a compiled expression for one flowfile, and gives each function its arguments. Not thread-safe: every
// evaluation has its own objects.

#include <cstddef>
#include <cstdint>
#include <string_view>

#include <sluice/flows/expression/conversion.hpp>
#include <sluice/flows/expression/expression.hpp>
#include <sluice/flows/expression/scratch.hpp>
#include <sluice/flows/expression/term.hpp>

namespace sluice::expression {

/// One run of an expression. The values that it gives last as long as it does. Its errors never quote a value, which
/// could be a secret.
class Evaluation {
 public:
  /// For `is_strict`, see `strict_parameter`.
  Evaluation(const Scope& scope, bool is_strict) : scope_(scope), is_strict_(is_strict) {}

  Value evaluate(const Term& term);
  Value evaluate(const Term& term, Type type) { return coerce(evaluate(term), type); }

  /// As convert(), but a strict evaluation fails on text that is no number.
  Value coerce(Value value, Type type) {
    if (needs_conversion(value, type)) [[unlikely]]
      return force(value, type);
    return value;
  }

  /// Compiles and evaluates text that came from the data. It sees neither parameters nor the environment.
  Value evaluate_source(std::string_view source);

  Value attribute(const AttributeKey& key, Value fallback);
  Value attribute_named_by(const Term& name);

  bool is_strict() const { return is_strict_; }

  const Scope& scope() const { return scope_; }
  Scratch& scratch() { return scratch_; }

  /// Random bits. They derive from the flowfile's uuid, so that a retried step gets the same bits.
  std::uint64_t random_bits();

  /// Marks the result as specific to this flowfile, so that the engine does not reuse it for the flowfile's siblings.
  void depend_on_flowfile() const;

 private:
  Value first_value(const Term& term);
  Value force(Value value, Type type);
  Value apply(const Call& call, Value subject);
  Value each(const Term& term);
  void spend(std::size_t repetitions);
  Value join(const std::vector<Term>& parts);

  const Scope& scope_;
  bool is_strict_;
  std::uint64_t random_count_ = 0;
  std::size_t repetitions_ = 0;
  std::size_t source_depth_ = 0;
  Scratch scratch_;
};

/// The arguments of a call. Each is evaluated when it is asked for, and again if it is asked for again.
class Arguments {
 public:
  Arguments(const Call& call, Evaluation& evaluation) : call_(call), evaluation_(evaluation) {}

  std::size_t size() const { return call_.arguments.size(); }

  Value operator[](std::size_t index) const {
    const Term& argument = call_.arguments[index];
    return argument.is_ready ? argument.value : evaluation_.evaluate(argument, argument.wanted);
  }

  /// Throws Error if the argument is null.
  Value required(std::size_t index) const;

  /// The attribute that the argument names.
  Value attribute_named_by(std::size_t index) const { return evaluation_.attribute_named_by(call_.arguments[index]); }

  /// As the compiler knew it, before any conversion.
  Type subject_type() const { return call_.subject_type; }

  /// What Function::prepare made.
  template <class Made>
  const Made& prepared() const {
    return *static_cast<const Made*>(call_.prepared.get());
  }

  Evaluation& evaluation() const { return evaluation_; }
  Scratch& scratch() const { return evaluation_.scratch(); }

  /// Throws Error, with the function's name before `problem`.
  [[noreturn]] void fail(std::string_view problem) const;
  [[noreturn]] void fail_on_null(std::size_t index) const;

 private:
  const Call& call_;
  Evaluation& evaluation_;
};

}  // namespace sluice::expression
