#include <set>

#include <sluice/flows/base/spelling.hpp>
#include <sluice/flows/expression/evaluation.hpp>
#include <sluice/flows/expression/expression.hpp>
#include <sluice/flows/expression/parser.hpp>

namespace sluice {

using expression::Evaluation;
using expression::Type;
using expression::Value;

namespace {

void collect_pieces(const expression::Term& term, std::vector<const expression::Term*>& pieces) {
  if (term.origin != expression::Term::Origin::joined || !term.calls.empty()) return pieces.push_back(&term);
  for (const expression::Term& part : term.parts) collect_pieces(part, pieces);
}

void collect_needed(const expression::Term& term, std::set<std::string>& names) {
  if (term.needs_attribute()) names.emplace(term.key.name());
  for (const expression::Term& part : term.parts) collect_needed(part, names);
  for (const expression::Call& call : term.calls) {
    for (const expression::Term& argument : call.arguments) collect_needed(argument, names);
  }
}

}  // namespace

struct Expression::Program {
  Value run(Evaluation& evaluation, Type type) const {
    try {
      return evaluation.evaluate(root, type);
    } catch (const Error& error) {
      fail(error);
    }
  }

  /// Quotes the source as written, which names parameters and does not show their values.
  [[noreturn]] void fail(const Error& cause) const {
    throw Error("cannot evaluate {}: {}", quote(whole ? whole->source : source), cause.what());
  }

  expression::Term root;
  std::string source;
  std::deque<std::string> texts;
  bool is_strict = false;
  std::shared_ptr<const Program> whole;  ///< for a piece, what holds its source and texts
};

Expression::Expression() : program_(std::make_shared<Program>()) {}

Expression Expression::compile(std::string_view source, const Parameters& parameters) {
  if (source.size() > expression::max_text_bytes) {
    throw SyntaxError(1, fmt::format("a text may be at most {} MB long", expression::max_text_bytes >> 20U));
  }
  auto program = std::make_shared<Program>();
  program->source = source;
  program->root = expression::parse(source, parameters, program->texts);
  if (const auto strict = parameters.find(strict_parameter); strict != parameters.end()) {
    program->is_strict = parse_boolean(strict->second);
  }
  Expression compiled;
  compiled.program_ = std::move(program);
  return compiled;
}

std::string Expression::text(const Scope& scope) const {
  Evaluation evaluation(scope, program_->is_strict);
  return std::string(program_->run(evaluation, Type::text).text());
}

std::string_view Expression::text(const Scope& scope, std::string& buffer) const {
  if (const auto fixed = constant()) return *fixed;
  Evaluation evaluation(scope, program_->is_strict);
  const Value value = program_->run(evaluation, Type::text);
  return evaluation.scratch().is_unused() ? value.text() : buffer.assign(value.text());
}

bool Expression::test(const Scope& scope) const {
  Evaluation evaluation(scope, program_->is_strict);
  return program_->run(evaluation, Type::boolean).is_true();
}

bool Expression::is_condition() const { return program_->root.type == Type::boolean; }

std::optional<std::string_view> Expression::constant() const {
  if (!program_->root.is_constant()) return std::nullopt;
  return program_->root.value.text();
}

std::optional<std::string_view> Expression::sole_attribute() const {
  const expression::Term& root = program_->root;
  if (root.origin != expression::Term::Origin::attribute || !root.calls.empty() || !root.value.is_null())
    return std::nullopt;
  return root.key.name();
}

std::vector<Expression> Expression::pieces() const {
  std::vector<const expression::Term*> terms;
  collect_pieces(program_->root, terms);
  std::vector<Expression> pieces(terms.size());
  for (std::size_t i = 0; i < terms.size(); ++i) {
    pieces[i].program_ =
        std::make_shared<Program>(Program{.root = *terms[i], .is_strict = program_->is_strict, .whole = program_});
  }
  return pieces;
}

std::vector<std::string> Expression::needed_attributes() const {
  std::set<std::string> names;
  collect_needed(program_->root, names);
  return {names.begin(), names.end()};
}

const std::string& Expression::source() const { return program_->source; }

}  // namespace sluice
