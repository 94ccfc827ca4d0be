#include <algorithm>
#include <bit>
#include <functional>
#include <unordered_map>
#include <vector>

#include <sluice/flows/modules/json/token_values.hpp>
#include <sluice/flows/sdk/short_text.hpp>

namespace sluice::json_module {
namespace {

using records::Member;
using records::Value;

/// The names of a larger object go into a hash table.
constexpr std::size_t max_compared_members = 24;

bool has_repeated_name(std::span<const Member> members) {
  if (members.size() <= max_compared_members) {
    std::uint64_t seen = 0;
    for (std::size_t index = 0; index < members.size(); ++index) {
      const std::string_view name = members[index].name;
      const std::size_t hash = name.empty() ? 0
                                            : name.size() + 3 * std::size_t{static_cast<unsigned char>(name.front())} +
                                                  7 * std::size_t{static_cast<unsigned char>(name.back())};
      const std::uint64_t bit = std::uint64_t{1} << (hash % 64);
      const auto is_same = [&](const Member& earlier) { return is_same_text(earlier.name, name); };
      if ((seen & bit) != 0 && std::ranges::any_of(members.first(index), is_same)) return true;
      seen |= bit;
    }
    return false;
  }
  std::vector<const Member*> table(std::bit_ceil(2 * members.size()));
  for (const Member& member : members) {
    std::size_t at = std::hash<std::string_view>()(member.name) & (table.size() - 1);
    for (; table[at] != nullptr; at = (at + 1) & (table.size() - 1)) {
      if (is_same_text(table[at]->name, member.name)) return true;
    }
    table[at] = &member;
  }
  return false;
}

class ValueBuilder {
 public:
  explicit ValueBuilder(records::Arena& arena) : arena_(arena) {}

  Value build_object(const json::Token& token, const FieldNames* selected) {
    const std::span<Member> members = arena_.make<Member>(count_items(token));
    std::size_t count = 0;
    token.each([&](const json::Token& item) {
      if (selected == nullptr || selected->contains(item.name())) members[count++] = {item.name(), build(item)};
    });
    return Value::object(merge_repeated_names(members.first(count)));
  }

 private:
  [[gnu::always_inline]] Value build(const json::Token& token) {
    if (token.kind == json::Kind::string) return Value::string(token.text());
    if (token.kind == json::Kind::number) return Value::number(token.text());
    if (token.kind == json::Kind::boolean) return Value::boolean(token.text().front() == 't');
    if (token.kind == json::Kind::null) return {};
    return token.kind == json::Kind::array ? build_array(token) : build_object(token, nullptr);
  }

  static std::size_t count_items(const json::Token& container) {
    std::size_t count = 0;
    container.each([&](const json::Token& /*item*/) { ++count; });
    return count;
  }

  Value build_array(const json::Token& token) {
    const std::span<Value> elements = arena_.make<Value>(count_items(token));
    std::size_t count = 0;
    token.each([&](const json::Token& item) { elements[count++] = build(item); });
    return Value::array(elements);
  }

  records::Arena& arena_;
};

}  // namespace

Value view_tokens(const json::Token& object, const FieldNames* selected, records::Arena& arena) {
  return ValueBuilder(arena).build_object(object, selected);
}

std::span<Member> merge_repeated_names(std::span<Member> members) {
  if (!has_repeated_name(members)) return members;
  std::unordered_map<std::string_view, std::size_t> places;
  for (const Member& member : members) members[places.try_emplace(member.name, places.size()).first->second] = member;
  return members.first(places.size());
}

}  // namespace sluice::json_module
