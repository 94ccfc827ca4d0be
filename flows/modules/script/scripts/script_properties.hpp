#pragma once

// What the types that run a script in the JVM share: their properties, and the component that those make.

#include <string>
#include <string_view>
#include <vector>

#include <sluice/flows/modules/script/host/component.hpp>
#include <sluice/flows/sdk/spec.hpp>

namespace sluice::script_module {

/// NiFi shows the choice of language under one of these names, and takes the other as its key.
inline constexpr auto script_engine = "Script Engine";
inline constexpr auto script_language = "Script Language";

inline constexpr auto module_directory = "Module Directory";

PropertySpec script_file_property();
PropertySpec script_body_property();

/// The language under the name `language_property`, Script File, Script Body and Module Directory.
std::vector<PropertySpec> script_properties(const char* language_property = script_engine);

/// For Spec::nifi: the other name of the language.
NifiMapping script_mapping(const char* language_property = script_engine);

/// The rules for dynamic properties that the script reads. Each may name a service, or hold a secret.
PropertySpec script_variables(std::string name, std::string summary);

/// A component of that Java class, with the script's text, its modules, and the services that its dynamic properties
/// name. The class gets them as sluice.scripts.ScriptHolder's properties. Call check_script() next.
Component script_component(Setup& setup, std::string class_name, std::string_view modules_property = module_directory);

/// Component::check(), unless the setup has an error already.
json::Value check_script(Setup& setup, const Component& component);

}  // namespace sluice::script_module
