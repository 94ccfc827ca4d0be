#include <algorithm>
#include <cctype>

#include <sluice/config/nifi/successors.hpp>
#include <sluice/flows/base/spelling.hpp>
#include <sluice/flows/base/text.hpp>

namespace sluice::nifi {
namespace {

using Pairs = std::vector<std::pair<std::string, std::string>>;

/// One component while it is being replaced.
class Replacement {
 public:
  Replacement(Component& component, std::vector<Link*> outputs, Group& additions, ImportReport& findings)
      : component_(component), outputs_(std::move(outputs)), additions_(additions), findings_(findings) {}

  /// Removes the property, and returns its value.
  std::string take(std::string_view key, std::string_view otherwise = "") {
    const std::string* found = component_.value_of(key);
    std::string value = found != nullptr ? *found : std::string(otherwise);
    std::erase_if(component_.properties, [&](const Property& property) { return property.key == key; });
    return value;
  }

  void set(const std::string& key, const std::string& value) {
    take(key);
    component_.properties.push_back({key, value, component_.location});
  }

  void rename_keys(const Pairs& keys) {
    for (const auto& [old_key, key] : keys) {
      const auto found = std::ranges::find(component_.properties, old_key, &Property::key);
      if (found != component_.properties.end()) *found = {key, found->value, found->location, "", found->is_secret};
    }
  }

  void set_defaults(const Pairs& values) {
    for (const auto& [key, value] : values) {
      if (component_.value_of(key) == nullptr) set(key, value);
    }
  }

  /// An old name may have several new ones. Those of the empty name are terminated.
  void rename_relationships(const Pairs& names) {
    const auto rename = [&](std::vector<std::string>& list) {
      for (const auto& [old_name, name] : names) {
        if (std::ranges::count(list, old_name) > 0) list.push_back(name);
      }
      for (const auto& pair : names) std::erase(list, pair.first);
    };
    for (Link* link : outputs_) rename(link->relationships);
    rename(component_.retried);
    component_.terminated.emplace_back();
    rename(component_.terminated);
    std::erase(component_.terminated, "");
  }

  /// Returns its id.
  std::string add_service(std::string_view role, const std::string& type, const Pairs& properties) {
    return add(Component::Kind::service, role, type, properties).id;
  }

  /// Leads a relationship through a further processor, whose `success` takes its place.
  void follow(const std::string& relationship, std::string_view role, const std::string& type,
              const Pairs& properties) {
    std::optional<std::string> follower;
    for (Link* link : outputs_) {
      if (std::erase(link->relationships, relationship) == 0) continue;
      if (!follower) follower = add(Component::Kind::processor, role, type, properties).id;
      Link& onward = link->relationships.empty() ? *link : additions_.links.emplace_back(*link);
      onward.from = {*follower};
      onward.relationships = {"success"};
    }
    if (!follower) return;
    Link& link = additions_.links.emplace_back();
    link.location = component_.location;
    link.from = {component_.id};
    link.to = {*follower};
    link.relationships = {relationship};
  }

  void warn(std::string_view message) { findings_.warn(component_.location, fmt::format("{}: {}", title(), message)); }
  void refuse(std::string_view key, std::string_view advice) {
    findings_.error(component_.location,
                    fmt::format("{}, property {}: it cannot be carried over; {}", title(), quote(key), advice));
  }

 private:
  std::string title() const { return "processor " + quote(component_.name); }

  Component& add(Component::Kind kind, std::string_view role, const std::string& type, const Pairs& properties) {
    Component& added = additions_.components.emplace_back();
    added.kind = kind;
    added.id = fmt::format("{} {}", component_.id, role);
    added.name = fmt::format("{} {}", component_.name, role);
    added.type = type;
    added.location = component_.location;
    if (component_.position && kind != Component::Kind::service) {
      added.position = Point{component_.position->x + 40, component_.position->y + 40};
    }
    for (const auto& [key, value] : properties) added.properties.push_back({key, value, component_.location});
    return added;
  }

