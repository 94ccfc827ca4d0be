#pragma once

// A flow exported from NiFi, in one form whichever kind of file it came from. It still has NiFi's ids, property keys
// and class names. The other files of this folder convert it.

#include <compare>
#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/config/json/json.hpp>
#include <sluice/flows/sdk/catalog.hpp>

namespace sluice::nifi {

struct Property {
  std::string key;
  std::optional<std::string> value;
  Location location;
  // What the export's descriptor says, if it has one.
  std::string display_name;
  bool is_secret = false;
  std::optional<bool> is_dynamic;
  /// It is written even if it equals the default, since setting it means something else than leaving it out.
  bool is_kept_at_default = false;
  /// It needs a value that the export does not have, so it becomes a parameter without one.
  bool is_unknown = false;
};

struct Point {
  std::int64_t x = 0;
  std::int64_t y = 0;
};

/// What everything on NiFi's canvas has.
struct Item {
  std::string id;
  std::string instance_id;
  std::string name;
  std::string comment;
  std::optional<Point> position;
  Location location;
};

struct Component : Item {
  enum class Kind { processor, funnel, input, output, service };

  /// A flow definition says `stopped` of whatever is not disabled.
  enum class State { unknown, stopped, running, disabled };

  Kind kind = Kind::processor;
  std::string type;  ///< as type_of_class() gives it
  /// Zero if a JSON file does not say. XML that does not say is from before 1.2, and counts as 1.0.
  NifiVersion version;
  std::vector<Property> properties;
  std::string annotation;
  State state = State::unknown;
  bool disabled = false;   ///< in the imported flow: see apply_run_states()
  bool is_public = false;  ///< a port that other NiFis reach by site-to-site
  bool primary_only = false;
  bool follows_cron = false;
  std::string period;
  std::string tasks;
  std::string penalty;
  std::vector<std::string> terminated;
  std::vector<std::string> retried;
  std::string retry_count;
  std::string backoff;
  std::string max_backoff;
  /// For a service of which Sluice has its own type, and a NAR has NiFi's class: the service as it is with that class.
  std::shared_ptr<const Component> java_form;

  /// Null if there is no such key, or it has no value.
  const std::string* value_of(std::string_view key) const;
};

struct Link : Item {
  struct End {
    std::string id;
    std::string group_id;
  };

  End from;
  End to;
  std::vector<std::string> relationships;
  std::string max_count;
  std::string max_size;
  std::string expiry;
  std::vector<std::string> prioritizers;
  std::string balance;
  std::string balance_attribute;
  std::string compression;
};

struct Label : Item {
  std::optional<Point> size;
};

struct Group : Item {
  const Group* parent = nullptr;
  std::vector<const Group*> children;
  std::vector<Component> components;
  std::vector<Link> links;
  std::vector<Label> labels;
  std::map<std::string, std::string, std::less<>> variables;
  std::string context;  ///< a name or an id
  std::string concurrency;
  std::string outbound;
  bool is_stateless = false;
  bool is_running = false;      ///< a stateless group runs as a whole
  bool is_in_registry = false;  ///< its contents are another flow of a ClusterRegistry
};

struct ParameterContext : Item {
  struct Parameter {
    std::optional<std::string> value;
    std::string comment;
    bool is_secret = false;
    bool is_provided = false;    ///< by something outside the export
    bool is_credential = false;  ///< it is never written, even where it cannot be marked as secret
    Location location;
  };

  std::map<std::string, Parameter, std::less<>> parameters;
  std::vector<std::string> inherits;  ///< names or ids; the first wins
};

struct Export {
  Export() = default;
  Export(Export&&) noexcept = default;

  std::deque<Group> groups;  ///< the first is the root, and each comes after its parent
  std::vector<ParameterContext> contexts;
  std::map<std::string, std::string> outside_services;  ///< names by id
  std::vector<Item> reporting_tasks;
  std::vector<Item> analysis_rules;
  bool is_whole = false;         ///< it is all that a NiFi has, and not one group
  bool knows_parameters = true;  ///< or else `#{` is plain text
};

/// Whether the JSON, or what parse_xml() made, has the outer keys of one of NiFi's files.
bool is_export(const Json& document);

/// Reads the keys that it knows, and ignores the others. Throws JsonError if there is no flow in it.
Export read_export(const Json& document, const Catalog& catalog);

}  // namespace sluice::nifi
