// valijson evaluates the schema. Its own parser knows only the drafts up to 7, and passes over what it does not know,
// so SchemaCompiler builds its constraints from the keywords.

#include <algorithm>
#include <array>
#include <deque>
#include <map>
#include <set>
#include <vector>

#include <valijson/schema.hpp>
#include <valijson/validator.hpp>

#include <sluice/flows/modules/json_schema/json_schema.hpp>
#include <sluice/flows/modules/json_schema/schema_references.hpp>
#include <sluice/flows/modules/json_schema/value_adapter.hpp>
#include <sluice/flows/sdk/regex.hpp>
#include <sluice/flows/sdk/text.hpp>
#include <sluice/flows/sdk/threads.hpp>

namespace sluice::json_schema_module {
namespace {

namespace constraints = valijson::constraints;
using json::Value;
using valijson::Subschema;

constexpr std::size_t max_collected_faults = 1000;
constexpr std::size_t max_listed_faults = 10;

/// Of schemas that apply to the same value, through `$ref`, `allOf` and the like. With the depth of a document, this
/// bounds the stack that validation takes.
constexpr std::size_t max_chain = 32;
constexpr std::size_t max_document_depth = 200;

/// The keywords that came after draft 4.
const std::map<std::string_view, Draft> first_drafts = {{"const", Draft::v6},
                                                        {"contains", Draft::v6},
                                                        {"propertyNames", Draft::v6},
                                                        {"if", Draft::v7},
                                                        {"dependentRequired", Draft::v2019},
                                                        {"dependentSchemas", Draft::v2019},
                                                        {"minContains", Draft::v2019},
                                                        {"maxContains", Draft::v2019},
                                                        {"prefixItems", Draft::v2020}};

const std::set<std::string_view> unsupported_keywords = {"$dynamicRef", "$recursiveRef", "unevaluatedItems",
                                                         "unevaluatedProperties"};

/// Ends the collecting of faults.
struct EnoughFaults : std::exception {};

bool matches(const Subschema& schema, const Value& value, valijson::ValidationResults* results = nullptr) {
  return valijson::Validator().validate(schema, ValueAdapter(value), results);
}

/// Lets valijson call a ValueRule.
class RuleConstraint final : public constraints::PolyConstraint {
 public:
  explicit RuleConstraint(ValueRule rule) : rule_(std::move(rule)) {}

  bool validate(const valijson::adapters::Adapter& target, const std::vector<std::string>& path,
                valijson::ValidationResults* results) const override {
    if (results != nullptr && results->numErrors() >= max_collected_faults) throw EnoughFaults();
    if (rule_.accepts(dynamic_cast<const ValueAdapter&>(target).value())) return true;
    if (results != nullptr) results->pushError(path, rule_.complaint);
    return false;
  }

 private:
  Constraint* cloneInto(void* place) const override { return new (place) RuleConstraint(*this); }
  std::size_t sizeOf() const override { return sizeof(*this); }

  ValueRule rule_;
};

const json::Array& elements_of(const Value& value) {
  if (value.array() == nullptr) throw Error("it must be an array");
  return *value.array();
}

const json::Object& members_of(const Value& value) {
  if (value.object() == nullptr) throw Error("it must be an object");
  return *value.object();
}

/// valijson would cut a name at a zero byte.
std::string member_name(std::string_view name) {
  if (name.find('\0') != std::string_view::npos) throw Error("a name with \\u0000 in it is not supported");
  return std::string(name);
}

std::vector<std::string> names_in(const Value& list) {
  std::vector<std::string> names;
  for (const Value& name : elements_of(list)) {
    if (!name.is_string()) throw Error("it must list strings");
    names.push_back(member_name(name.text()));
  }
  return names;
}

class SchemaCompiler {
 public:
  SchemaCompiler(const Value& document, Draft draft, valijson::Schema& output)
      : draft_(draft), references_(document, draft), output_(output), root_(subschema(document)) {
    for (; !pending_.empty(); pending_.pop_front()) {
      source_ = pending_.front();
      target_ = compiled_.at(source_);
      compile_current();
    }
    for (const auto& entry : compiled_) check_chain(entry.first, 0);
  }

  const Subschema* root() const { return root_; }

