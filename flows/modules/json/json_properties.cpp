#include <sluice/flows/modules/json/json_properties.hpp>
#include <sluice/flows/sdk/setup.hpp>

namespace sluice::json_module {
namespace {

constexpr auto max_string = "Max String Length";
constexpr auto null_text = "Null Value Representation";
constexpr auto as_empty = "empty string";

}  // namespace

PropertySpec max_string_property() {
  return {.name = max_string,
          .summary = "A document fails if one of its strings has more characters than this.",
          .type = PropertyType::size,
          .default_value = "20 MB"};
}

ByteSize max_string_of(const Setup& setup) { return setup.size(max_string); }

PropertySpec null_text_property() {
  return {.name = null_text,
          .summary = "What a result of null is written as.",
          .type = PropertyType::choice,
          .default_value = as_empty,
          .choices = {{as_empty}, {"the string 'null'"}}};
}

std::string null_text_of(const Setup& setup) { return setup.text(null_text) == as_empty ? "" : "null"; }

std::optional<json::Path> json_path_of(Setup& setup, std::string_view property) {
  try {
    return json::Path(setup.text(property));
  } catch (const Error& error) {
    setup.refuse(property, error.what());
    return std::nullopt;
  }
}

}  // namespace sluice::json_module
