#include <algorithm>

#include <sluice/config/load/flow_builder.hpp>

namespace sluice {
namespace {

Json with(Json object, FlowBuilder::Members more) {
  for (const auto& [name, value] : more) object.add(name, value);
  return object;
}

Json component(std::string_view type, FlowBuilder::Members properties) {
  Json json = Json::object({{"type", type}});
  if (properties.size() > 0) json.add("properties", Json::object(properties));
  return json;
}

}  // namespace

Json& FlowBuilder::section(std::string_view key, Json::Kind kind) {
  const auto found =
      std::ranges::find_if(document_.items, [&](const Json& item) { return item.key == key && item.kind == kind; });
  if (found != document_.items.end()) return *found;
  document_.add(key, Json(kind));
  return document_.items.back();
}

FlowBuilder& FlowBuilder::processor(std::string_view name, std::string_view type, Members properties, Members keys) {
  section("processors", Json::Kind::object).add(name, with(component(type, properties), keys));
  return *this;
}

FlowBuilder& FlowBuilder::service(std::string_view name, std::string_view type, Members properties) {
  section("services", Json::Kind::object).add(name, component(type, properties));
  return *this;
}

FlowBuilder& FlowBuilder::parameter(std::string_view name, Json value) {
  section("parameters", Json::Kind::object).add(name, std::move(value));
  return *this;
}

FlowBuilder& FlowBuilder::group(std::string_view name, const FlowBuilder& body) {
  Json document = body.document_;
  section("groups", Json::Kind::object).add(name, std::move(document));
  return *this;
}

FlowBuilder& FlowBuilder::input(std::string_view name) {
  section("inputs", Json::Kind::array).items.emplace_back(name);
  return *this;
}

FlowBuilder& FlowBuilder::output(std::string_view name) {
  section("outputs", Json::Kind::array).items.emplace_back(name);
  return *this;
}

FlowBuilder& FlowBuilder::connect(std::string_view from, Json on, std::string_view to, Members keys) {
  Json connection = with(Json::object({{"from", from}, {"on", std::move(on)}, {"to", to}}), keys);
  section("connections", Json::Kind::array).items.push_back(std::move(connection));
  return *this;
}

FlowBuilder& FlowBuilder::connect(std::string_view port, std::string_view to, Members keys) {
  section("connections", Json::Kind::array).items.push_back(with(Json::object({{"from", port}, {"to", to}}), keys));
  return *this;
}

FlowBuilder& FlowBuilder::set(std::string_view key, Json value) {
  document_.add(key, std::move(value));
  return *this;
}

CheckedFlow FlowBuilder::check(const LoadOptions& options) const { return check_flow(document_, "flow", options); }

Flow FlowBuilder::build(const LoadOptions& options) const {
  CheckedFlow checked = check(options);
  throw_errors(checked.problems);
  return std::move(*checked.flow);
}

std::string FlowBuilder::text() const { return to_wrapped_text(document_); }

}  // namespace sluice
