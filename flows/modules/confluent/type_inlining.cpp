#include <map>
#include <set>
#include <string>

#include <sluice/flows/modules/confluent/type_inlining.hpp>

namespace sluice::confluent_module {
namespace {

constexpr std::size_t max_nesting = 300;

std::string full_name(std::string_view name, std::string_view space) {
  return space.empty() || name.find('.') != std::string_view::npos ? std::string(name)
                                                                   : fmt::format("{}.{}", space, name);
}

std::string space_of(const std::string& name) {
  const std::size_t dot = name.rfind('.');
  return dot == std::string::npos ? "" : name.substr(0, dot);
}

/// The full name of the record, enum or fixed that `type` defines within `space`. Empty for any other type.
std::string defined_name(const json::Value& type, const std::string& space) {
  const json::Value* const kind = type.find("type");
  const json::Value* const name = type.find("name");
  if (kind == nullptr || name == nullptr) return {};
  if (kind->text() != "record" && kind->text() != "error" && kind->text() != "enum" && kind->text() != "fixed")
    return {};
  const json::Value* const own_space = type.find("namespace");
  return full_name(name->text(), own_space != nullptr && own_space->is_string() ? own_space->text() : space);
}

/// Calls `visit` with each type directly within a union, an array, a map or a record. `Json` may be const.
template <class Json, class Visit>
void each_inner_type(Json& type, Visit visit) {
  if (type.array() != nullptr) return type.each(visit);
  const auto visit_member = [&](Json& object, std::string_view name) {
    if (auto* const member = object.object() != nullptr ? object.object()->find(name) : nullptr) visit(*member);
  };
  for (const char* name : {"items", "values"}) visit_member(type, name);
  if (type.find("name") == nullptr) visit_member(type, "type");
  if (auto* const fields = type.object() != nullptr ? type.object()->find("fields") : nullptr) {
    fields->each([&](Json& field) { visit_member(field, "type"); });
  }
}

class TypeInliner {
 public:
  /// Notes where each named type is defined. The type must outlive this.
  void offer(const json::Value& type, const std::string& space) {
    const std::string name = defined_name(type, space);
    if (!name.empty()) offered_.emplace(name, &type);
    each_inner_type(type, [&](const json::Value& inner) { offer(inner, name.empty() ? space : space_of(name)); });
  }

  void complete(json::Value& type, const std::string& space, std::size_t depth) {
    if (depth > max_nesting) throw Error("its types nest more than {} levels deep", max_nesting);
    if (type.is_string()) replace_name(type, space);
    const std::string name = defined_name(type, space);
    // A type that was inlined by itself comes again within the record that defines it.
    if (!name.empty() && !defined_.insert(name).second) {
      type = json::Value::string(name);
      return;
    }
    each_inner_type(type,
                    [&](json::Value& inner) { complete(inner, name.empty() ? space : space_of(name), depth + 1); });
  }

 private:
  void replace_name(json::Value& type, const std::string& space) {
    for (const std::string& name : {full_name(type.text(), space), std::string(type.text())}) {
      if (defined_.contains(name)) return;
      const auto found = offered_.find(name);
      if (found == offered_.end()) continue;
      type = *found->second;
      // Otherwise it would take the namespace of its new place.
      (*type.object())["namespace"] = json::Value::string(space_of(name));
      return;
    }
  }

  std::map<std::string, const json::Value*> offered_;
  std::set<std::string> defined_;
};

}  // namespace

json::Value with_types_inlined(json::Value schema, std::span<const json::Value> others) {
  TypeInliner inliner;
  for (const json::Value& other : others) inliner.offer(other, "");
  inliner.complete(schema, "", 0);
  return schema;
}

}  // namespace sluice::confluent_module