  Component& component_;
  std::vector<Link*> outputs_;
  Group& additions_;
  ImportReport& findings_;
};

void finish_get_http(Replacement& old) {
  const bool keeps_cookies = old.take("redirect-cookie-policy", "default") != "ignoreCookies";
  const std::string follows = old.take("Follow Redirects", "false");
  old.set("Response Redirects Enabled", follows);
  if (keeps_cookies && equals_ignoring_case(follows, "true")) old.set("Response Cookie Strategy", "ACCEPT_ALL");
  if (const std::string name = old.take("Filename"); !name.empty()) {
    old.follow("Response", "filename", "UpdateAttribute", {{"filename", name}});
  }
  old.warn("GetHTTP became InvokeHTTP, which also fetches a resource that has not changed");
}

void finish_post_http(Replacement& old) {
  old.take("Max Batch Size");
  if (old.take("Compression Level", "0") != "0") old.set("Request Content-Encoding", "GZIP");
  if (equals_ignoring_case(old.take("Send as FlowFile"), "true")) {
    old.refuse("Send as FlowFile", "put a MergeContent with the format FlowFile Stream v3 before it");
  }
  if (!old.take("Max Data to Post per Second").empty())
    old.refuse("Max Data to Post per Second", "put a ControlRate before it");
}

void finish_hash_content(Replacement& old) {
  std::string algorithm = old.take("Hash Algorithm", "MD5");
  if (!algorithm.starts_with('#')) {
    for (char& c : algorithm) c = static_cast<char>(std::toupper(static_cast<unsigned char>(c)));
  }
  if (algorithm == "SHA" || algorithm == "SHA1") algorithm = "SHA-1";
  old.set("Hash Algorithm", algorithm);
  const std::string written = "content_" + algorithm;
  const std::string wanted = old.take("Hash Attribute Name", "hash.value");
  if (algorithm.starts_with('#') || wanted.find("#{") != std::string::npos) {
    return old.refuse("Hash Algorithm", "give it and the attribute's name without parameters");
  }
  if (wanted == written) return;
  old.follow("success", "attribute", "UpdateAttribute",
             {{wanted, "${'" + written + "'}"}, {"Delete Attributes Expression", written}});
}

void finish_avro_to_json(Replacement& old) {
  const std::string schema = old.take("Avro schema");
  const bool in_array = old.take("JSON container options", "array") == "array";
  const bool wraps_one = equals_ignoring_case(old.take("Wrap Single Record"), "true");
  old.set("Record Reader", old.add_service("reader", "AvroReader",
                                           schema.empty() ? Pairs{}
                                                          : Pairs{{"Schema Access Strategy", "schema-text-property"},
                                                                  {"Schema Text", schema}}));
  old.set("Record Writer", old.add_service("writer", "JsonRecordSetWriter",
                                           {{"Output Grouping", in_array ? "output-array" : "output-oneline"}}));
  if (!in_array || wraps_one) return;
  // A lone record goes without its brackets.
  const std::string bracket = "${record.count:equals(1):ifElse(1, 0)} B";
  old.follow("success", "unwrap", "ModifyBytes", {{"Start Offset", bracket}, {"End Offset", bracket}});
}

void finish_split_avro(Replacement& old) {
  old.take("Split Strategy");
  old.take("Transfer Metadata");
  const bool is_bare = old.take("Output Strategy") == "Bare Record";
  old.set("Record Reader", old.add_service("reader", "AvroReader", {}));
  old.set("Record Writer", old.add_service("writer", "AvroRecordSetWriter",
                                           {{"Schema Write Strategy", is_bare ? "no-schema" : "avro-embedded"}}));
}

struct Successor {
  std::string_view old_type;
  std::string_view type;
  Pairs keys;
  Pairs defaults;  ///< the old type's, under the new keys
  Pairs relationships;
  void (*finish)(Replacement&) = nullptr;
};

const std::vector<Successor>& successors() {
  static const std::vector<Successor> table{
      {"Base64EncodeContent", "EncodeContent", {}, {{"Line Output Mode", "MULTIPLE_LINES"}}},
      {"ConvertAvroToJSON", "ConvertRecord", {}, {}, {}, finish_avro_to_json},
      {"GetHTTP",
       "InvokeHTTP",
       {{"URL", "HTTP URL"},
        {"Username", "Request Username"},
        {"Password", "Request Password"},
        {"Data Timeout", "Socket Read Timeout"},
        {"User Agent", "Request User-Agent"},
        {"Accept Content-Type", "Accept"}},
       {{"Connection Timeout", "30 sec"}, {"Socket Read Timeout", "30 sec"}},
       {{"success", "Response"}, {"", "Original"}, {"", "Retry"}, {"", "No Retry"}},
       finish_get_http},
      {"HashContent", "CryptographicHashContent", {}, {}, {}, finish_hash_content},
      {"PostHTTP",
       "InvokeHTTP",
       {{"URL", "HTTP URL"},
        {"Username", "Request Username"},
        {"Password", "Request Password"},
        {"Data Timeout", "Socket Read Timeout"},
        {"User Agent", "Request User-Agent"},
        {"Attributes to Send as HTTP Headers (Regex)", "Request Header Attributes Pattern"}},
       {{"HTTP Method", "POST"}, {"Connection Timeout", "30 sec"}, {"Socket Read Timeout", "30 sec"}},
       {{"success", "Original"},
        {"failure", "Failure"},
        {"failure", "Retry"},
        {"failure", "No Retry"},
        {"", "Response"}},
       finish_post_http},
      {"SplitAvro",
       "SplitRecord",
       {{"Output Size", "Records Per Split"}},
       {{"Records Per Split", "1"}},
       {{"split", "splits"}},
       finish_split_avro},
      {"StandardRestrictedSSLContextService", "StandardSSLContextService"},
  };
  return table;
}

/// Before 1.5, ExecuteStreamCommand sent its output the same way whatever the exit status.
void add_nonzero_status(Component& component, const std::vector<Link*>& outputs) {
  if (component.type != "ExecuteStreamCommand" || component.version.major == 0 || component.version >= Version{1, 5})
    return;
  const auto add = [](std::vector<std::string>& names) {
    if (std::ranges::count(names, "output stream") > 0) names.emplace_back("nonzero status");
  };
  for (Link* link : outputs) add(link->relationships);
  add(component.terminated);
}

}  // namespace

void replace_removed_types(Export& flow, ImportReport& findings) {
  for (Group& group : flow.groups) {
    std::map<std::string, std::vector<Link*>> outputs;
    for (Link& link : group.links) outputs[link.from.id].push_back(&link);
    Group additions;
    for (Component& component : group.components) {
      add_nonzero_status(component, outputs[component.id]);
      const auto successor = std::ranges::find(successors(), component.type, &Successor::old_type);
      if (successor == successors().end()) continue;
      component.type = successor->type;
      Replacement replacement(component, std::exchange(outputs[component.id], {}), additions, findings);
      replacement.rename_keys(successor->keys);
      replacement.set_defaults(successor->defaults);
      replacement.rename_relationships(successor->relationships);
      if (successor->finish != nullptr) successor->finish(replacement);
    }
    std::ranges::move(additions.components, std::back_inserter(group.components));
    std::ranges::move(additions.links, std::back_inserter(group.links));
  }
}

}  // namespace sluice::nifi
