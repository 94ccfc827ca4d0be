#include <algorithm>
#include <array>
#include <set>
#include <unordered_map>

#include <sluice/config/flow/components.hpp>
#include <sluice/config/flow/missing_types.hpp>
#include <sluice/config/flow/property_names.hpp>
#include <sluice/flows/base/text.hpp>
#include <sluice/flows/model/redactor.hpp>
#include <sluice/flows/sdk/remembered_file.hpp>

namespace sluice::config {
namespace {

constexpr std::size_t max_properties = 10'000;

std::shared_ptr<const Spec> read_type(ConfigReader& reader, const Json& json, const std::string& what,
                                      ComponentRole role, const Catalog& catalog) {
  const auto type = reader.string(json.find("type"));
  if (!type) return nullptr;
  auto spec = catalog.find(*type);
  if (spec && spec->provides.empty() == (role == ComponentRole::processor)) return spec;

  if (const auto explanation = spec ? std::nullopt : explain_missing_type(*type, catalog)) {
    reader.report(*json.find("type"), {.message = fmt::format("{}: {}", what, *explanation), .missing_type = *type});
    return nullptr;
  }
  const std::string problem =
      spec ? fmt::format("{} belongs under \"{}\"", *type, role == ComponentRole::processor ? "services" : "processors")
           : unknown_type_message(*type, catalog);
  reader.error(*json.find("type"), fmt::format("{}: {}", what, problem));
  return nullptr;
}

/// Whether NiFi would find the error too: something is missing or malformed, and it is not a feature that Sluice lacks.
/// `value` is null if the flow does not set the property. `is_from_spec` is false if the type's constructor found it.
bool makes_invalid(const PropertyProblem& problem, const Setup& setup, const Json* value, bool is_from_spec) {
  const Spec& spec = setup.spec();
  if (problem.property.empty()) return spec.dynamic_properties && setup.dynamic_names().empty();
  const PropertySpec* rules = find_property(spec, problem.property);
  // An export lacks a secret whether or not it was set.
  if (value == nullptr) return rules == nullptr || !rules->is_secret;
  if (!is_from_spec || !parameters_in(value->text).empty()) return false;
  if (value->text.empty()) return true;
  constexpr std::array plain_types{PropertyType::boolean, PropertyType::integer, PropertyType::size,
                                   PropertyType::duration, PropertyType::regex};
  return rules != nullptr && std::ranges::count(plain_types, rules->type) > 0 &&
         value->text.find("${") == std::string::npos;
}

}  // namespace

bool takes_secrets(const Spec& spec, std::string_view property, const Redactor& redactor) {
  if (const PropertySpec* rules = find_property(spec, property)) return rules->is_secret;
  // The property is a mistake, perhaps a misspelled password.
  if (!spec.dynamic_properties) return true;
  return spec.dynamic_properties->is_secret ||
         (spec.dynamic_properties->is_attribute_value && redactor.is_secret(property));
}

bool may_hold_secret(const Spec& spec, std::string_view property) {
  const PropertySpec* rules = find_property(spec, property);
  if (rules == nullptr) return spec.dynamic_properties && spec.dynamic_properties->may_hold_secret;
  return rules->may_hold_secret;
}

std::optional<Setup> read_component(ConfigReader& reader, const Json& json, const std::string& what, ComponentRole role,
                                    const Catalog& catalog, const SetupContext& context,
                                    const std::function<void(Setup&)>& make) {
  const auto spec = read_type(reader, json, what, role, catalog);
  if (!spec) return std::nullopt;
  const auto members = reader.members(json.find("properties"), "the properties of " + what);
  if (members.size() > max_properties) {
    reader.error(json, fmt::format("{} has more than {} properties", what, max_properties));
    return std::nullopt;
  }
  Setup::Values values;
  std::unordered_map<std::string, const Json*> places;
  const ParameterSet& parameters = *reader.scope().parameters;
  std::set<std::string_view> with_secrets;
  for (const Json* member : members) {
    auto text = reader.scalar(member);
    if (const auto secret = parameters.secret_in(text.value_or(""))) {
      with_secrets.insert(member->key);
      const Redactor redactor = context.redactor != nullptr ? *context.redactor : Redactor();
      if (!takes_secrets(*spec, member->key, redactor) && !may_hold_secret(*spec, member->key)) {
        reader.error(*member,
                     fmt::format("{}, property {}: {}", what, quote(member->key), misplaced_secret_message(*secret)));
        text.reset();
      }
    }
    auto [name, value] = from_newest_name(*spec, member->key, text.value_or(""));
    if (!places.emplace(name, text ? member : nullptr).second) {
      reader.error(*member, fmt::format("{} sets the property {} under two names; remove one", what, quote(name)));
      continue;
    }
    values.emplace_back(std::move(name), std::move(value));
  }

  Setup setup(spec, values, parameters.values, context);
  const std::size_t problems_from_spec = setup.problems().size();
  make(setup);
  for (const auto& [key, text] : setup.remembered()) {
    if (key.starts_with(remembered_file)) reader.used_files().insert(key.substr(remembered_file.size()));
  }
  for (std::size_t index = 0; index < setup.problems().size(); ++index) {
    const PropertyProblem& problem = setup.problems()[index];
    const auto place = places.find(problem.property);
    const Json* at = place == places.end() ? &json : place->second;
    if (at == nullptr) continue;  // The value has already been reported.
    if (problem.is_error && at != &json && parameters.has_missing_in(at->text)) continue;  // So has the parameter.
    const bool may_show_secret = with_secrets.contains(problem.property) && setup.has(problem.property);
    if (may_show_secret && !problem.is_error) continue;
    std::string message =
        fmt::format("{}{}: {}", what, problem.property.empty() ? "" : ", property " + quote(problem.property),
                    may_show_secret ? "it is empty or not valid, or it names an unknown parameter" : problem.message);
    // A message from users' own code may quote any secret that the code was given.
    if (context.redactor != nullptr && !setup.remembered().empty())
      message = context.redactor->without_parameters(message);
    const bool is_invalid =
        problem.is_error && makes_invalid(problem, setup, at == &json ? nullptr : at, index < problems_from_spec);
    reader.report(*at,
                  {.is_error = problem.is_error, .message = std::move(message), .unfinished = is_invalid ? what : ""});
  }
  return setup;
}

}  // namespace sluice::config
