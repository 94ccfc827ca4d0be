// The grammar, by recursive descent. Blanks and comments may stand between any two tokens of an expression.
//
//   text       = { plain characters | "#{" name "}" | expression }
//   expression = "${" subject { ":" call } "}"
//   subject    = name | string | expression | parameter | call
//   call       = name "(" [ argument { "," argument } ] ")"
//   argument   = string | number | "true" | "false" | "null" | expression | parameter
//   string     = a text in quotes

#include <algorithm>
#include <array>
#include <optional>
#include <string_view>
#include <utility>

#include <sluice/flows/base/spelling.hpp>
#include <sluice/flows/expression/conversion.hpp>
#include <sluice/flows/expression/parameters.hpp>
#include <sluice/flows/expression/parser.hpp>
#include <sluice/flows/expression/term_builder.hpp>

namespace sluice::expression {
namespace {

/// NiFi 2.3.0 lacks these functions, so flows may read attributes of their names without quotes.
bool is_also_attribute_name(std::string_view function) {
  constexpr auto names = std::to_array<std::string_view>(
      {"compactDelimitedList", "isValidDate", "isValidInstant", "minusDuration", "minusInstantDuration", "plusDuration",
       "plusInstantDuration", "replaceByPattern", "trimDelimitedList", "unique"});
  return std::ranges::find(names, function) != names.end();
}

/// Where a text stands. Only in a property is `#{` special outside an expression.
enum class Setting { property, parameter, string };

/// Reads the `$`, `{` and `}` of plain text. Before `{`, a pair of `$` is always one `$`. NiFi also halves other runs,
/// in a text that has `${` somewhere, but only from each expression or escape up to the next `{`.
class DollarReader {
 public:
  DollarReader(Scanner& scanner, Setting setting)
      : scanner_(scanner), halves_(setting != Setting::string && scanner.rest().find("${") != std::string_view::npos) {}

  /// The scanner is at one of the three. Adds what is plain to `plain`, and stops before the `{` of an expression, if
  /// one begins here.
  bool read(std::string& plain) {
    const std::size_t dollars = scanner_.skip_run('$');
    if (scanner_.at("{")) {
      plain.append(dollars / 2, '$');
      if (dollars % 2 == 1) {
        brace_ = Brace::none;
        return true;
      }
      if (brace_ == Brace::none) brace_ = dollars > 0 ? Brace::escape : Brace::plain;
    } else if (dollars > 0) {
      plain.append(halves_ && brace_ == Brace::none ? (dollars + 1) / 2 : dollars, '$');
      return false;
    } else if (brace_ == Brace::escape) {
      brace_ = Brace::none;
    }
    plain += scanner_.take(1);
    return false;
  }

 private:
  enum class Brace { none, plain, escape };

  Scanner& scanner_;
  bool halves_;
  Brace brace_ = Brace::none;
};

bool is_number(std::string_view word) {
  return (word.front() >= '0' && word.front() <= '9') || word == "." || !parse_number_literal(word).is_null();
}

class Parser {
 public:
  Parser(const Parameters& parameters, TermBuilder builder) : parameters_(parameters), builder_(builder) {}

  Term text(Scanner& in, Setting setting) {
    const std::string_view special = setting == Setting::property ? "${}#"
                                     : setting == Setting::string ? "${}\\"
                                                                  : "${}";
    DollarReader dollars(in, setting);
    ParameterReader references(in, parameters_);
    std::vector<Term> parts;
    std::string plain;
    const auto end_plain = [&] {
      if (!plain.empty()) parts.push_back(builder_.text(std::exchange(plain, {})));
    };
    while (plain += in.take(in.rest().find_first_of(special)), !in.at_end()) {
      const std::size_t start = in.position();
      if (in.at("\\")) {
        plain += in.take(in.at("\\\\") ? 2 : 1).front();
      } else if (in.at("#")) {
        const auto* parameter = references.read(plain);
        if (parameter == nullptr) continue;
        end_plain();
        if (!parameter->second.empty()) parts.push_back(parameter_text(*parameter, in, start));
      } else if (dollars.read(plain)) {
        end_plain();
        parts.push_back(expression(in, in.position() - 1));
      }
    }
    end_plain();
    return builder_.joined(std::move(parts));
  }

 private:
  /// Outside an expression, a parameter's value is read as if the flow had it in that place.
  Term parameter_text(const Parameters::value_type& parameter, const Scanner& in, std::size_t start) {
    count_bytes(parameter.second, in, start);
    Scanner value(parameter.second);
    try {
      return text(value, Setting::parameter);
    } catch (const SyntaxError& error) {
      in.fail(start, fmt::format("in the value of the parameter {}, {}", quote(parameter.first), error.what()));
    }
  }

  /// The `$` at `start` has been read.
  Term expression(Scanner& in, std::size_t start) {
    if (++depth_ > max_nesting) in.fail(start, fmt::format("expressions may nest at most {} deep", max_nesting));
    count_piece(in);
    if (in.rest().find('}') == std::string_view::npos) unclosed(in, start);
    expect(in, "{", "\"{\"");
    Term term = subject(in);
    while (in.skip_blanks(), in.skip(":")) {
      in.skip_blanks();
      const std::size_t position = in.position();
      const std::string_view name = in.take_word();
      if (name.empty()) in.fail_expecting("the name of a function");
      call(in, name, position, term, true);
    }
    if (in.at_end()) unclosed(in, start);
    expect(in, "}", R"(":" or "}" (a name with spaces or punctuation goes in quotes))");
    --depth_;
    return TermBuilder::finish(std::move(term), {in, start, {}});
  }

