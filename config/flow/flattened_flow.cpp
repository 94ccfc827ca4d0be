#include <algorithm>
#include <array>
#include <filesystem>

#include <sluice/config/flow/flattened_flow.hpp>
#include <sluice/config/flow/flow_keys.hpp>
#include <sluice/config/flow/parameters.hpp>
#include <sluice/flows/base/text.hpp>

namespace sluice::config {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t max_nodes = 10'000;
constexpr std::size_t max_connections = 50'000;
constexpr std::size_t max_groups = 10'000;
constexpr std::size_t max_bytes = 4 * max_document_bytes;

void check_limit(std::size_t count, std::size_t limit, std::string_view things) {
  if (count > limit) throw JsonError(0, fmt::format("a flow takes at most {} {}", limit, things));
}

bool check_name(ConfigReader& reader, const Json& at, std::string_view name, const std::string& what) {
  const bool fits = !trim(name).empty() && reader.scope().prefix.size() + name.size() <= max_name_bytes;
  if (fits && printable(name) == name) return true;
  reader.error(at, fmt::format("{}: a name takes 1 to {} bytes{}, and no control characters", what, max_name_bytes,
                               reader.scope().prefix.empty() ? "" : " with those of its groups"));
  return false;
}

std::size_t size_of(const Json& json) {
  std::size_t bytes = sizeof(Json) + json.key.size() + json.text.size();
  for (const Json& item : json.items) bytes += size_of(item);
  return bytes;
}

}  // namespace

std::string read_flow_file(const std::string& path, const LoadOptions& options) {
  return options.read_file ? options.read_file(path) : read_document(path);
}

Json FlattenedFlow::with_group_files(const Json& json) const {
  Json copy(json.kind, json.text);
  copy.key = json.key;
  copy.set_location(json.location());
  for (const Json& item : json.items) copy.items.push_back(with_group_files(item));
  if (const auto body = bodies_.find(&json); body != bodies_.end()) copy.add("body", with_group_files(*body->second));
  return copy;
}

std::string FlattenedFlow::Component::title() const {
  constexpr std::array kinds{"processor", "input", "output", "service"};
  return fmt::format("{} {}", kinds.at(static_cast<std::size_t>(kind)), quote(name));
}

FlattenedFlow::FlattenedFlow(ConfigReader& reader, const Json& document, const LoadOptions& options)
    : reader_(reader), options_(options) {
  const Json* declared = document.find("parameters");
  ParameterSet parameters;
  read_parameters(reader, declared, nullptr, {options.parameters}, options, parameters);
  check_declared(reader, declared != nullptr ? *declared : document, options.parameters, parameters.values);
  set_parameters(scopes_.emplace_back(GroupScope{.file = reader.file()}), std::move(parameters));
  read_body(document, top());
  if (nodes.empty() && !reader.has_errors())
    throw JsonError(document.line, fmt::format("a flow takes 1 to {} processors", max_nodes));
}

void FlattenedFlow::set_parameters(GroupScope& scope, ParameterSet parameters) {
  for (const auto& [name, value] : parameters.values) bytes_ += name.size() + value.size() + sizeof(Json);
  check_limit(bytes_ >> 20U, max_bytes >> 20U, "MB of group files and parameters, counting each use");
  scope.parameters = std::make_shared<ParameterSet>(std::move(parameters));
}

