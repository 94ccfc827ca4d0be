// Functions on a text whose items have a delimiter between them.

#include <array>
#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <unordered_set>

#include <sluice/flows/base/pooled.hpp>
#include <sluice/flows/expression/evaluation.hpp>

namespace sluice::expression {
namespace {

using enum Type;

/// The most different items that unique() holds in memory.
constexpr std::size_t max_unique_items = 1'000'000;

template <class Visitor>
void for_each_item(std::string_view list, std::string_view delimiter, const Visitor& visit) {
  for (std::size_t end = list.find(delimiter); end != std::string_view::npos; end = list.find(delimiter)) {
    visit(list.substr(0, end));
    list.remove_prefix(end + delimiter.size());
  }
  visit(list);
}

template <class Keeps>
Value filtered(Value subject, const Arguments& arguments, const Keeps& keeps) {
  const std::string_view delimiter = arguments[0].text();
  if (delimiter.empty()) return subject;
  const Pooled<std::string> buffer;
  std::string& result = *buffer;
  std::string_view before;
  for_each_item(subject.text(), delimiter, [&](std::string_view item) {
    if (!keeps(item)) return;
    result.append(before).append(item);
    before = delimiter;
  });
  return arguments.scratch().join(result);
}

Value unique(Value subject, const Arguments& arguments) {
  std::unordered_set<std::string_view> seen;
  return filtered(subject, arguments, [&](std::string_view item) {
    const bool is_new = seen.insert(item).second;
    if (seen.size() > max_unique_items) arguments.fail("got more than a million different items");
    return is_new;
  });
}

Value compact_list(Value subject, const Arguments& arguments) {
  return filtered(subject, arguments, [](std::string_view item) { return !item.empty(); });
}

Value trim_list(Value subject, const Arguments& arguments) {
  const std::string_view delimiter = arguments[0].text();
  if (delimiter.empty()) return subject;
  std::string_view kept;
  for_each_item(subject.text(), delimiter, [&](std::string_view item) {
    if (!item.empty()) kept = {kept.empty() ? item.begin() : kept.begin(), item.end()};
  });
  return arguments.scratch().join(kept);
}

constexpr auto functions = std::to_array<Function>({
    {"unique", text, {text}, text, unique, gives_empty},
    {"compactDelimitedList", text, {text}, text, compact_list, gives_empty},
    {"trimDelimitedList", text, {text}, text, trim_list, gives_empty},
});

}  // namespace

std::span<const Function> list_functions() { return functions; }

}  // namespace sluice::expression
