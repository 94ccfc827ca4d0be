#include <algorithm>
#include <span>

#include <fmt/format.h>

#include <sluice/flows/base/text.hpp>
#include <sluice/tools/command/text_table.hpp>
#include <sluice/tools/flowtest/comparison.hpp>

namespace sluice::flowtest {
namespace {

constexpr std::size_t most_shown = 10;
constexpr std::size_t unpaired = -1;

/// One spelling for all of a number's: `1.50`, `15e-1` and `0.15E1` give `15e-1`. Exact at any length.
std::string canonical_number(std::string_view text) {
  const std::size_t mark = text.find_first_of("eE");
  const auto written = mark == std::string_view::npos ? 0 : parse_integer(text.substr(mark + 1));
  if (!written || *written > 1'000'000'000 || *written < -1'000'000'000) return std::string(text);

  std::string digits(text.substr(0, mark));
  std::int64_t exponent = *written;
  if (const std::size_t point = digits.find('.'); point != std::string::npos) {
    digits.erase(point, 1);
    exponent -= static_cast<std::int64_t>(digits.size() - point);
  }
  digits.erase(0, digits.find_first_not_of("-0"));
  for (; digits.ends_with('0'); ++exponent) digits.pop_back();
  return digits.empty() ? "0" : fmt::format("{}{}e{}", text.starts_with('-') ? "-" : "", digits, exponent);
}

/// Where two values first differ, as `at .a[2]: expected 1, got 2`.
std::optional<std::string> json_difference(const Json& expected, const Json& actual, const std::string& path) {
  const auto differs = [](const std::string& place, const Json* wanted, const Json* found) {
    const auto shown = [](const Json* value) { return value ? printable(to_text(*value).substr(0, 200)) : "nothing"; };
    return fmt::format("at {}: expected {}, got {}", place.empty() ? "." : printable(place), shown(wanted),
                       shown(found));
  };
  const bool same_text = expected.kind == Json::Kind::number && actual.kind == Json::Kind::number
                             ? canonical_number(expected.text) == canonical_number(actual.text)
                             : expected.text == actual.text;
  if (expected.kind != actual.kind || !same_text) return differs(path, &expected, &actual);

  // Elements have no keys, so they keep their order.
  const auto sorted = [](const Json& value) {
    std::vector<const Json*> items;
    items.reserve(value.items.size());
    for (const Json& item : value.items) items.push_back(&item);
    std::ranges::sort(items, {}, [](const Json* item) { return std::pair(std::string_view(item->key), item); });
    return items;
  };
  const auto left = sorted(expected);
  const auto right = sorted(actual);
  for (std::size_t index = 0; index < std::max(left.size(), right.size()); ++index) {
    const Json* wanted = index < left.size() ? left[index] : nullptr;
    const Json* found = index < right.size() ? right[index] : nullptr;
    if (wanted && found && wanted->key != found->key) (wanted->key < found->key ? found : wanted) = nullptr;
    const std::string place = expected.kind == Json::Kind::object ? path + "." + (wanted ? wanted : found)->key
                                                                  : fmt::format("{}[{}]", path, index);
    if (!wanted || !found) return differs(place, wanted, found);
    if (auto difference = json_difference(*wanted, *found, place)) return difference;
  }
  return std::nullopt;
}

/// Shows both from shortly before where they part.
std::string text_difference(std::string_view expected, std::string_view actual) {
  const std::size_t same = std::ranges::mismatch(expected, actual).in1 - expected.begin();
  const std::size_t from = same < 100 ? 0 : same - 20;
  return fmt::format("{}expected {}, got {}", from == 0 ? "" : fmt::format("from byte {}, ", from),
                     quote(expected.substr(from)), quote(actual.substr(from)));
}

/// A flowfile, with as much of its content in memory as any expectation needs.
struct Actual {
  const FlowFile& flowfile;
  std::string content;
  std::optional<Json> json;
};

std::vector<Actual> load(const Observed& traffic, const std::vector<Expectation>& expected) {
  const bool as_json = std::ranges::any_of(expected, [](const auto& it) { return it.content_json.has_value(); });
  std::uint64_t needed = as_json ? mebibytes(64).bytes : 0;
  for (const Expectation& one : expected) needed = std::max(needed, one.content ? one.content->size() : 0);

  std::vector<Actual> loaded;
  for (const FlowFile& flowfile : traffic.flowfiles) {
    Actual& actual = loaded.emplace_back(Actual{flowfile, flowfile.content().part(0, needed + 256).text()});
    try {
      if (as_json) actual.json = parse_json(actual.content, JsonSyntax::standard);
    } catch (const JsonError&) {
      actual.json.reset();
    }
  }
  return loaded;
}

bool has_attribute(const Actual& actual, const std::string& name, const std::optional<std::string>& wanted) {
  const AttributeValue value = actual.flowfile.get(name);
  return value ? value.text() == wanted : !wanted;
}

bool matches(const Expectation& expected, const Actual& actual) {
  return (!expected.content || *expected.content == actual.content) &&
         std::ranges::all_of(expected.attributes,
                             [&](auto& it) { return has_attribute(actual, it.first, it.second); }) &&
         (!expected.content_json || (actual.json && !json_difference(*expected.content_json, *actual.json, "")));
}

std::vector<std::string> differences(const Expectation& expected, const Actual& actual) {
  std::vector<std::string> lines;
  if (expected.content && *expected.content != actual.content) {
    lines.push_back("content: " + text_difference(*expected.content, actual.content));
  }
  if (expected.content_json && !actual.json) {
    lines.push_back("content: expected JSON, got " + quote(actual.content));
  } else if (expected.content_json) {
    if (auto line = json_difference(*expected.content_json, *actual.json, "")) lines.push_back("content " + *line);
  }
  for (const auto& [name, wanted] : expected.attributes) {
    if (has_attribute(actual, name, wanted)) continue;
    const AttributeValue value = actual.flowfile.get(name);
    lines.push_back(fmt::format("attribute {}: {}", quote(name),
                                !value    ? fmt::format("expected {}, but it is absent", quote(*wanted))
                                : !wanted ? "expected it to be absent, got " + quote(value.text())
                                          : text_difference(*wanted, value.text())));
  }
  return lines;
}

/// Pairs as many expectations as can be with flowfiles that meet them. The first fit will not do: a loose expectation
/// may take the only flowfile that suits a strict one.
class Pairing {
 public:
  Pairing(std::span<const Expectation> expected, std::span<const Actual> actual)
      : expected_(expected), actual_(actual), owners_(actual.size(), unpaired) {}