 private:
  /// It is filled in later, so a schema can refer to itself.
  const Subschema* subschema(const Value& schema) {
    if (schema.object() == nullptr && schema.kind() != json::Kind::boolean) {
      throw Error("a schema must be an object or a boolean, not {}", json::describe(schema.kind()));
    }
    const auto [entry, is_new] = compiled_.try_emplace(&schema);
    if (is_new) {
      entry->second = output_.createSubschema();
      pending_.push_back(&schema);
    }
    return entry->second;
  }

  /// For a keyword that may be absent, which then allows anything.
  const Subschema* subschema_or_any(std::string_view keyword) {
    const Value* const schema = source_->find(keyword);
    return schema != nullptr ? subschema(*schema) : output_.emptySubschema();
  }

  /// For a schema that applies to the same value as the current one.
  const Subschema* chained(const Value& schema) {
    chains_[source_].push_back(&schema);
    return subschema(schema);
  }

  void check_chain(const Value* schema, std::size_t length) {
    if (length > max_chain) {
      throw Error("$ref goes in a circle, or more than {} schemas in a row apply to the same value", max_chain);
    }
    if (!checked_.emplace(schema, length).second) return;
    for (const Value* const next : chains_[schema]) check_chain(next, length + 1);
  }

  void add(const constraints::Constraint& constraint) { output_.addConstraintToSubschema(constraint, target_); }
  void add(ValueRule rule) { add(RuleConstraint(std::move(rule))); }

  void compile_current() {
    const bool is_allowed = source_->object() != nullptr || source_->is_true();
    // Every schema gets this rule, so that long work sees a stop and the limit on faults.
    add({[is_allowed](const Value&) {
           check_interruption();
           return is_allowed;
         },
         "is not allowed"});
    if (source_->object() == nullptr) return;
    const bool is_only_reference = draft_ <= Draft::v7 && source_->find("$ref") != nullptr;
    for (const json::Member& keyword : *source_->object()) {
      try {
        if (!is_only_reference || keyword.name == "$ref") add_keyword(keyword);
      } catch (const Error& error) {
        throw Error("{}: {}", keyword.name, error.what());
      }
    }
  }

  void add_keyword(const json::Member& keyword) {
    const auto& [name, value] = keyword;
    if (unsupported_keywords.contains(name) ||
        (draft_ == Draft::v7 && (name == "contentEncoding" || name == "contentMediaType"))) {
      throw Error("this keyword is not supported");
    }
    if (const auto first = first_drafts.find(name); first != first_drafts.end() && draft_ < first->second) {
      throw Error("it needs {} or later, and the schema is of {}", name_of(first->second), name_of(draft_));
    }
    if (name == "$schema" && draft_named(value.text()) != draft_) throw Error("a schema cannot mix drafts");
    if (std::optional<ValueRule> rule = value_rule(keyword, *source_, draft_)) return add(std::move(*rule));
    if (name == "type") return add_type(value);
    add_combination(name, value);
    add_object_keyword(name, value);
    add_array_keyword(name, value);
  }

  void add_type(const Value& value) {
    using Type = constraints::TypeConstraint;
    static const std::map<std::string_view, Type::JsonType> types = {
        {"array", Type::kArray},   {"boolean", Type::kBoolean}, {"integer", Type::kInteger}, {"null", Type::kNull},
        {"number", Type::kNumber}, {"object", Type::kObject},   {"string", Type::kString}};
    const std::vector<std::string> names = value.is_string() ? std::vector{std::string(value.text())} : names_in(value);
    Type constraint;
    for (const std::string& name : names) {
      if (!types.contains(name)) throw Error("{} is no type; {}", quote(name), suggest(name, keys_of(types)));
      constraint.addNamedType(types.at(name));
    }
    add(constraint);
    if (draft_ == Draft::v4 && std::ranges::count(names, "integer") > 0 && std::ranges::count(names, "number") == 0) {
      add({[](const Value& it) { return !is_integer(it) || it.text().find_first_of(".eE") == std::string_view::npos; },
           "must be written as an integer"});
    }
  }

  template <class Constraint>
  void add_list(const Value& schemas) {
    Constraint constraint;
    for (const Value& schema : elements_of(schemas)) constraint.addSubschema(chained(schema));
    add(constraint);
  }

