#include <algorithm>
#include <filesystem>
#include <utility>

#include <fmt/core.h>

#include <sluice/flows/modules/script/scripts/script_properties.hpp>
#include <sluice/flows/sdk/service_reference.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::script_module {
namespace {

/// Gives the worker the list with absolute paths, and makes a reload notice a change in any of its files.
void add_modules(Setup& setup, Component& component, std::string_view property) {
  const std::string list = setup.text(property);
  std::string absolute_paths;
  for (std::size_t start = 0; start < list.size();) {
    const std::size_t end = std::min(list.find_first_of(",;", start), list.size());
    const std::string_view entry = trim(std::string_view(list).substr(start, end - start));
    start = end + 1;
    if (entry.empty()) continue;
    const std::filesystem::path path = std::filesystem::absolute(entry);
    const bool has_wildcard = path.filename().string().find_first_of("*?") != std::string::npos;
    const std::filesystem::path watched = has_wildcard ? path.parent_path() : path;
    if (std::error_code error; !std::filesystem::exists(watched, error)) {
      setup.refuse(property, fmt::format("there is no file or directory {}", quote(watched.string())));
      continue;
    }
    component.depend_on(setup, watched.string());
    absolute_paths += (absolute_paths.empty() ? "" : ",") + path.string();
  }
  component.remove_property(property);
  if (!absolute_paths.empty()) component.set_property(module_directory, absolute_paths);
}

}  // namespace

PropertySpec script_file_property() {
  return {.name = "Script File",
          .summary = "A file with the script, in UTF-8. A reload of the flow reads it again.",
          .expressions = Expressions::environment};
}

PropertySpec script_body_property() { return {"Script Body", "The script. Give this or `Script File`."}; }

std::vector<PropertySpec> script_properties(const char* language_property) {
  return {
      {.name = language_property,
       .summary = "`Groovy` is Groovy 4, `python` is Jython 2.7, and `ECMAScript` is Nashorn. There is no engine for "
                  "Clojure, Lua or Ruby.",
       .type = PropertyType::choice,
       .default_value = "Groovy",
       .choices = {{"Groovy"}, {"python", "Jython"}, {"ECMAScript", "JavaScript"}}},
      script_file_property(),
      script_body_property(),
      {.name = module_directory,
       .summary = "The script's libraries, with commas between them: jars, and directories with jars, classes, Groovy "
                  "sources or Python modules.",
       .expressions = Expressions::environment,
       .may_be_empty = true}};
}

NifiMapping script_mapping(const char* language_property) {
  const bool is_engine = language_property == std::string_view(script_engine);
  return {.new_keys = {{is_engine ? script_language : script_engine, language_property}}};
}

PropertySpec script_variables(std::string name, std::string summary) {
  return {.name = std::move(name),
          .summary = std::move(summary),
          .expressions = Expressions::flowfile,
          .service = any_service,
          .may_hold_secret = true};
}

Component script_component(Setup& setup, std::string class_name, std::string_view modules_property) {
  Component component(setup, WorkerKind::jvm, std::move(class_name));
  const auto is_language = [](const PropertySpec& rules) { return rules.name == script_language; };
  if (std::ranges::any_of(setup.spec().properties, is_language))
    component.rename_property(script_language, script_engine);
  component.read_script(setup);
  add_modules(setup, component, modules_property);
  for (const std::string& name : setup.dynamic_names()) component.use_service_named_by(setup, name);
  return component;
}

json::Value check_script(Setup& setup, const Component& component) {
  return std::ranges::any_of(setup.problems(), &PropertyProblem::is_error) ? json::Value() : component.check(setup);
}

}  // namespace sluice::script_module
