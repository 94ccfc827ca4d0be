#include <algorithm>
#include <cstdlib>
#include <utility>

#include <sluice/flows/base/error.hpp>
#include <sluice/flows/base/spelling.hpp>
#include <sluice/flows/base/text.hpp>
#include <sluice/flows/expression/conversion.hpp>
#include <sluice/flows/expression/term_builder.hpp>

namespace sluice::expression {
namespace {

bool is_numeric(Type type) { return type == Type::whole || type == Type::decimal || type == Type::number; }

/// What is wrong with giving one type where another is wanted, or nothing. Text converts to and from every type.
std::string_view mismatch(Type given, Type wanted) {
  if (given == Type::boolean && is_numeric(wanted)) return "a number, not a boolean";
  if (is_numeric(given) && wanted == Type::boolean) return "a boolean, not a number";
  if (given >= Type::date && wanted == Type::boolean) return "a boolean, not a date";
  if (given != wanted && wanted == Type::instant) return "an instant: use toInstant() first";
  return {};
}

std::string describe_count(std::size_t least, std::size_t most, bool variadic) {
  if (variadic) return fmt::format("{} or more arguments", least);
  if (least < most) return fmt::format("{} {} {} arguments", least, most == least + 1 ? "or" : "to", most);
  return most == 0 ? "no arguments" : fmt::format("{} argument{}", most, most == 1 ? "" : "s");
}

}  // namespace

Value TermBuilder::keep(Value value) {
  return value.kind() == Value::Kind::text ? Value::of(texts_.emplace_back(value.text())) : value;
}

Term TermBuilder::text(std::string_view text) { return {.value = keep(Value::of(text))}; }

Term TermBuilder::scalar(Value value) {
  return {.type = value.kind() == Value::Kind::boolean ? Type::boolean : Type::number, .value = value};
}

Term TermBuilder::attribute(Term name) {
  // A blank name fails, as in NiFi, only once it is read.
  if (!name.is_constant() || trim(name.value.text()).empty()) {
    Term indirect{.origin = Term::Origin::indirect};
    indirect.parts.push_back(std::move(name));
    return indirect;
  }
  const std::string_view key = name.value.text();
  if (const FlowFileProperty fact = find_flowfile_property(key))
    return {.origin = Term::Origin::property, .property = fact};
  // Read here and not for each flowfile: it is slow, and not safe beside a thread that changes the environment.
  const char* variable =
      reads_environment_ ? std::getenv(std::string(key).c_str()) : nullptr;  // NOLINT(concurrency-mt-unsafe)
  const Value fallback = variable == nullptr ? Value() : keep(Value::of(std::string_view(variable)));
  return {.origin = Term::Origin::attribute, .value = fallback, .key = key};
}

Term TermBuilder::joined(std::vector<Term> parts) {
  if (parts.size() == 1) return std::move(parts.front());
  if (!std::ranges::all_of(parts, &Term::is_constant)) {
    return {.origin = Term::Origin::joined, .parts = std::move(parts)};
  }
  std::string whole;
  for (const Term& part : parts) whole += part.value.text();
  return text(whole);
}

const Function& TermBuilder::function(std::string_view name, bool has_subject, const Site& site) {
  const auto fail = [&](const std::string& problem) { site.scanner.fail(site.name, problem); };
  if (const Function* found = find_function(name, has_subject)) {
    if (has_subject && found->subject == Type::none)
      fail(fmt::format("{0}() takes no subject: write ${{{0}(...)}}", name));
    if (!has_subject && found->subject != Type::none) {
      fail(fmt::format("{0}() needs a subject: write ${{attribute:{0}(...)}}", name));
    }
    return *found;
  }
  Names names;
  for (const Function* known : all_functions()) names.emplace_back(known->name);
  site.scanner.fail(site.name, fmt::format("there is no function {}: {}", quote(name), suggest(name, names)));
}

void TermBuilder::prepare(Term& argument) {
  if (!argument.is_constant()) return;
  Scratch scratch;
  try {
    const Value converted = convert(argument.value, argument.wanted, scratch);
    if (converted.is_null()) return;  // a strict evaluation must see that
    argument.value = keep(converted);
    argument.is_ready = true;
  } catch (const Error&) {
    // It fails again if it is ever evaluated, and a branch that is not taken may hold it.
    argument.is_ready = false;
  }
}

void TermBuilder::add_call(Term& subject, const Function& function, std::vector<Term> arguments, const Site& site) {
  const auto most =
      static_cast<std::size_t>(std::ranges::find(function.parameters, Type::none) - function.parameters.begin());
  const std::size_t least = most - function.optional_parameters;
  if (arguments.size() < least || (arguments.size() > most && !function.variadic)) {
    site.scanner.fail(site.name, fmt::format("{}() takes {}, not {}", function.name,
                                             describe_count(least, most, function.variadic), arguments.size()));
  }
  if (const std::string_view problem = mismatch(subject.type, function.subject); !problem.empty()) {
    site.scanner.fail(site.name, fmt::format("the subject of {}() must be {}", function.name, problem));
  }
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    Term& argument = arguments[i];
    argument.wanted = function.parameters[std::min(i, most - 1)];
    if (const std::string_view problem = mismatch(argument.type, argument.wanted); !problem.empty()) {
      site.scanner.fail(site.arguments[i],
                        fmt::format("argument {} of {}() must be {}", i + 1, function.name, problem));
    }
    prepare(argument);
  }
  if (!subject.calls.empty() && subject.calls.back().function->reduces()) {
    site.scanner.fail(site.name,
                      fmt::format("{0}() ends an expression: go on with ${{literal(${{...:{0}(...)}}):{1}(...)}}",
                                  subject.calls.back().function->name, function.name));
  }
  Call& call = subject.calls.emplace_back(Call{&function, std::move(arguments), subject.type});
  subject.type = function.result;
  try {
    if (function.prepare != nullptr) call.prepared = function.prepare(call);
  } catch (const Error& error) {
    site.scanner.fail(site.name, error.what());
  }
}

Term TermBuilder::finish(Term term, const Site& site) {
  if (term.calls.empty() || term.calls.front().function->select == nullptr) return term;
  const Function& selector = *term.calls.front().function;
  const bool may_reduce = selector.role == Function::Role::all_of;
  if (term.type != Type::boolean && !(may_reduce && term.calls.back().function->reduces())) {
    site.scanner.fail(site.name, fmt::format("{}() gives several values: end with a condition{}", selector.name,
                                             may_reduce ? ", join() or count()" : ""));
  }
  Term each{.origin = Term::Origin::each, .type = term.type};
  each.parts.push_back(std::move(term));
  return each;
}

}  // namespace sluice::expression
