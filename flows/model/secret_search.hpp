#pragma once

// The rules by which one text or one attribute is masked, given the secrets that are known. Redactor applies them to
// one flowfile, and RedactionPass to many.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/flows/model/attribute_columns.hpp>
#include <sluice/flows/model/credentials.hpp>
#include <sluice/flows/model/redactor.hpp>

namespace sluice::redaction {

/// The values to look for in other texts.
using Secrets = std::vector<std::string_view>;

/// A shorter secret is not looked for in other text, where it would mostly be found by chance. A wrong mask costs more
/// in an attribute, which a replay then lacks, than in a message.
inline constexpr std::size_t shortest_in_attribute = 6;
inline constexpr std::size_t shortest_in_message = 4;

inline bool has_text(const AttributeChanges::Entry& entry) {
  return entry.source == AttributeChanges::Source::text || entry.source == AttributeChanges::Source::masked;
}

/// The same as Redactor::is_secret(), but it remembers recent names.
bool has_secret_name(const Redactor& redactor, AttributeKey key);

/// Adds the value of a secret attribute, unless there are too many already.
void add_secret(std::string_view value, Secrets& secrets);

/// Adds the values of those that are secret attributes.
void add_secrets(const Redactor& redactor, const AttributeChanges& changes, Secrets& secrets);

/// Every copy of the secret that find_copies() finds begins with this, or else has a `%`.
std::string_view searched_part(std::string_view secret);

/// Adds the copies of the secret in the text, unless it is shorter than `shortest`.
void find_copies(std::string_view text, std::string_view secret, std::size_t shortest, TextParts& found);

/// The credentials in the text, and the copies of known secrets.
TextParts secrets_in(const Redactor& redactor, std::string_view text, const Secrets& known, std::size_t shortest,
                     bool is_query = false);

/// An attribute's value with its masks. Nothing if it needs none.
std::optional<std::string> masked_value(const Redactor& redactor, AttributeKey key, std::string_view value,
                                        const Secrets& known);

/// The same for a set of attributes.
std::optional<AttributeChanges> masked_changes(const Redactor& redactor, const AttributeChanges& changes,
                                               const Secrets& known);

}  // namespace sluice::redaction
