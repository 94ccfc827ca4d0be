#pragma once

// How the properties of NiFi's releases differ from those that Sluice has. An empty `type` stands for all types.

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include <sluice/config/nifi/export.hpp>

namespace sluice::nifi {

/// A type without properties of the user's naming needs no row for a key that differs only in case and punctuation.
struct RenamedKey {
  std::string_view type;
  std::string_view key;
  std::string_view name;
};

struct DroppedKey {
  std::string_view type;
  std::string_view key;
  /// The one value with which nothing is lost. `*` is any, and empty is none.
  std::string_view harmless;

  bool is_harmless(const std::optional<std::string>& value) const;
};

struct RenamedValue {
  std::string_view type;
  std::string_view key;
  std::string_view old_value;
  std::string_view value;
};

/// What a property that an export leaves unset meant to NiFi, where it would mean something else to Sluice.
struct NifiDefault {
  std::string_view type;
  std::string_view key;
  std::string_view value;
  std::optional<Version> before;  ///< the release that changed it to Sluice's default, if one did
};

/// A limit that NiFi has by default, and Sluice only if the flow states one.
struct DefaultLimit {
  std::string_view type;
  std::string_view key;
  std::string_view value;
  std::string_view used_with;  ///< the property without which it has no effect, if there is one
};

/// NiFi hides `key`, but keeps its value, unless the value of `switch_key` starts with `switch_value`.
struct DependentKey {
  std::string_view key;
  std::string_view switch_key;
  std::string_view switch_value;
};

/// An export never says whether a secret was set. It was, if its companion is.
struct CompanionSecret {
  std::string_view secret;
  std::string_view companion;
};

/// The keys of older releases.
std::span<const RenamedKey> renamed_keys();
/// The names that NiFi has given since 2.3, up to 2.11. A flow file may use these too, so each has a row.
std::span<const RenamedKey> newest_keys();
std::span<const NifiDefault> nifi_defaults();
std::span<const DefaultLimit> default_limits();
std::span<const DroppedKey> dropped_keys();
std::span<const RenamedValue> renamed_values();
std::span<const DependentKey> dependent_keys();
std::span<const CompanionSecret> companion_secrets();

}  // namespace sluice::nifi
