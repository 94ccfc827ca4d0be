#include <algorithm>
#include <array>

#include <sluice/config/flow/definition_builder.hpp>
#include <sluice/flows/base/encoding.hpp>
#include <sluice/flows/session/service_uses.hpp>

namespace sluice::config {

DefinitionBuilder::DefinitionBuilder(const FlattenedFlow::Component& part) : text_(part.title()) {
  constexpr std::array<std::string_view, 4> incidental{"comment", "position", "terminate", "log_level"};
  for (const Json& member : part.json->items) {
    if (std::ranges::count(incidental, member.key) == 0) add(member, part.scope->parameters->values);
  }
}

void DefinitionBuilder::add(const Json& json, const Parameters& parameters) {
  text_ += Encoder().text(json.key).text(json.text).number(json.items.size()).take();
  for (const std::string& name : parameters_in(json.text)) {
    if (const auto found = parameters.find(name); found != parameters.end()) {
      text_ += Encoder().ordered(std::hash<std::string>()(found->second)).take();
    }
  }
  for (const Json& item : json.items) add(item, parameters);
}

void DefinitionBuilder::add_remembered(const Setup& setup) {
  for (const auto& [key, text] : setup.remembered()) text_ += Encoder().uuid(digest(key)).uuid(digest(text)).take();
}

SetupContext DefinitionBuilder::recording(SetupContext context) {
  text_ += context.has_input ? '+' : '-';
  context.find_service = [this, find = std::move(context.find_service)](auto name, auto kind) {
    std::shared_ptr<Service> service = find(name, kind);
    text_ += session::service_reference(service.get());
    return service;
  };
  return context;
}

}  // namespace sluice::config
