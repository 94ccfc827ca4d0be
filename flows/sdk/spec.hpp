#pragma once

// A Spec describes one type of processor or service: its properties, its relationships and how to make it. It takes the
// place of NiFi's PropertyDescriptors, Relationships and annotations. Specs are values, and immutable once in a
// Catalog.

#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <sluice/flows/sdk/nifi_mapping.hpp>
#include <sluice/flows/sdk/processor.hpp>
#include <sluice/flows/sdk/service.hpp>

namespace sluice {

class Setup;

enum class PropertyType { text, boolean, integer, size, duration, regex, choice, condition, service };

/// What `${...}` may read in a property. With `none` it is plain text.
enum class Expressions { none, environment, flowfile };

struct Choice {
  std::string value;
  std::string display_name;  ///< a second spelling, or empty
};

/// A property that has an effect only under some values of another, which lists it in PropertySpec::dependents. NiFi
/// hides such a property but keeps its value, so the importer leaves it out when it has no effect.
struct DependentProperty {
  std::string property;
  /// It has an effect if the other property's value starts with this, in any letter case.
  std::string value_prefix;
  /// Whether the other property's default counts too. Leave it false if that has changed between NiFi's releases.
  bool follows_default = false;
};

struct PropertySpec {
  std::string name;
  std::string summary;
  PropertyType type = PropertyType::text;
  std::optional<std::string> default_value;
  bool required = false;  ///< the flow must give it
  Expressions expressions = Expressions::none;
  std::vector<Choice> choices;
  std::int64_t minimum = std::numeric_limits<std::int64_t>::min();
  bool may_be_empty = false;
  bool is_secret = false;  ///< no message may show its value
  /// The text holds expressions in a syntax of its own, so parameters are left in it for Setup::compile().
  bool is_verbatim = false;
  std::string service;  ///< for PropertyType::service, the Spec::provides that it needs
  /// A secret parameter may be used in it, although the rest of it is shown: a URL, or text for a request's body.
  bool may_hold_secret = false;
  /// For dynamic properties: the value becomes the attribute of that name, and so is secret if that attribute is.
  bool is_attribute_value = false;
  std::vector<DependentProperty> dependents;
  /// The value lists other processors' failure relationships, which must exist in the flow.
  bool names_failures = false;
  /// Further kinds of service that will do in place of `service`.
  std::vector<std::string> other_services;
};

struct RelationshipSpec {
  std::string name;
  std::string summary;
  bool conditional = false;  ///< exists only under some settings, when the processor asks Setup for it
  bool is_failure = false;   ///< if the flow leaves it unconnected, its flowfiles become dead letters, as for `failure`
  /// The processor limits how often a flowfile takes it, so a loop through it ends by itself.
  bool counts_retries = false;
  /// The processor's work on the flowfile was not done, so AwaitDescendants counts the flowfile as failed.
  bool counts_as_failure = false;
  /// If the flow leads it straight back to the processor, its flowfiles are penalized so that they do not spin. Those
  /// of `failure` always are.
  bool is_penalized_in_loop = false;
  /// What the processor looked for is not there yet, so a loop through it may be waiting for other flowfiles. On a full
  /// disk, the engine does not hold those back for the sake of the loop.
  bool may_poll = false;
};

struct AttributeSpec {
  std::string name;
  std::string summary;
};

/// All that is known of a type of processor or service. Validation, the catalogue, the JSON Schema and the reference
/// follow from it.
struct Spec {
  std::string type;
  std::string summary;  ///< one sentence
  std::string details;  ///< Markdown; may be empty
  std::vector<PropertySpec> properties;
  /// The rules for dynamic properties, whose names the user chooses. Its `name` says what those names mean.
  std::optional<PropertySpec> dynamic_properties;
  std::vector<RelationshipSpec> relationships;
  std::vector<AttributeSpec> writes;      ///< the attributes that it sets
  std::optional<Duration> default_every;  ///< its run schedule, if the flow gives none
  std::string example;                    ///< a JSON object of properties, which must validate
  std::function<std::unique_ptr<Processor>(Setup&)> create;

  /// A service has these instead of `create`: its kind in words, such as "record reader", and a way to make it.
  std::string provides;
  std::function<std::shared_ptr<Service>(Setup&)> create_service;

  /// With this value of a property, the processor runs on a cluster's primary node only, whatever the flow says. With
  /// an empty name and value it always does.
  std::optional<PropertyValue> primary_only_when;
  /// It raises signals that other processors wait for. The web UI looks upstream of it for the cause of a long wait.
  bool sends_signals = false;
  /// It derives from Merger, so commands can show and empty its bins: see stored_bins.hpp.
  bool keeps_bins = false;
  /// How the type differs from NiFi's, for the importer.
  NifiMapping nifi;
  /// Further kinds that a service is of, besides `provides`.
  std::vector<std::string> also_provides;
};

/// For Spec::create.
template <class Type>
std::unique_ptr<Processor> construct(Setup& setup) {
  return std::make_unique<Type>(setup);
}

/// For Spec::create_service.
template <class Type>
std::shared_ptr<Service> construct_service(Setup& setup) {
  return std::make_shared<Type>(setup);
}

}  // namespace sluice
