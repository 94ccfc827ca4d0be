#include <algorithm>

#include <boost/algorithm/string/case_conv.hpp>

#include <sluice/flows/base/spelling.hpp>
#include <sluice/tools/api/assets.hpp>
#include <sluice/tools/api/routes.hpp>

namespace sluice::api {
namespace {

std::vector<Route> read_routes() {
  const Json document = parse_json(asset("openapi.json"));
  const Json& shared = *document.find("components")->find("parameters");
  std::vector<Route> all;
  for (const Json& path : document.find("paths")->items) {
    for (const Json& operation : path.items) {
      Route& route =
          all.emplace_back(Route{operation.find("operationId")->text, boost::to_upper_copy(operation.key), path.key});
      if (const Json* role = operation.find("x-role")) route.role = operate::role_named(role->text);
      route.takes_body = operation.find("requestBody") != nullptr;
      if (const Json* schemes = operation.find("security")) {
        route.takes_password =
            std::ranges::any_of(schemes->items, [](const Json& it) { return it.find("password") != nullptr; });
      }
      const Json* parameters = operation.find("parameters");
      if (parameters == nullptr) continue;
      for (const Json& given : parameters->items) {
        const Json* reference = given.find("$ref");
        const Json& parameter =
            reference != nullptr ? *shared.find(reference->text.substr(reference->text.rfind('/') + 1)) : given;
        route.parameters.push_back(
            {parameter.find("name")->text, *parameter.find("schema"), parameter.find("required") != nullptr});
      }
    }
  }
  return all;
}

/// Knows the few keywords that the document's parameters use.
bool fits(const std::string& value, const Json& schema) {
  const std::string& type = schema.find("type")->text;
  const auto bound = [&](const char* key, std::int64_t otherwise) {
    return schema.find(key) != nullptr ? parse_integer(schema.find(key)->text).value_or(otherwise) : otherwise;
  };
  if (const Json* allowed = schema.find("enum")) return std::ranges::count(allowed->items, value, &Json::text) > 0;
  if (type == "array") return fits(value, *schema.find("items"));
  if (type == "boolean") return value == "true" || value == "false";
  if (type == "string") return std::ssize(value) >= bound("minLength", 0);
  const std::optional<std::int64_t> number = parse_integer(value);
  return number && *number >= bound("minimum", 0) && *number <= bound("maximum", INT64_MAX);
}

}  // namespace

void Route::check(const Query& query) const {
  for (const auto& [name, value] : query.pairs) {
    const auto parameter = std::ranges::find(parameters, name, &Parameter::name);
    if (parameter == parameters.end()) {
      throw Error("there is no parameter {}; {}", quote(name),
                  parameters.empty() ? "it takes none" : suggest(name, names_of(parameters)));
    }
    if (!fits(value, parameter->schema)) {
      throw Error("the parameter {} is {}, and must be of {}", quote(name), quote(value), to_text(parameter->schema));
    }
  }
  for (const Parameter& parameter : parameters) {
    const auto count = std::ranges::count(query.pairs, parameter.name, &Query::Pairs::value_type::first);
    if (count == 0 && parameter.is_required) throw Error("the parameter {} is missing", quote(parameter.name));
    if (count > 1 && parameter.schema.find("items") == nullptr)
      throw Error("the parameter {} is repeated", quote(parameter.name));
  }
}

const std::vector<Route>& routes() {
  static const std::vector<Route> all = read_routes();
  return all;
}

const Route& route_of(std::string_view operation) {
  const auto found = std::ranges::find(routes(), operation, &Route::operation);
  if (found == routes().end()) throw std::logic_error(fmt::format("openapi.json lacks {}", operation));
  return *found;
}

}  // namespace sluice::api
