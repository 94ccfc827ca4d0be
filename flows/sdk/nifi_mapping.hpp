#pragma once

// What a type tells the importer about NiFi: the names that its properties have had there, where NiFi's defaults differ
// from ours, and which of NiFi's removed types it replaces. A type whose properties are named and behave as in NiFi 2
// needs none of this.
//
//     .nifi = {.old_keys = {{"Regular Expression", "Search Value"}},
//              .defaults = {{"Evaluation Mode", "Entire text", NifiVersion{1, 13}}}},
//
// All of it is plain data, except NifiPredecessor::convert. A field named `property` holds a PropertySpec::name.

#include <compare>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace sluice {

/// A release of NiFi, such as {1, 13}.
struct NifiVersion {
  int major = 0;  ///< zero if it is not known
  int minor = 0;

  auto operator<=>(const NifiVersion&) const = default;
};

/// A name in NiFi, and ours for the same thing.
struct NifiRename {
  std::string from;
  std::string to;
};

/// A property with a value for it.
struct PropertyValue {
  std::string property;
  std::string value;
};

/// A value of a property that NiFi spells differently. `from` matches in any letter case.
struct NifiValueRename {
  std::string property;
  std::string from;
  std::string to;
};

/// A property of NiFi's that the type lacks. The importer leaves it out if it is unset or harmless, and else refuses
/// it.
struct NifiDroppedKey {
  std::string key;
  /// The one value with which nothing is lost. `*` is any value, and empty is none.
  std::string harmless;
};

/// A default of NiFi's that differs from ours. The importer writes it into the flow if the export leaves it unset.
struct NifiDefault {
  std::string property;
  std::string value;
  std::optional<NifiVersion> before;  ///< the release in which NiFi changed to our default, if it did
};

/// A limit that NiFi has by default, and Sluice only if the flow sets one. An export contains it although no one chose
/// it, so the importer leaves it out and warns.
struct NifiDefaultLimit {
  std::string property;
  std::string value;
  std::string used_with;  ///< if not empty, the limit has no effect unless this property is set
};

/// A property that NiFi added later. An export that lacks the key, and sets one of `used_with`, behaved as `value`.
struct NifiAddedProperty {
  std::string property;
  std::string value;
  std::vector<std::string> used_with;
};

/// An export never says whether a secret was set. The importer takes it as set if `companion` is.
struct NifiCompanionSecret {
  std::string property;
  std::string companion;
};

/// A relationship that NiFi added in the release `since`. Before that, its flowfiles went to `split_from`. If
/// that is empty, the relationship is Sluice's own, and the importer terminates it.
struct NifiAddedRelationship {
  std::string relationship;
  std::string split_from;
  NifiVersion since;
};

/// The properties that receive the rules of NiFi's "Advanced" dialog, which an export holds as annotation data.
struct NifiAdvancedRules {
  std::string rules_property;
  std::string policy_property;
};

class NifiConversion;  // see nifi_conversion.hpp

/// A type that NiFi has removed or renamed, and that the importer replaces by this one. The fields apply in their
/// order.
struct NifiPredecessor {
  /// As a flow file would name it: without the package if that starts with `org.apache.nifi`.
  std::string type;
  std::vector<NifiRename> keys;
  /// The old type's defaults, under the new names.
  std::vector<PropertyValue> defaults;
  /// An old relationship may have several new ones. A new one whose `from` is empty is terminated.
  std::vector<NifiRename> relationships;
  /// For what the tables cannot say. May be null.
  std::function<void(NifiConversion&)> convert;
};

struct NifiMapping {
  /// The keys of older releases. A type without dynamic properties needs no row for a key that differs only in letter
  /// case and punctuation. Nor does any type for the keys of NiFi's record API, such as `record-reader`.
  std::vector<NifiRename> old_keys;
  /// The names that NiFi has given since 2.3. A flow file may use these too, so each needs a row.
  std::vector<NifiRename> new_keys;
  std::vector<NifiDroppedKey> dropped_keys;
  std::vector<NifiValueRename> values;
  std::vector<NifiDefault> defaults;
  std::vector<NifiDefaultLimit> default_limits;
  std::vector<NifiAddedProperty> added_properties;
  std::vector<NifiCompanionSecret> companion_secrets;
  std::vector<NifiAddedRelationship> added_relationships;
  /// Our relationships for flowfiles that NiFi drops. The importer terminates them.
  std::vector<std::string> terminated;
  /// For a listener, the property with its address. NiFi's default is every interface and ours is loopback, so the
  /// importer warns if it is unset.
  std::string listen_address;
  std::optional<NifiAdvancedRules> advanced_rules;
  /// Dynamic properties are HTTP headers. NiFi exports one such as `Authorization` in the clear, and the importer turns
  /// it into a secret parameter.
  bool has_header_properties = false;
  /// Without other input the type is a source, so the importer leaves out a connection from it to itself.
  bool drops_loop_as_source = false;
  std::vector<NifiPredecessor> predecessors;
};

}  // namespace sluice
