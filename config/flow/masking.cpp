#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <span>

#include <sluice/config/flow/components.hpp>
#include <sluice/config/flow/masking.hpp>
#include <sluice/config/json/json_patch.hpp>
#include <sluice/flows/base/text.hpp>
#include <sluice/flows/model/redactor.hpp>

namespace sluice::config {
namespace {

std::span<const Json> items_of(const Json& json, std::string_view key) {
  const Json* member = json.find(key);
  return member != nullptr ? std::span(member->items) : std::span<const Json>();
}

bool is_reference(std::string_view text) {
  return text.starts_with("#{") && text.find_first_of("{}", 2) == text.size() - 1;
}

/// The parts of a value that look like credentials: the login in a URL and the keys in its query, and in a request's
/// body also the fields with secret names.
TextParts credentials_in(std::string_view text, const Redactor* for_body) {
  TextParts found =
      find_credentials(text, [&](std::string_view name) { return for_body != nullptr && for_body->is_secret(name); });
  for (std::size_t start = 0; (start = text.find("://", start)) != std::string_view::npos;) {
    start += 3;
    const char* const ends = text.substr(0, start).ends_with("sqlserver://") ? ";/\n" : "/\n";
    const std::size_t at = text.substr(start, text.find_first_of(ends, start) - start).rfind('@');
    if (at != std::string_view::npos) found.push_back(text.substr(start, at));
  }
  return found;
}

std::vector<std::string> secret_attributes_in(const Json& document) {
  const Json* settings = document.find("settings");
  const Json* names = settings != nullptr ? settings->find("secret_attributes") : nullptr;
  if (names == nullptr) return {};
  std::vector<std::string> all{names->text};
  for (const Json& name : names->items) all.push_back(name.text);
  return all;
}

/// The values of a document that hold secrets. Parameters go by their names alone, whichever group declares them.
class Secrets {
 public:
  Secrets(const Json& document, const Catalog& catalog) : catalog_(catalog), redactor_(secret_attributes_in(document)) {
    search(document);
    note_uses(document);
    // An unused parameter is masked too: it may have been a password until the last edit.
    for (const auto& [name, declared] : parameters_) {
      if (!used_.contains(name) || is_credential_name(name)) names_.insert(name);
    }
    while (!names_.empty()) {
      const std::string name = std::move(names_.extract(names_.begin()).value());
      for (const Json* value : std::exchange(parameters_[name], {})) add(*value);
    }
  }

  /// The text of a value that is not secret as a whole.
  std::string shown_text(const Json& value, bool is_body) const {
    TextParts parts = credentials_in(value.text, is_body ? &redactor_ : nullptr);
    std::erase_if(parts, [](std::string_view part) { return is_reference(part) || part.starts_with('$'); });
    return with_masks(value.text, std::move(parts));
  }

  std::set<const Json*> values;
  std::set<const Json*> bodies;  ///< see PropertySpec::may_hold_secret

 private:
  void add(const Json& value) {
    for (std::string& name : parameters_in(value.text)) names_.insert(std::move(name));
    if (!is_reference(value.text)) values.insert(&value);
  }

  void note_uses(const Json& json) {
    for (std::string& name : parameters_in(json.text)) used_.insert(std::move(name));
    for (const std::string_view part : credentials_in(json.text, bodies.contains(&json) ? &redactor_ : nullptr)) {
      for (std::string& name : parameters_in(part)) names_.insert(std::move(name));
    }
    for (const Json& item : json.items) note_uses(item);
  }

  void search(const Json& group) {
    for (const Json& parameter : items_of(group, "parameters")) {
      const Json* value = parameter.kind == Json::Kind::object ? parameter.find("value") : &parameter;
      if (value != nullptr) parameters_[parameter.key].push_back(value);
      const Json* said = parameter.find("secret");
      const bool is_outside = parameter.find("env") != nullptr || parameter.find("file") != nullptr;
      if (said != nullptr ? !equals_ignoring_case(said->text, "false") : is_outside) names_.insert(parameter.key);
    }
    for (const char* key : {"processors", "services"}) {
      for (const Json& component : items_of(group, key)) {
        const Json* type = component.find("type");
        const auto spec = type != nullptr ? catalog_.find(type->text) : nullptr;
        for (const Json& property : items_of(component, "properties")) {
          // Any property of an unknown type may be one, as when its plugin is not loaded.
          if (!spec || takes_secrets(*spec, property.key, redactor_)) add(property);
          if (spec && may_hold_secret(*spec, property.key)) bodies.insert(&property);
        }
      }
    }
    for (const Json& inner : items_of(group, "groups")) search(inner);
    if (const Json* body = group.find("body")) search(*body);
  }

