#include <algorithm>
#include <limits>

#include <fmt/format.h>

#include <sluice/flows/base/interruption.hpp>
#include <sluice/flows/base/pooled.hpp>
#include <sluice/flows/base/secure_random.hpp>
#include <sluice/flows/base/spelling.hpp>
#include <sluice/flows/base/text.hpp>
#include <sluice/flows/expression/evaluation.hpp>
#include <sluice/flows/expression/parser.hpp>

namespace sluice::expression {
namespace {

// A limit is needed because loops nest, and evaluateELString() runs expressions from the data.
constexpr std::size_t max_repetitions = 10'000'000;
constexpr std::size_t repetitions_per_source = 100;
constexpr std::size_t max_source_depth = 8;

// Out of line, so that the common paths need no room for the text.
[[gnu::noinline]] Value written_out(const AttributeValue& value, Scratch& scratch) {
  AttributeValue::Buffer buffer;
  return scratch.join(value.text(buffer));
}

}  // namespace

FlowFileProperty find_flowfile_property(std::string_view name) {
  if (name == "fileSize") return [](const FlowFile& file) { return static_cast<std::int64_t>(file.size()); };
  if (name == "entryDate") return [](const FlowFile& file) { return epoch_millis(file.entered()); };
  if (name == "lineageStartDate") return [](const FlowFile& file) { return epoch_millis(file.lineage_started()); };
  return nullptr;
}

bool Term::needs_attribute() const {
  constexpr auto providers =
      std::to_array<std::string_view>({"isNull", "notNull", "isEmpty", "replaceNull", "replaceEmpty"});
  return origin == Origin::attribute && value.is_null() &&
         (calls.empty() || std::ranges::find(providers, calls.front().function->name) == providers.end());
}

Value Evaluation::attribute(const AttributeKey& key, Value fallback) {
  using Kind = AttributeValue::Kind;
  for (const Variable& variable : scope_.variables) {
    if (variable.name == key) return Value::of(variable.value);
  }
  if (scope_.flowfile == nullptr) return fallback;
  const AttributeValue found = scope_.flowfile->get(key);
  if (found.kind == Kind::text) return Value::of(found.view);
  if (found.kind == Kind::number && found.number <= std::numeric_limits<std::int64_t>::max()) {
    return Value::of(static_cast<std::int64_t>(found.number));
  }
  return found ? written_out(found, scratch_) : fallback;
}

Value Evaluation::attribute_named_by(const Term& name) {
  const Value found = evaluate(name, Type::text);
  if (found.is_null()) return {};
  if (trim(found.text()).empty()) throw Error("the name of an attribute that it reads is blank");
  if (scope_.flowfile == nullptr) return {};
  if (const FlowFileProperty fact = find_flowfile_property(found.text())) return Value::of(fact(*scope_.flowfile));
  // No fallback to the environment: the name may come from the data.
  return attribute(found.text(), {});
}

Value Evaluation::join(const std::vector<Term>& parts) {
  fmt::memory_buffer joined;
  const std::size_t mark = scratch_.mark();
  for (const Term& part : parts) {
    const std::string_view text = evaluate(part, Type::text).text();
    check_text_size(joined.size() + text.size());
    joined.append(text);
    scratch_.release(mark, {});
  }
  return scratch_.join({joined.data(), joined.size()});
}

Value Evaluation::first_value(const Term& term) {
  switch (term.origin) {
    case Term::Origin::constant:
      break;
    case Term::Origin::attribute:
      return attribute(term.key, term.value);
    case Term::Origin::property:
      return scope_.flowfile == nullptr ? Value() : Value::of(term.property(*scope_.flowfile));
    case Term::Origin::indirect:
      return attribute_named_by(term.parts.front());
    case Term::Origin::joined:
      return join(term.parts);
    case Term::Origin::each:
      return each(term.parts.front());
  }
  return term.value;
}

Value Evaluation::force(Value value, Type type) {
  value = force_conversion(value, type, scratch_);
  if (value.is_null() && is_strict_) throw Error("it needs a number, and got other text ({} is on)", strict_parameter);
  return value;
}

inline Value Evaluation::apply(const Call& call, Value subject) {
  const Function& function = *call.function;
  subject = coerce(subject, function.subject);
  return subject.is_null() && function.if_null ? *function.if_null : function.apply(subject, Arguments(call, *this));
}

Value Evaluation::evaluate(const Term& term) {
  const std::size_t mark = scratch_.mark();
  Value value = term.origin == Term::Origin::attribute ? attribute(term.key, term.value) : first_value(term);
  if (value.is_null() && is_strict_ && term.needs_attribute()) [[unlikely]] {
    throw Error("there is no attribute {} ({} is on): give a default with replaceNull()", quote(term.key.name()),
                strict_parameter);
  }
  for (const Call& call : term.calls) {
    value = apply(call, value);
    scratch_.release(mark, value);
  }
  return value;
}

Value Evaluation::each(const Term& term) {
  using Role = Function::Role;
  const Call& selector = term.calls.front();
  const Call& last = term.calls.back();
  const Role role = last.function->reduces() ? last.function->role : selector.function->role;
  std::size_t visits = 0;
  std::int64_t count = 0;
  bool is_true = false;
  const Pooled<std::string> joined;
  const auto visit = [&](Value value) {
    spend(1);
    const std::size_t mark = scratch_.mark();
    for (const Call& call : std::span(term.calls).subspan(1)) {
      value = apply(call, value);
      scratch_.release(mark, value);
    }
    is_true = value.is_true();
    if (role == Role::counts) count += value.whole();
    if (role == Role::joins) {
      if (visits > 0) *joined += Arguments(last, *this)[0].text();
      check_text_size(joined->append(value.text()).size());
    }
    ++visits;
    scratch_.release(mark, {});
    return role == Role::any_of ? !is_true : role != Role::all_of || is_true;
  };
  selector.function->select(Arguments(selector, *this), std::cref(visit));
  if (visits == 0) visit(Value());  // as in NiFi, no values at all count as one null
  return role == Role::counts ? Value::of(count) : role == Role::joins ? scratch_.join(*joined) : Value::of(is_true);
}

Value Evaluation::evaluate_source(std::string_view source) {
  spend(repetitions_per_source + source.size() / repetitions_per_source);
  if (++source_depth_ > max_source_depth) throw Error("evaluateELString() may nest at most {} deep", max_source_depth);
  std::deque<std::string> texts;
  Term term;
  try {
    term = parse_data(source, texts);
  } catch (const SyntaxError& error) {
    throw Error("evaluateELString() got text that is no valid expression, at its column {}", error.column());
  }
  const Value result = scratch_.join(evaluate(term, Type::text).text());
  --source_depth_;
  return result;
}

void Evaluation::spend(std::size_t repetitions) {
  check_interruption();
  repetitions_ += repetitions;
  if (repetitions_ > max_repetitions) throw Error("it goes through more than {} values", max_repetitions);
}

void Evaluation::depend_on_flowfile() const {
  if (scope_.flowfile != nullptr) static_cast<void>(scope_.flowfile->row());
}

std::uint64_t Evaluation::random_bits() {
  const Uuid seed = scope_.flowfile != nullptr ? scope_.flowfile->uuid() : Uuid{secure_random_bits(), 0};
  return seed.derive(random_count_++).high;
}

Value Arguments::required(std::size_t index) const {
  const Value value = (*this)[index];
  if (value.is_null()) fail_on_null(index);
  return value;
}

void Arguments::fail_on_null(std::size_t index) const {
  const bool is_text = call_.arguments[index].wanted == Type::text;
  fail(fmt::format("got {} as argument {}: check the attribute that it comes from",
                   is_text ? "null" : "null, or text that is no number,", index + 1));
}

void Arguments::fail(std::string_view problem) const { throw Error("{}() {}", call_.function->name, problem); }

}  // namespace sluice::expression
