#include <algorithm>

#include <sluice/flows/base/spelling.hpp>
#include <sluice/flows/expression/expression.hpp>
#include <sluice/flows/records/decimal_number.hpp>
#include <sluice/flows/records/path/evaluation.hpp>

namespace sluice::records::path {
namespace {

using enum Node::Form;

constexpr std::string_view spaces = " \t\r\n";
constexpr std::string_view name_ends{" \t\r\n/[](),'\"=!<>*\0", 18};

class PathParser {
 public:
  PathParser(std::string_view source, std::span<const std::string> texts)
      : source_(source), rest_(source), texts_(texts) {}

  Node whole() {
    Node node = expression();
    if (!at_end()) fail(fmt::format("{} is out of place", quote(rest_)));
    return node;
  }

 private:
  [[noreturn]] void fail(const std::string& problem) const {
    const std::string_view before = source_.substr(0, source_.size() - rest_.size());
    throw SyntaxError(1 + std::ranges::count_if(before, [](unsigned char c) { return (c & 0xC0U) != 0x80U; }), problem);
  }

  bool at_end() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(spaces), rest_.size()));
    return rest_.empty();
  }
  bool at_any(std::string_view characters) { return !at_end() && characters.find(rest_[0]) != std::string_view::npos; }
  bool at_quote() { return at_any("'\""); }
  bool at_number() { return at_any("-0123456789"); }
  bool at_name() { return !at_end() && (at_quote() || !at_any(name_ends)); }

  bool take(std::string_view token) {
    if (at_end() || !rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }
  void expect(std::string_view token) {
    if (!take(token)) fail(fmt::format("expected {}", quote(token)));
  }
  std::string_view take_until(std::size_t end) {
    const std::string_view taken = rest_.substr(0, end);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  Node expression() {
    if (++depth_ > RecordPath::max_nesting) fail(fmt::format("it nests more than {} deep", RecordPath::max_nesting));
    Node node = operand();
    for (const std::string_view sign : {"<=", ">=", "!=", "=", "<", ">"}) {
      if (!take(sign)) continue;
      Node compared{comparison, std::string(sign)};
      compared.operands.push_back(std::move(node));
      compared.operands.push_back(operand());
      node = std::move(compared);
      break;
    }
    --depth_;
    return node;
  }

  Node operand() {
    if (at_quote()) return {text, quoted()};
    if (at_any("/.")) return steps();
    if (!at_number()) return function_call();
    const std::string_view digits = take_until(rest_.find_first_not_of("0123456789.", 1));
    if (!PlainNumber::parse(digits)) fail(fmt::format("{} is no number", quote(digits)));
    return {number, std::string(digits)};
  }

  std::string quoted() {
    const char mark = take_until(1).front();
    std::string result;
    while (!rest_.starts_with(mark)) {
      if (rest_.empty()) fail("a quote is not closed");
      const char next = take_until(1).front();
      if (next == RecordPath::placeholder && !texts_.empty()) {
        result += texts_.front();
        texts_ = texts_.subspan(1);
      } else if (next == '\\' && !rest_.empty() && rest_[0] != RecordPath::placeholder) {
        unescape(take_until(1).front(), result);
      } else {
        result += next;
      }
    }
    rest_.remove_prefix(1);
    return result;
  }

  /// Any other backslash stays, for a regular expression to read.
  static void unescape(char letter, std::string& out) {
    const std::size_t known = std::string_view("nrt'\"").find(letter);
    if (known == std::string_view::npos) out += '\\';
    out += known == std::string_view::npos ? letter : std::string_view("\n\r\t'\"")[known];
  }

  Node steps() {
    Node node{rest_.starts_with('/') ? absolute : relative};
    if (take("..")) {
      node.operands.push_back({parent});
    } else if (!take(".") && !rest_.starts_with("//")) {
      expect("/");
      if (at_name() || at_any("*")) field_step(child, node);
    }
    while (at_any("/[")) {
      if (take("[")) {
        node.operands.push_back(bracket());
        expect("]");
      } else {
        const bool descends = take("//") || !take("/");
        field_step(descends ? descendant : child, node);
      }
    }
    return node;
  }

  void field_step(Node::Form form, Node& path) {
    if (take("*")) return path.operands.push_back({form});
    if (at_quote()) return path.operands.push_back({form, quoted()});
    if (!at_name()) fail("expected the name of a field");
    const std::string_view name = take_until(rest_.find_first_of(name_ends));
    if (name != ".") path.operands.push_back(name == ".." ? Node{parent} : Node{form, std::string(name)});
  }

  Node bracket() {
    if (take("*")) return {everything};
    if ((!at_quote() && !at_number()) || at_compared_literal()) {
      Node node{filter};
      node.operands.push_back(expression());
      require_condition(node.operands.front());
      return node;
    }
    Node node{union_of};
    do {
      node.operands.push_back(at_quote() ? Node{child, quoted()} : indexes());
    } while (take(","));
    return node;
  }

  /// Whether the text or number that comes next starts a condition, and is not a key or an index.
  bool at_compared_literal() const {
    PathParser ahead = *this;
    if (ahead.at_quote()) {
      ahead.quoted();
    } else {
      ahead.take_until(ahead.rest_.find_first_not_of("-0123456789."));
    }
    return ahead.at_any("<>=!");
  }

  Node indexes() {
    Node node{.form = range, .first = index()};
    node.last = take("..") ? index() : node.first;
    return node;
  }

  std::int64_t index() {
    const auto result =
        at_number() ? parse_integer(take_until(rest_.find_first_not_of("0123456789", 1))) : std::nullopt;
    if (!result) fail("expected an index");
    return *result;
  }

  void require_condition(const Node& node) const {
    if (node.form == comparison || (node.form == call && node.function->role == Function::Role::condition)) return;
    fail("expected a comparison, or a function such as contains()");
  }

  const Function& function_named(std::string_view name) const {
    Names names;
    for (const std::span<const Function> family : {text_functions(), number_functions(), value_functions()}) {
      for (const Function& function : family) {
        if (function.name == name) return function;
        names.push_back(function.name);
      }
    }
    fail(fmt::format("there is no function {}; {}", quote(name), suggest(name, names)));
  }

  Node function_call() {
    const std::string_view name = take_until(rest_.find_first_of(name_ends));
    if (name.empty() || !take("(")) fail("expected a path such as /name, a function, or text in quotes");
    Node node{.form = call, .function = &function_named(name)};
    do {
      node.operands.push_back(expression());
    } while (take(","));
    expect(")");
    const std::size_t count = node.operands.size();
    if (count < node.function->least_arguments || count > node.function->most_arguments) {
      fail(fmt::format("{}() does not take {} argument{}", name, count, count == 1 ? "" : "s"));
    }
    if ((name == "mapOf" || name == "recordOf") && count % 2 != 0)
      fail(fmt::format("{}() needs a value for each name", name));
    if (name == "not") require_condition(node.operands.front());
    try {
      compile_literals(node);
    } catch (const Error& error) {
      fail(fmt::format("{}(): {}", name, error.what()));
    }
    return node;
  }

  static void compile_literals(Node& node) {
    const auto literal = [&](std::size_t index) {
      return index < node.operands.size() && node.operands[index].form == text ? node.operands[index].text
                                                                               : std::nullopt;
    };
    const std::optional<std::string> second = literal(1);
    if (second && node.function->second == Function::Argument::regex) node.regex.emplace(*second);
    if (node.function->second != Function::Argument::pattern) return;
    if (second) node.pattern.emplace(*second);
    if (const std::optional<std::string> third = literal(2)) node.zone.emplace(*third);
  }

  std::string_view source_;
  std::string_view rest_;
  std::span<const std::string> texts_;
  std::size_t depth_ = 0;
};

}  // namespace

Node parse(std::string_view source, std::span<const std::string> texts) { return PathParser(source, texts).whole(); }

}  // namespace sluice::records::path