  const Catalog& catalog_;
  const Redactor redactor_;
  std::set<std::string> names_;  ///< of secret parameters that are still to be followed
  std::set<std::string> used_;
  std::map<std::string, std::vector<const Json*>> parameters_;
};

Json copy_of(const Json& json, const Json* earlier, const Secrets& secrets) {
  const bool is_secret = secrets.values.contains(&json) ||
                         (earlier != nullptr && secrets.values.contains(earlier) && earlier->text == json.text);
  const bool is_body = secrets.bodies.contains(&json) || secrets.bodies.contains(earlier);
  Json copy = is_secret ? Json(secret_mask) : Json(json.kind, secrets.shown_text(json, is_body));
  copy.key = json.key;
  if (is_secret) return copy;
  std::map<std::string_view, const Json*> members;
  if (earlier != nullptr && earlier->kind == Json::Kind::object) {
    for (const Json& member : earlier->items) members.emplace(member.key, &member);
  }
  for (const Json& item : json.items) copy.items.push_back(copy_of(item, members[item.key], secrets));
  return copy;
}

/// A value, and the same with its masks.
struct Shown {
  const Json& real;
  const Json& masked;

  Shown operator[](std::size_t index) const { return {real.items[index], masked.items[index]}; }
  bool is(Json::Kind kind) const { return real.kind == kind && masked.kind == kind; }
};

void add_line(char sign, const std::string& path, const Shown& value, std::string& lines) {
  lines += fmt::format("{} {}: {}\n", sign, printable(path), to_text(value.masked));
}

/// Members of objects are matched by their keys, and the objects in a list by their whole content.
void compare(const Shown& before, const Shown& after, const std::string& path, std::string& lines) {
  const bool are_objects = before.is(Json::Kind::object) && after.is(Json::Kind::object);
  const auto has_objects = [](const Shown& list) {
    return list.is(Json::Kind::array) && (list.real.items.empty() || list[0].is(Json::Kind::object));
  };
  if (!are_objects && !(has_objects(before) && has_objects(after))) {
    if (to_text(before.real) == to_text(after.real)) return;
    add_line('-', path, before, lines);
    return add_line('+', path, after, lines);
  }
  const auto identity = [&](const Json& item) { return are_objects ? item.key : to_text(item); };
  const auto path_of = [&](const Shown& whole, std::size_t index) {
    return path + '/' + (are_objects ? config_json::pointer_token(whole.real.items[index].key) : std::to_string(index));
  };
  std::multimap<std::string, std::size_t> unmatched;
  for (const Json& item : after.real.items) unmatched.emplace(identity(item), unmatched.size());
  for (std::size_t index = 0; index < before.real.items.size(); ++index) {
    const auto same = unmatched.find(identity(before.real.items[index]));
    if (same == unmatched.end()) {
      add_line('-', path_of(before, index), before[index], lines);
    } else {
      compare(before[index], after[unmatched.extract(same).mapped()], path_of(before, index), lines);
    }
  }
  std::set<std::size_t> added;
  for (const auto& [key, index] : unmatched) added.insert(index);
  for (const std::size_t index : added) add_line('+', path_of(after, index), after[index], lines);
}

}  // namespace

Json mask_secrets(const Json& document, const Catalog& catalog, const Json* earlier) {
  Secrets secrets(document, catalog);
  if (earlier != nullptr) {
    Secrets before(*earlier, catalog);
    secrets.values.merge(before.values);
    secrets.bodies.merge(before.bodies);
  }
  return copy_of(document, earlier, secrets);
}

bool has_mask(std::string_view text) {
  constexpr auto mask_leads =
      std::to_array<std::string_view>({"=", "/", ":", "\"", "'", ">", "= ", ": ", "={", "Bearer ", "Basic "});
  for (std::size_t start = 0; (start = text.find(secret_mask, start)) != std::string_view::npos;
       start += secret_mask.size()) {
    const auto follows = [&](std::string_view lead) { return text.substr(0, start).ends_with(lead); };
    if (text == secret_mask || std::ranges::any_of(mask_leads, follows)) return true;
  }
  return false;
}

std::string masked_difference(const Json& before, const Json& after, const Catalog& catalog) {
  std::string lines;
  compare({before, mask_secrets(before, catalog, &after)}, {after, mask_secrets(after, catalog, &before)}, "", lines);
  return lines;
}

}  // namespace sluice::config