void FlattenedFlow::read_body(const Json& body, const GroupScope& scope) {
  const ConfigReader::GroupGuard in_group(reader_, scope);
  reader_.string(body.find("$schema"));
  if (scope.parent != nullptr) {
    reader_.string(body.find("name"));
    reader_.string(body.find("description"));
    if (const Json* settings = body.find("settings")) {
      reader_.error(*settings, "a group takes no \"settings\"; move them to the top of the flow");
    }
  }
  for (const Json& label : reader_.list(body.find("labels"))) check_keys(reader_, label, "a label", label_keys);
  for (const Json* service : reader_.members(body.find("services"), "\"services\"")) {
    services.push_back({Kind::service, scope.prefix + service->key, service, &scope});
  }
  check_limit(services.size(), max_nodes, "services");

  const std::size_t first_node = nodes.size();
  add_ports(Kind::input, body.find("inputs"));
  for (const Json* processor : reader_.members(body.find("processors"), "\"processors\"")) {
    add_node(Kind::processor, processor->key, *processor);
  }
  for (const Json* group : reader_.members(body.find("groups"), "\"groups\"")) read_group(*group);
  add_ports(Kind::output, body.find("outputs"));
  terminate_outputs(body, scope);
  read_concurrency(body, first_node);
  for (const Json& connection : reader_.list(body.find("connections"))) add_link(connection);
}

void FlattenedFlow::read_group(const Json& json) {
  const GroupScope& outer = reader_.scope();
  const std::string what = "group " + quote(outer.prefix + json.key);
  const bool is_file = json.find("file") != nullptr;
  if (!check_name(reader_, json, json.key, what)) return;
  if (!check_keys(reader_, json, what, is_file ? std::span<const FlowKey>(group_file_keys) : flow_keys)) return;
  check_limit(scopes_.size(), max_groups, "groups");
  GroupScope& scope =
      scopes_.emplace_back(GroupScope{outer.file, outer.prefix + json.key + "/", &outer, outer.parameters});
  if (is_file) return read_group_file(json, scope);

  if (const Json* declared = json.find("parameters")) {
    ParameterSet parameters = *outer.parameters;
    read_parameters(reader_, declared, outer.parameters.get(), {}, options_, parameters);
    set_parameters(scope, std::move(parameters));
  }
  read_body(json, scope);
}

void FlattenedFlow::read_group_file(const Json& json, GroupScope& scope) {
  const Json& place = *json.find("file");
  const auto name = reader_.path(&place);
  if (!name) return;
  const auto refuse = [&](std::string_view problem) {
    reader_.error(place, fmt::format("the group file {} {}", quote(*name), problem));
  };
  if (options_.self_contained) return refuse("may not be read here");
  std::error_code ignored;
  const auto exists = [&](const fs::path& it) {
    return fs::is_regular_file(it, ignored) || (options_.has_file && options_.has_file(it));
  };
  fs::path path = (fs::path(scope.file).parent_path() / *name);
  if (!exists(path)) path = *name;
  if (!exists(path)) return refuse("is neither beside this file nor in the working directory");
  for (const GroupScope* outer = scope.parent; outer != nullptr; outer = outer->parent) {
    if (fs::equivalent(outer->file, path, ignored)) return refuse("includes itself");
  }

  ParameterSet given;
  read_parameters(reader_, json.find("parameters"), scope.parameters.get(), {}, options_, given);
  scope.file = path;
  ParameterSet parameters;
  const Json* body = nullptr;
  {
    const ConfigReader::GroupGuard in_group(reader_, scope);
    const std::string identity = fs::weakly_canonical(path, ignored);
    try {
      if (!files_.contains(identity)) files_.emplace(identity, parse_json(read_flow_file(path, options_)));
    } catch (const JsonError& error) {
      Json at;
      at.line = error.line();
      return reader_.error(at, error.what());
    }
    body = &files_.at(identity);
    bytes_ += size_of(*body);
    if (!check_keys(reader_, *body, "the group file", flow_keys)) return;
    read_parameters(reader_, body->find("parameters"), nullptr, given, options_, parameters);
  }
  bodies_.emplace(&json, body);
  check_declared(reader_, json, given.values, parameters.values);
  set_parameters(scope, std::move(parameters));
  read_body(*body, scope);
  terminate_outputs(json, scope);
}

void FlattenedFlow::add_node(Kind kind, const std::string& name, const Json& json) {
  const GroupScope& scope = reader_.scope();
  Component part{kind, scope.prefix + name, &json, &scope};
  check_name(reader_, json, name, part.title());
  if (!indexes_.emplace(part.name, nodes.size()).second) {
    return reader_.error(json, part.title() + ": another processor or port has that name; rename one");
  }
  nodes.push_back(std::move(part));
  if (nodes.size() > max_nodes) throw JsonError(0, fmt::format("a flow takes 1 to {} processors", max_nodes));
}

