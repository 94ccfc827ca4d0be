#pragma once

// Chooses the headers that InvokeHTTP and HandleHttpResponse send.

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <sluice/flows/sdk/http.hpp>
#include <sluice/flows/sdk/setup.hpp>

namespace sluice::http_module {

/// The headers that a flow asks for: its properties of its own naming, and the attributes that a pattern matches.
class HeaderRules {
 public:
  /// Properties whose names begin with `other_prefix`, if that is not empty, are not headers.
  HeaderRules(Setup& setup, std::string_view pattern_property, std::string_view other_prefix = {});

  /// Neither is checked yet.
  http::Headers named(const Scope& scope) const;
  http::Headers matching(const FlowFile& flowfile) const;

  /// For Spec::dynamic_properties.
  static PropertySpec property(std::string summary);

 private:
  std::vector<std::pair<std::string, Expression>> named_;
  std::optional<Regex> pattern_;
};

}  // namespace sluice::http_module
