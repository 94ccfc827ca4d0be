#include <algorithm>
#include <atomic>
#include <utility>

#include <fmt/format.h>

#include <sluice/flows/modules/script/host/component.hpp>
#include <sluice/flows/modules/script/host/script_files.hpp>
#include <sluice/flows/sdk/encoding.hpp>
#include <sluice/flows/sdk/records.hpp>
#include <sluice/flows/sdk/text.hpp>
#include <sluice/flows/sdk/tls.hpp>

namespace sluice::script_module {
namespace {

using json::Value;

/// An expression's source, with each `#{name}` replaced.
std::string with_parameters(const Setup& setup, std::string_view source) {
  std::string text;
  for (std::size_t brace = source.find("#{"); brace != std::string_view::npos; brace = source.find("#{")) {
    const std::size_t start = source.find_last_not_of('#', brace) + 1;
    const std::size_t end = source.find('}', brace);
    if (end == std::string_view::npos) break;
    const std::string_view reference = source.substr(start, end + 1 - start);
    text += source.substr(0, start);
    try {
      text += setup.compile(reference).constant().value_or(reference);
    } catch (const SyntaxError&) {
      text += reference;  // It only looks like one, within a quoted string.
    }
    source.remove_prefix(end + 1);
  }
  return text.append(source);
}

template <class... Kinds>
std::string_view kind_among(const Service& service, std::string_view kind) {
  ((kind = dynamic_cast<const Kinds*>(&service) != nullptr ? Kinds::kind : kind), ...);
  return kind;
}

std::string native_kind_of(const Service& service, std::string_view declared) {
  using namespace records;
  return std::string(kind_among<RecordReader, RecordWriter, LookupService, SchemaRegistry, TlsProvider>(
      service, declared.empty() ? "other service" : declared));
}

Value property_json(const ComponentProperty& property) {
  json::Object object;
  object["name"] = Value::string(property.name);
  object["value"] = Value::string(property.value);
  if (property.is_dynamic) object["dynamic"] = Value::boolean(true);
  if (property.is_expression) object["is_expression"] = Value::boolean(true);
  if (!property.service_id.empty()) object["service"] = Value::string(property.service_id);
  return Value(std::move(object));
}

Value native_service_json(const UsedService& used) {
  json::Object object;
  object["id"] = Value::string(used.id);
  object["name"] = Value::string(used.name);
  object["native"] = Value::string(used.native_kind);
  return Value(std::move(object));
}

template <class Items, class Convert>
Value array_of(const Items& items, Convert convert) {
  json::Array array;
  for (const auto& item : items) array.push_back(convert(item));
  return Value(std::move(array));
}

}  // namespace

Component::Component(Setup& setup, WorkerKind kind, std::string class_name, std::vector<std::string> paths)
    : worker_(kind, setup.workers()),
      class_name_(std::move(class_name)),
      paths_(std::move(paths)),
      has_input_(setup.has_input()),
      tasks_(setup.tasks()) {
  // LoadOptions::self_contained gives this timeout.
  if (worker_.settings().timeout == Duration::zero()) throw Error("a flow from an untrusted source may not run code");
  for (const PropertySpec& rules : setup.spec().properties) {
    if (setup.has(rules.name)) add_property(setup, rules, rules.name, false);
  }
  for (const std::string& name : setup.dynamic_names())
    add_property(setup, *setup.spec().dynamic_properties, name, true);
  for (const std::string& path : paths_) depend_on(setup, path);
}

void Component::add_property(Setup& setup, const PropertySpec& rules, const std::string& name, bool is_dynamic) {
  ComponentProperty property{.name = name, .expression = setup.expression(name), .is_dynamic = is_dynamic};
  // Code may evaluate the raw value itself, so `$${a}` must not reach it as the constant `${a}`.
  property.is_expression =
      !property.expression.constant() || property.expression.source().find("${") != std::string::npos;
  property.value = property.is_expression ? with_parameters(setup, property.expression.source()) : setup.text(name);
  if (auto service = setup.service<Service>(name)) {
    property.service_id = add_service(property.value, std::move(service), rules.service);
  }
  properties_.push_back(std::move(property));
}

std::string Component::add_service(std::string name, std::shared_ptr<Service> service, std::string_view declared_kind) {
  UsedService used{.name = std::move(name), .service = std::move(service)};
  if (const auto* hosted = dynamic_cast<const WorkerService*>(used.service.get())) {
    used.id = hosted->component().service_id_;
    for (const UsedService& inner : hosted->component().services()) {
      if (find_service(inner.id) == nullptr) services_.push_back(inner);
    }
  } else {
    used.id = fmt::format("engine-{:x}", reinterpret_cast<std::uintptr_t>(used.service.get()));
    used.native_kind = native_kind_of(*used.service, declared_kind);
  }
  if (find_service(used.id) == nullptr) services_.push_back(used);
  return used.id;
}

void Component::set_property(std::string_view name, std::string value) {
  auto found = std::ranges::find(properties_, name, &ComponentProperty::name);
  if (found == properties_.end()) found = properties_.emplace(found);
  *found = {.name = std::string(name), .value = std::move(value), .is_dynamic = found->is_dynamic};
}

void Component::remove_property(std::string_view name) {
  std::erase_if(properties_, [gone = std::string(name)](const ComponentProperty& it) { return it.name == gone; });
}

void Component::rename_property(std::string_view name, std::string new_name) {
  const auto found = std::ranges::find(properties_, name, &ComponentProperty::name);
  if (found != properties_.end()) found->name = std::move(new_name);
}

bool Component::use_service_named_by(Setup& setup, std::string_view property) {
  const auto found = std::ranges::find(properties_, property, &ComponentProperty::name);
  if (found == properties_.end() || found->is_expression) return false;
  if (found->service_id.empty()) {
    if (auto service = setup.use_service(found->value))
      found->service_id = add_service(found->value, std::move(service), {});
  }
  return !found->service_id.empty();
}

bool Component::read_script(Setup& setup, std::string_view body_property, std::string_view file_property) {
  const bool is_file = setup.has(file_property);
  body_property_ = body_property;
  script_property_ = is_file ? file_property : body_property;
  try {
    if (setup.has(body_property) == is_file) {
      throw Error("set either {} or {}{}", quote(body_property), quote(file_property), is_file ? ", and not both" : "");
    }
    if (is_file) {
      const std::string path = setup.remember(file_property, [&] { return setup.text(file_property); });
      set_property(body_property, read_script_file(setup, path));
      set_property(file_property, path);
    } else {
      set_property(body_property, normalized_script(setup.text(body_property)));
    }
  } catch (const Error& error) {
    setup.refuse(setup.has(script_property_) ? script_property_ : "", error.what());
    is_refused_ = true;
  }
  return !is_refused_;
}

void Component::depend_on(Setup& setup, const std::string& path) { file_versions_ += version_of_files(setup, path); }

void Component::require_worker() const {
  if (const auto reason = worker_.why_unavailable()) throw Error(*reason);
}

json::Object Component::json_without_services(std::string_view name) const {
  json::Object object;
  object["id"] = Value::string(service_id_);
  object["name"] = Value::string(std::string(name));
  object["class"] = Value::string(class_name_);
  object["paths"] = array_of(paths_, Value::string);
  object["has_input"] = Value::boolean(has_input_);
  object["tasks"] = Value::integer(static_cast<std::int64_t>(tasks_));
  object["properties"] = array_of(properties_, property_json);
  object["services"] = Value(json::Array());
  return object;
}

Value Component::to_json(std::string_view name) const {
  json::Object object = json_without_services(name);
  object["services"] = array_of(services_, [](const UsedService& used) {
    const auto* hosted = dynamic_cast<const WorkerService*>(used.service.get());
    return hosted != nullptr ? Value(hosted->component().json_without_services(used.name)) : native_service_json(used);
  });
  if (service_id_.empty()) {
    // The address of the settings tells two flows in one process apart.
    const std::string all =
        fmt::format("{} {} {}", json::serialize(Value(object)), file_versions_, fmt::ptr(&worker_.settings()));
    object["id"] = Value::string(digest(all).text());
  }
  return Value(std::move(object));
}

Value Component::open_request(std::string_view name, std::size_t task) const {
  json::Object request;
  request["op"] = Value::string("open");
  request["component"] = to_json(name);
  request["task"] = Value::integer(static_cast<std::int64_t>(task));
  request["timeout_ms"] =
      Value::integer(std::chrono::ceil<std::chrono::milliseconds>(worker_.settings().timeout).count());
  return Value(std::move(request));
}

const ComponentProperty* Component::find_property(std::string_view name) const {
  const auto found = std::ranges::find(properties_, name, &ComponentProperty::name);
  return found == properties_.end() ? nullptr : &*found;
}

const UsedService* Component::find_service(std::string_view id) const {
  const auto found = std::ranges::find(services_, id, &UsedService::id);
  return found == services_.end() ? nullptr : &*found;
}

WorkerService::WorkerService(Component component) : component_(std::move(component)) {
  static std::atomic<std::uint64_t> count = 0;
  component_.service_id_ = digest(fmt::format("service {}", ++count)).text();
}

}  // namespace sluice::script_module