void FlattenedFlow::add_ports(Kind kind, const Json* ports) {
  if (ports != nullptr && ports->kind == Json::Kind::object) {
    for (const Json* port : reader_.members(ports, quote(ports->key))) add_node(kind, port->key, *port);
  } else {
    for (const Json* port : reader_.strings(ports)) add_node(kind, port->text, *port);
  }
}

void FlattenedFlow::terminate_outputs(const Json& json, const GroupScope& group) {
  for (const Json* name : reader_.strings(json.find("terminate"))) {
    const auto found = indexes_.find(group.prefix + name->text);
    if (found != indexes_.end() && nodes[found->second].kind == Kind::output && nodes[found->second].scope == &group) {
      nodes[found->second].is_terminated = true;
    } else {
      reader_.error(*name,
                    fmt::format("\"terminate\" names {}, which is not one of the \"outputs\"", quote(name->text)));
    }
  }
}

void FlattenedFlow::read_concurrency(const Json& body, std::size_t first_node) {
  const auto concurrency =
      reader_.choice(body.find("concurrency"), {concurrency_names.begin(), concurrency_names.end()});
  const bool together = reader_.choice(body.find("outbound"), {outbound_names.begin(), outbound_names.end()}) == 1U;
  if (concurrency.value_or(0) == 0) {
    if (!together) return;
    return reader_.error(*body.find("outbound"),
                         R"("outbound": "batch" needs a "concurrency" of "one_flowfile" or "one_batch")");
  }
  ExclusiveGroup& exclusive = exclusive_groups.emplace_back();
  exclusive.admission =
      concurrency == 1U ? ExclusiveGroup::Admission::one_flowfile : ExclusiveGroup::Admission::one_batch;
  exclusive.releases_together = together;
  for (std::size_t index = first_node; index < nodes.size(); ++index) {
    exclusive.members.push_back(index);
    if (!nodes[index].is_port() || nodes[index].scope != &reader_.scope()) continue;
    (nodes[index].kind == Kind::input ? exclusive.inputs : exclusive.outputs).push_back(index);
  }
}

void FlattenedFlow::add_link(const Json& json) {
  if (!check_keys(reader_, json, "a connection", connection_keys)) return;
  links.push_back({&json, &reader_.scope(), find_end(json.find("from")), find_end(json.find("to"))});
  check_limit(links.size(), max_connections, "connections");
}

std::optional<std::size_t> FlattenedFlow::find_end(const Json* json) {
  const auto name = reader_.string(json);
  if (!name) return std::nullopt;
  const GroupScope& scope = reader_.scope();
  const auto is_visible = [&](const Component& part) {
    return part.scope == &scope || (part.is_port() && part.scope->parent == &scope);
  };
  const auto refuse = [&](const std::string& problem) {
    reader_.error(*json, fmt::format("{}: {}", quote(json->key), problem));
    return std::nullopt;
  };

  const auto found = indexes_.find(scope.prefix + *name);
  if (found == indexes_.end()) {
    Names known;
    for (const Component& part : nodes) {
      if (is_visible(part)) known.push_back(std::string_view(part.name).substr(scope.prefix.size()));
    }
    return refuse(fmt::format("unknown processor {}; {}", quote(*name), suggest(*name, known)));
  }
  const Component& part = nodes[found->second];
  if (!is_visible(part)) return refuse(part.title() + " is inside a group; connect to one of that group's ports");
  const bool gives = (part.kind == Kind::input) == (part.scope == &scope);
  if (part.is_port() && gives != (json->key == "from")) {
    return refuse(fmt::format("from here, a connection can only {} {}", gives ? "start at" : "lead to", part.title()));
  }
  return found->second;
}

}  // namespace sluice::config
