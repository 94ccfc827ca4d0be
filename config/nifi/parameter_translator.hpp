#pragma once

// Converts NiFi's parameter contexts, variables and sensitive properties to a flow file's `parameters`.

#include <map>
#include <string>
#include <string_view>

#include <sluice/config/nifi/export.hpp>
#include <sluice/config/nifi/unique_names.hpp>
#include <sluice/flows/sdk/spec.hpp>

namespace sluice::nifi {

/// Whether a secret that the export holds in the clear goes into the flow.
enum class Secrets { keep, leave_out };

/// Whether NiFi has encrypted or masked the value.
bool is_withheld(std::string_view value);

/// Gathers the parameters of all contexts, the variables and the secrets into the one list of the flow, where each has
/// a name of its own, and makes texts refer to those.
class ParameterTranslator {
 public:
  ParameterTranslator(const Export& flow, Secrets secrets);

  /// Where a text stands.
  struct Site {
    const Group& group;
    Location location;
    Expressions expressions = Expressions::none;
    bool is_secret = false;
  };

  /// The text as it must read in a flow file to mean what it meant to NiFi.
  std::string translate(std::string_view text, const Site& site);

  /// The id or host name that the text stands for, if it is one reference to a plain parameter. Or else the text.
  std::string resolve(const std::string& text, const Group& group) const;

  /// Declares a secret and returns a reference to it. Unless it `is_needed`, it is empty until someone gives it.
  std::string add_secret(std::string_view owner, const Property& property, bool is_needed);

  /// Declares a parameter without a value, and returns a reference to it.
  std::string add_unknown(std::string_view owner, const Property& property);

  /// Replaces each password or key in the URLs of a translated text by a parameter that is named after the property.
  /// Only if the property `takes_secrets` is the parameter marked as secret, but its value is never written.
  std::string without_url_credentials(const std::string& text, std::string_view owner, const Property& property,
                                      bool takes_secrets);

  const Json& parameters() const { return parameters_; }

 private:
  using Parameter = ParameterContext::Parameter;
  using Visible = std::map<std::string_view, const Parameter*>;

  const Visible& visible_in(const ParameterContext& context);
  const Parameter* find(std::string_view name, const Group& group) const;
  std::string name_of(std::string_view name, const Parameter& parameter);
  std::string declare(std::string_view name, const Parameter& parameter, bool is_needed = true);
  std::string with_parameters(std::string_view text, const Site& site, bool may_be_plain);
  std::string with_variables(std::string_view code, const Site& site);

  const Export& flow_;
  Secrets secrets_;
  std::map<std::string_view, const ParameterContext*> contexts_;  ///< by name and by id
  std::map<const ParameterContext*, Visible> visible_;
  std::map<const Group*, const Visible*> bound_;
  /// Names in the flow, by the parameter or variable of the export, and by NiFi's name and value.
  std::map<const void*, std::string> declared_;
  std::map<std::pair<std::string, std::optional<std::string>>, std::string> alike_;
  UniqueNames names_;
  UniqueNames environment_names_;
  std::size_t work_ = 0;
  Json parameters_ = Json::object();
};

}  // namespace sluice::nifi
