#include <sluice/flows/modules/http/header_rules.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::http_module {

HeaderRules::HeaderRules(Setup& setup, std::string_view pattern_property, std::string_view other_prefix) {
  if (!setup.text(pattern_property).empty()) pattern_ = Regex(trim(setup.text(pattern_property)));
  for (const std::string& name : setup.dynamic_names()) {
    if (!other_prefix.empty() && name.starts_with(other_prefix)) continue;
    if (!http::is_token(name)) setup.refuse(name, "there is no such property, and it cannot be the name of a header");
    if (http::is_framing(name)) setup.warn(name, "this header is always worked out from the body");
    named_.emplace_back(name, setup.expression(name));
  }
}

http::Headers HeaderRules::named(const Scope& scope) const {
  http::Headers headers;
  for (const auto& [name, value] : named_) headers.push_back({name, std::string(trim(value.text(scope)))});
  return headers;
}

http::Headers HeaderRules::matching(const FlowFile& flowfile) const {
  http::Headers headers;
  if (!pattern_) return headers;
  for (const std::string& name : flowfile.attribute_names()) {
    if (pattern_->matches(name)) headers.push_back({name, std::string(trim(flowfile.get(name).text()))});
  }
  return headers;
}

PropertySpec HeaderRules::property(std::string summary) {
  // Tokens and keys are passed this way.
  return {.name = "A header's name",
          .summary = std::move(summary),
          .expressions = Expressions::flowfile,
          .may_be_empty = true,
          .is_secret = true};
}

}  // namespace sluice::http_module
