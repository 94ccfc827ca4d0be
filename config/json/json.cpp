#include <algorithm>
#include <cmath>

#include <boost/json/serialize.hpp>
#include <fmt/format.h>

#include <sluice/config/json/json.hpp>
#include <sluice/flows/base/error.hpp>
#include <sluice/flows/base/text.hpp>

namespace sluice {
namespace {

std::string string_literal(std::string_view text) {
  const std::string valid = decode_text(text, "UTF-8");
  return boost::json::serialize(boost::json::string_view(valid));
}

/// What is left of `room` after the value is written on one line, not counting escapes. Negative if it does not fit.
std::ptrdiff_t room_after(const Json& value, std::ptrdiff_t room) {
  room -= std::ssize(value.text) + 4 + (value.key.empty() ? 0 : std::ssize(value.key) + 4);
  for (auto item = value.items.begin(); item != value.items.end() && room >= 0; ++item) room = room_after(*item, room);
  return room;
}

/// `margin` is what starts a line at this depth, or empty to stay on one line, as does all that fits in `width`.
void write(const Json& value, std::string_view margin, std::ptrdiff_t width, std::string& out) {
  const bool is_object = value.kind == Json::Kind::object;
  if (!is_object && value.kind != Json::Kind::array) {
    if (value.kind == Json::Kind::null) out += "null";
    out += value.kind == Json::Kind::string ? string_literal(value.text) : value.text;
    return;
  }
  if (room_after(value, width - std::ssize(margin)) >= 0) margin = "";
  const std::string inner = margin.empty() ? "" : std::string(margin) + "  ";
  out += is_object ? '{' : '[';
  for (const Json& item : value.items) {
    if (&item != value.items.data()) out += margin.empty() ? ", " : ",";
    out += inner;
    if (is_object) out += string_literal(item.key) + ": ";
    write(item, inner, width, out);
  }
  if (!value.items.empty()) out += margin;
  out += is_object ? '}' : ']';
}

}  // namespace

Json::Json(double number) : Json(Kind::number, fmt::to_string(number)) {
  if (!std::isfinite(number)) throw Error("JSON has no number {}", number);
}

Json Json::array(std::initializer_list<Json> elements) {
  Json array(Kind::array);
  array.items = elements;
  return array;
}

Json Json::object(std::initializer_list<std::pair<std::string_view, Json>> members) {
  Json object(Kind::object);
  for (const auto& [name, value] : members) object.add(name, value);
  return object;
}

void Json::add(std::string_view name, Json value) {
  value.key = name;
  items.push_back(std::move(value));
}

const Json* Json::find(std::string_view name) const {
  const auto found = std::ranges::find(items, name, &Json::key);
  return found == items.end() ? nullptr : &*found;
}

std::string to_text(const Json& value) {
  std::string out;
  write(value, "", 0, out);
  return out;
}

std::string to_indented_text(const Json& value) {
  std::string out;
  write(value, "\n", 0, out);
  return out;
}

std::string to_wrapped_text(const Json& value) {
  std::string out;
  write(value, "\n", 120, out);
  return out;
}

}  // namespace sluice