  /// For each expectation, the index of its flowfile. Those that fit nothing get the leftovers, to be compared with.
  std::vector<std::size_t> partners() {
    std::vector<std::size_t> mismatches;
    for (std::size_t index = 0; index < expected_.size(); ++index) {
      visited_.assign(actual_.size(), false);
      if (!place(index)) mismatches.push_back(index);
    }
    std::vector<std::size_t> partners(expected_.size(), unpaired);
    auto mismatch = mismatches.begin();
    for (std::size_t index = 0; index < actual_.size(); ++index) {
      if (owners_[index] == unpaired && mismatch != mismatches.end()) owners_[index] = *mismatch++;
      if (owners_[index] != unpaired) partners[owners_[index]] = index;
    }
    return partners;
  }

 private:
  bool place(std::size_t expectation) {
    for (const bool displace : {false, true}) {
      for (std::size_t index = 0; index < actual_.size(); ++index) {
        if ((owners_[index] != unpaired) != displace || visited_[index]) continue;
        if (!matches(expected_[expectation], actual_[index])) continue;
        visited_[index] = true;
        if (displace && !place(owners_[index])) continue;
        owners_[index] = expectation;
        return true;
      }
    }
    return false;
  }

  std::span<const Expectation> expected_;
  std::span<const Actual> actual_;
  std::vector<std::size_t> owners_;
  std::vector<bool> visited_;
};

}  // namespace

std::vector<std::string> compare(const std::string& route, const std::vector<Expectation>& expected,
                                 const Observed& traffic, bool unordered) {
  const std::vector<Actual> actual = load(traffic, expected);
  std::vector<std::string> lines;
  if (traffic.count != expected.size()) {
    std::string line = fmt::format("{}: expected {}, got {}", printable(route),
                                   command::counted(expected.size(), "flowfile"), command::grouped(traffic.count));
    for (std::size_t index = 0; index < std::min(actual.size(), most_shown); ++index) {
      line += (index == 0 ? ": " : ", ") + quote(actual[index].content);
    }
    if (traffic.count > most_shown) line += ", ...";
    if (!traffic.reason.empty()) line += fmt::format(" (the reason: {})", printable(traffic.reason));
    return {line};
  }

  const auto partners = unordered ? Pairing(expected, actual).partners() : std::vector<std::size_t>();
  for (std::size_t index = 0; index < expected.size() && lines.size() < most_shown; ++index) {
    for (const std::string& line : differences(expected[index], actual[unordered ? partners[index] : index])) {
      lines.push_back(fmt::format("{} #{}: {}", printable(route), index + 1, line));
    }
  }
  return lines;
}

}  // namespace sluice::flowtest
