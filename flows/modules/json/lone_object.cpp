#include <algorithm>
#include <functional>

#include <sluice/flows/modules/json/lone_object.hpp>
#include <sluice/flows/sdk/json.hpp>

namespace sluice::json_module {
namespace {

using records::Value;

/// The search for a repeated name is quadratic.
constexpr std::size_t max_members = 64;

class ValueBuilder {
 public:
  ValueBuilder(std::string_view text, records::Arena& arena) : text_(text), arena_(arena) {}

  Value build(const json::Token& token) {
    switch (token.kind) {
      case json::Kind::null:
        return {};
      case json::Kind::boolean:
        return Value::boolean(token.text() == "true");
      case json::Kind::number:
        return Value::number(lasting(token.text()));
      case json::Kind::string:
        return Value::string(lasting(token.text()));
      case json::Kind::array:
        return build_array(token);
      default:
        return build_object(token);
    }
  }

  /// Whether an object has a name twice, or too many to tell.
  bool has_declined() const { return has_declined_; }

 private:
  static std::size_t count_items(const json::Token& container) {
    std::size_t count = 0;
    container.each([&](const json::Token& /*item*/) { ++count; });
    return count;
  }

  /// A string that had escapes is in the token list, and not in the text.
  std::string_view lasting(std::string_view part) {
    const bool is_in_text =
        !std::less<>()(part.data(), text_.data()) && std::less<>()(part.data(), text_.data() + text_.size());
    return is_in_text ? part : arena_.keep(part);
  }

  Value build_array(const json::Token& token) {
    const std::span<Value> elements = arena_.make<Value>(count_items(token));
    std::size_t count = 0;
    token.each([&](const json::Token& item) { elements[count++] = build(item); });
    return Value::array(elements);
  }

  Value build_object(const json::Token& token) {
    const std::span<records::Member> members = arena_.make<records::Member>(count_items(token));
    has_declined_ = has_declined_ || members.size() > max_members;
    std::size_t count = 0;
    token.each([&](const json::Token& item) {
      const std::string_view name = item.name();
      const auto is_same = [&](const records::Member& earlier) {
        return earlier.name.size() == name.size() && (name.empty() || earlier.name.back() == name.back()) &&
               earlier.name == name;
      };
      has_declined_ = has_declined_ || std::ranges::any_of(members.first(count), is_same);
      if (!has_declined_) members[count++] = {lasting(name), build(item)};
    });
    return Value::object(members);
  }

  std::string_view text_;
  records::Arena& arena_;
  bool has_declined_ = false;
};

}  // namespace

std::optional<Value> read_lone_object(const Content& content, ByteSize max_string, records::Arena& arena) {
  const std::span<char> bytes = arena.make<char>(content.size());
  const std::string_view text(bytes.data(), content.read(0, bytes));
  const std::size_t start = text.find_first_not_of(" \t\r\n");
  if (start == std::string_view::npos || text[start] != '{') return std::nullopt;
  thread_local json::TokenList tokens;
  const json::Token* const object = tokens.scan_document(text, max_string);
  if (object == nullptr) return std::nullopt;
  ValueBuilder builder(text, arena);
  const Value fields = builder.build(*object);
  return builder.has_declined() ? std::nullopt : std::optional(fields);
}

}  // namespace sluice::json_module
