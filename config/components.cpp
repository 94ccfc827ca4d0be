#include <algorithm>
#include <array>
#include <set>
#include <unordered_map>

#include <sluice/config/components.hpp>
#include <sluice/flows/text.hpp>

namespace sluice {
namespace {

constexpr std::size_t max_properties = 10'000;

std::shared_ptr<const Spec> read_type(JsonReader& reader, const Json& json, const std::string& what, Role role,
                                      const Catalog& catalog) {
  const auto type = reader.string(json.find("type"));
  if (!type) return nullptr;
  auto spec = catalog.find(*type);
  if (spec && spec->provides.empty() == (role == Role::processor)) return spec;

  const std::string problem =
      spec ? fmt::format("{} belongs under \"{}\"", *type, role == Role::processor ? "services" : "processors")
           : fmt::format("unknown type {}; {}", quote(*type), suggest(*type, catalog.types()));
  reader.error(*json.find("type"), fmt::format("{}: {}", what, problem));
  return nullptr;
}

}  // namespace

bool takes_secrets(const Spec& spec, std::string_view property) {
  // The properties that their users name become headers or environment variables.
  constexpr std::array<std::string_view, 3> callers{"ExecuteProcess", "ExecuteStreamCommand", "InvokeHTTP"};
  const auto rules = std::ranges::find(spec.properties, property, &PropertySpec::name);
  if (rules != spec.properties.end()) return rules->is_secret;
  return !spec.dynamic_properties || spec.dynamic_properties->is_secret || std::ranges::count(callers, spec.type) > 0;
}

std::optional<Setup> read_component(JsonReader& reader, const Json& json, const std::string& what, Role role,
                                    const Catalog& catalog, const Surroundings& surroundings,
                                    const std::function<void(Setup&)>& make) {
  const auto spec = read_type(reader, json, what, role, catalog);
  if (!spec) return std::nullopt;
  const auto members = reader.members(json.find("properties"), "the properties of " + what);
  if (members.size() > max_properties) {
    reader.error(json, fmt::format("{} has more than {} properties", what, max_properties));
    return std::nullopt;
  }
  Setup::Values values;
  std::unordered_map<std::string_view, const Json*> places;
  const ParameterSet& parameters = *reader.scope().parameters;
  std::set<std::string_view> with_secrets;
  for (const Json* member : members) {
    auto text = reader.scalar(member);
    if (const auto secret = parameters.secret_in(text.value_or(""))) {
      with_secrets.insert(member->key);
      if (!takes_secrets(*spec, member->key)) {
        reader.error(*member, fmt::format("{}, property {}: {}", what, quote(member->key), misplaced_secret(*secret)));
        text.reset();
      }
    }
    values.emplace_back(member->key, text.value_or(""));
    places[member->key] = text ? member : nullptr;
  }

  Setup setup(spec, values, parameters.values, surroundings);
  make(setup);
  for (const PropertyProblem& problem : setup.problems()) {
    const auto place = places.find(problem.property);
    const Json* at = place == places.end() ? &json : place->second;
    if (at == nullptr) continue;  // Its shape is wrong, which has been said.
    const bool may_show_secret = with_secrets.contains(problem.property) && setup.has(problem.property);
    if (may_show_secret && !problem.is_error) continue;
    std::string message =
        fmt::format("{}{}: {}", what, problem.property.empty() ? "" : ", property " + quote(problem.property),
                    may_show_secret ? "it is empty or not valid, or it names an unknown parameter" : problem.message);
    if (problem.is_error) {
      reader.error(*at, std::move(message));
    } else {
      reader.warn(*at, std::move(message));
    }
  }
  return setup;
}

}  // namespace sluice