  Term subject(Scanner& in) {
    in.skip_blanks();
    if (in.at("#{")) return parameter(in);
    if (auto name = string_or_expression(in)) return builder_.attribute(*std::move(name));

    const std::size_t start = in.position();
    const std::string_view word = in.take_word();
    if (word.empty()) in.fail_expecting("the name of an attribute");
    if (in.skip_blanks(), in.at("(")) {
      Term term;
      call(in, word, start, term, false);
      return term;
    }
    const bool is_function = find_function(word) != nullptr && !is_also_attribute_name(word);
    if (is_function || word == "true" || word == "false" || at(in, start, is_number, word)) {
      in.fail(start, fmt::format("{} {}: to read an attribute of that name, put the name in quotes", quote(word),
                                 is_function ? "is the name of a function" : "begins like a constant"));
    }
    return builder_.attribute(builder_.text(word));
  }

  void call(Scanner& in, std::string_view name, std::size_t position, Term& subject, bool has_subject) {
    count_piece(in);
    TermBuilder::Site site{in, position, {}};
    const Function& function = TermBuilder::function(name, has_subject, site);
    expect(in, "(", "\"(\"");
    std::vector<Term> arguments;
    if (in.skip_blanks(), !in.at(")")) {
      do {
        in.skip_blanks();
        site.arguments.push_back(in.position());
        arguments.push_back(argument(in));
      } while (in.skip_blanks(), in.skip(","));
    }
    expect(in, ")", "\",\" or \")\"");
    builder_.add_call(subject, function, std::move(arguments), site);
  }

  Term argument(Scanner& in) {
    count_piece(in);
    if (in.at("#{")) return parameter(in);
    if (auto term = string_or_expression(in)) return *std::move(term);

    const std::size_t start = in.position();
    const std::string_view word = in.take_word();
    if (word.empty()) in.fail_expecting("an argument");
    if (word == "null") return {};
    const Value value =
        word == "true" || word == "false" ? Value::of(word == "true") : at(in, start, parse_number_literal, word);
    if (value.is_null()) {
      in.fail(start, fmt::format("{} is no argument: put text in quotes, and an attribute in ${{...}}", quote(word)));
    }
    return TermBuilder::scalar(value);
  }

  std::optional<Term> string_or_expression(Scanner& in) {
    if (in.skip("$")) return expression(in, in.position() - 1);
    if (!in.at_quote()) return std::nullopt;
    const QuotedString quoted = in.take_quoted_string();
    Scanner inside(quoted, in);
    Term term = text(inside, Setting::string);
    term.type = Type::text;
    return term;
  }

  /// Inside an expression, a parameter's value is a constant.
  Term parameter(Scanner& in) {
    const std::size_t start = in.position();
    in.skip("#{");
    in.skip_blanks();
    const std::string name = in.at_quote() ? in.take_quoted_string().text : std::string(in.take_word());
    expect(in, "}", "\"}\" (a name with spaces or punctuation goes in quotes)");
    const std::string& value = find_parameter(parameters_, name, in, start).second;
    count_bytes(value, in, start);
    return builder_.text(value);
  }

  static void expect(Scanner& in, std::string_view token, std::string_view description) {
    in.skip_blanks();
    if (!in.skip(token)) in.fail_expecting(description);
  }

  [[noreturn]] static void unclosed(const Scanner& in, std::size_t start) {
    in.fail(start, "this ${ is never closed: add a }, or write $${ for a plain ${");
  }

  /// Calls `read(word)`, and gives its error a column.
  template <class Result>
  static Result at(const Scanner& in, std::size_t start, Result (*read)(std::string_view), std::string_view word) {
    try {
      return read(word);
    } catch (const Error& error) {
      in.fail(start, error.what());
    }
  }

  void count_piece(const Scanner& in) {
    if (++pieces_ <= max_pieces) return;
    in.fail(in.position(), fmt::format("a text may have at most {} expressions, calls and arguments", max_pieces));
  }

  void count_bytes(std::string_view value, const Scanner& in, std::size_t start) {
    parameter_bytes_ += value.size();
    if (parameter_bytes_ <= max_text_bytes) return;
    in.fail(start, fmt::format("parameters may add at most {} MB to a text", max_text_bytes >> 20U));
  }

  const Parameters& parameters_;
  TermBuilder builder_;
  std::size_t depth_ = 0;
  std::size_t pieces_ = 0;
  std::size_t parameter_bytes_ = 0;
};

}  // namespace

Term parse(std::string_view source, const Parameters& parameters, std::deque<std::string>& texts) {
  Scanner scanner(source);
  return Parser(parameters, TermBuilder(texts, true)).text(scanner, Setting::property);
}

Term parse_data(std::string_view source, std::deque<std::string>& texts) {
  Scanner scanner(source);
  return Parser({}, TermBuilder(texts, false)).text(scanner, Setting::parameter);
}

}  // namespace sluice::expression