  template <class Constraint>
  void add_count(void (Constraint::*set)(std::uint64_t), const Value& count) {
    Constraint constraint;
    (constraint.*set)(count_of(count));
    add(constraint);
  }

  void add_combination(std::string_view name, const Value& value) {
    if (name == "allOf") add_list<constraints::AllOfConstraint>(value);
    if (name == "anyOf") add_list<constraints::AnyOfConstraint>(value);
    if (name == "oneOf") add_list<constraints::OneOfConstraint>(value);
    if (name == "$ref") {
      if (!value.is_string()) throw Error("it must be a string");
      constraints::AllOfConstraint constraint;
      constraint.addSubschema(chained(references_.resolve(*source_, value.text())));
      add(constraint);
    } else if (name == "not") {
      constraints::NotConstraint constraint;
      constraint.setSubschema(chained(value));
      add(constraint);
    } else if (name == "if") {
      constraints::ConditionalConstraint constraint;
      constraint.setIfSubschema(chained(value));
      if (const Value* const then = source_->find("then")) constraint.setThenSubschema(chained(*then));
      if (const Value* const otherwise = source_->find("else")) constraint.setElseSubschema(chained(*otherwise));
      add(constraint);
    }
  }

  void add_object_keyword(std::string_view name, const Value& value) {
    if (name == "minProperties") add_count(&constraints::MinPropertiesConstraint::setMinProperties, value);
    if (name == "maxProperties") add_count(&constraints::MaxPropertiesConstraint::setMaxProperties, value);
    if (name == "patternProperties") add_pattern_properties(value);
    if (name == "dependencies" || name == "dependentRequired" || name == "dependentSchemas") add_dependencies(value);
    if (name == "properties" || (name == "additionalProperties" && source_->find("properties") == nullptr)) {
      add_properties();
    } else if (name == "required") {
      constraints::RequiredConstraint constraint;
      for (const std::string& member : names_in(value)) constraint.addRequiredProperty(member);
      add(constraint);
    } else if (name == "propertyNames") {
      const auto accepts = [schema = subschema(value)](const Value& it) {
        const auto fits = [&](const json::Member& member) { return matches(*schema, Value::string(member.name)); };
        return it.object() == nullptr || std::ranges::all_of(*it.object(), fits);
      };
      add({accepts, "has a name that propertyNames does not allow"});
    }
  }

  void add_properties() {
    constraints::PropertiesConstraint constraint;
    if (const Value* const properties = source_->find("properties")) {
      for (const auto& [name, schema] : members_of(*properties)) {
        constraint.addPropertySubschema(member_name(name), subschema(schema));
      }
    }
    const bool has_patterns = source_->find("patternProperties") != nullptr;
    constraint.setAdditionalPropertiesSubschema(has_patterns ? output_.emptySubschema()
                                                             : subschema_or_any("additionalProperties"));
    add(constraint);
  }

  /// valijson would match the names with std::regex.
  void add_pattern_properties(const Value& value) {
    std::vector<std::pair<Regex, const Subschema*>> patterns;
    for (const auto& [pattern, schema] : members_of(value)) patterns.emplace_back(Regex(pattern), subschema(schema));
    const auto fits = [patterns, named = source_->find("properties"),
                       other = subschema_or_any("additionalProperties")](const json::Member& member) {
      bool is_known = named != nullptr && named->find(member.name) != nullptr;
      for (const auto& [regex, schema] : patterns) {
        if (!regex.is_found_in(member.name)) continue;
        if (!matches(*schema, member.value)) return false;
        is_known = true;
      }
      return is_known || matches(*other, member.value);
    };
    add({[fits](const Value& it) { return it.object() == nullptr || std::ranges::all_of(*it.object(), fits); },
         "has a member that patternProperties or additionalProperties does not allow"});
  }

  void add_dependencies(const Value& value) {
    constraints::DependenciesConstraint constraint;
    for (const auto& [name, needed] : members_of(value)) {
      if (needed.array() != nullptr) {
        constraint.addPropertyDependencies(member_name(name), names_in(needed));
      } else {
        constraint.addSchemaDependency(member_name(name), chained(needed));
      }
    }
    add(constraint);
  }

