#include <algorithm>
#include <array>
#include <charconv>
#include <map>

#include <sluice/tools/api/totals.hpp>

namespace sluice::api {
namespace {

constexpr std::array summed{"remaining", "dead_letters", "commits", "exchange", "processors", "queues"};

/// From best to worst.
constexpr std::array<std::string_view, 3> states{"running", "stopped", "outage"};

template <class Number>
Number number_in(const Json& json) {
  Number number{};
  std::from_chars(json.text.data(), json.text.data() + json.text.size(), number);
  return number;
}

void add(Json& total, const Json& part);

void add_members(Json& total, const Json& part) {
  for (const Json& member : part.items) {
    const auto found = std::ranges::find(total.items, member.key, &Json::key);
    if (found != total.items.end()) {
      add(*found, member);
    } else {
      total.items.push_back(member);
    }
  }
}

void add_by_name(Json& total, const Json& part) {
  std::map<std::string, std::size_t> indexes;
  for (std::size_t index = 0; index < total.items.size(); ++index) {
    if (const Json* name = total.items[index].find("name")) indexes[name->text] = index;
  }
  for (const Json& element : part.items) {
    const Json* name = element.find("name");
    if (name == nullptr) continue;
    if (const auto found = indexes.find(name->text); found != indexes.end()) {
      add(total.items[found->second], element);
    } else {
      total.items.push_back(element);
    }
  }
}

std::string combined(const Json& one, const Json& other) {
  if (one.kind == Json::Kind::boolean) return one.text == "true" ? one.text : other.text;
  if (one.key.ends_with("_seconds")) return fmt::format("{:.6f}", number_in<double>(one) + number_in<double>(other));
  if (one.kind == Json::Kind::number)
    return std::to_string(number_in<std::uint64_t>(one) + number_in<std::uint64_t>(other));
  if (one.key == "at_work_since") return std::min(one.text, other.text);
  const bool is_hidden =
      one.key == "state" && std::ranges::find(states, one.text) < std::ranges::find(states, other.text);
  return is_hidden ? other.text : one.text;
}

void add(Json& total, const Json& part) {
  if (total.kind == Json::Kind::null) {
    total = part;
  } else if (part.kind == Json::Kind::object) {
    add_members(total, part);
  } else if (part.kind == Json::Kind::array) {
    add_by_name(total, part);
  } else if (part.kind == total.kind) {
    total.text = combined(total, part);
  }
}

}  // namespace

Json first_totals(const Json& statistics) {
  Json totals = Json::object();
  for (const char* key : summed) totals.add(key, *statistics.find(key));
  return totals;
}

void add_to_totals(Json& totals, const Json& statistics) {
  for (Json& total : totals.items) {
    if (const Json* part = statistics.find(total.key)) add(total, *part);
  }
}

}  // namespace sluice::api