  void add_array_keyword(std::string_view name, const Value& value) {
    if (name == "minItems") add_count(&constraints::MinItemsConstraint::setMinItems, value);
    if (name == "maxItems") add_count(&constraints::MaxItemsConstraint::setMaxItems, value);
    if (name == "contains") add_contains(value);
    if (name != "prefixItems" && (name != "items" || source_->find("prefixItems") != nullptr)) return;
    constraints::LinearItemsConstraint constraint;
    if (name == "items" && value.array() == nullptr) {
      constraint.setAdditionalItemsSubschema(subschema(value));
    } else {
      for (const Value& schema : elements_of(value)) constraint.addItemSubschema(subschema(schema));
      constraint.setAdditionalItemsSubschema(subschema_or_any(name == "items" ? "additionalItems" : "items"));
    }
    add(constraint);
  }

  /// valijson does not count the items that match.
  void add_contains(const Value& value) {
    const Value* const minimum = source_->find("minContains");
    const Value* const maximum = source_->find("maxContains");
    const auto accepts = [schema = subschema(value), least = minimum != nullptr ? count_of(*minimum) : 1,
                          most = maximum != nullptr ? count_of(*maximum) : UINT64_MAX](const Value& it) {
      if (it.array() == nullptr) return true;
      const auto count = std::ranges::count_if(*it.array(), [&](const Value& item) { return matches(*schema, item); });
      return std::cmp_greater_equal(count, least) && std::cmp_less_equal(count, most);
    };
    add({accepts, "has too few or too many items that match contains"});
  }

  Draft draft_;
  SchemaReferences references_;
  valijson::Schema& output_;
  std::map<const Value*, const Subschema*> compiled_;
  std::deque<const Value*> pending_;
  std::map<const Value*, std::vector<const Value*>> chains_;
  std::set<std::pair<const Value*, std::size_t>> checked_;
  const Value* source_ = nullptr;  ///< the schema that is being compiled
  const Subschema* target_ = nullptr;
  const Subschema* root_;
};

/// valijson gives a path as `<root>`, `[orders]`, `[3]`.
std::string path_text(const std::vector<std::string>& steps) {
  constexpr std::size_t max_step_bytes = 100;
  std::string path = "$";
  for (std::size_t index = 1; index < steps.size(); ++index) {
    const std::string name = steps[index].substr(1, std::min(steps[index].size() - 2, max_step_bytes));
    path += name.find_first_not_of("0123456789") == std::string::npos ? "[" + name + "]" : "." + name;
  }
  return printable(path);
}

std::string describe(const valijson::ValidationResults& results) {
  std::string text;
  std::size_t listed = 0;
  for (const auto& fault : results) {
    // After a fault, valijson adds one of these for each schema around it.
    const bool repeats = fault.description.starts_with("Failed to validate") &&
                         fault.description.find("exactly one") == std::string::npos;
    if (repeats && listed > 0) continue;
    if (++listed > max_listed_faults) return "[" + text + ", and more]";
    std::string_view description = fault.description;
    if (description.ends_with('.')) description.remove_suffix(1);
    text += fmt::format("{}{}: {}", text.empty() ? "" : ", ", path_text(fault.context), printable(description));
  }
  return "[" + (text.empty() ? "$: does not match the schema" : text) + "]";
}

}  // namespace

struct JsonSchema::Compiled {
  Value document;  ///< rules point into it
  valijson::Schema schemas;
  const Subschema* root = nullptr;
};

JsonSchema::JsonSchema(std::string_view text, Draft draft) {
  auto compiled = std::make_shared<Compiled>();
  compiled->document = json::parse(json::is_wide(text) ? decode_text(text, "UTF-16") : text, {.allows_comments = true});
  if (const Value* const named = compiled->document.find("$schema")) draft = draft_named(named->text());
  compiled->root = SchemaCompiler(compiled->document, draft, compiled->schemas).root();
  compiled_ = std::move(compiled);
}

std::string JsonSchema::find_faults(const Value& value) const {
  if (value.depth() > max_document_depth) throw Error("the JSON nests more than {} levels deep", max_document_depth);
  if (matches(*compiled_->root, value)) return "";
  valijson::ValidationResults results;
  try {
    matches(*compiled_->root, value, &results);
  } catch (const EnoughFaults&) {
    return describe(results);
  }
  return describe(results);
}

}  // namespace sluice::json_schema_module
