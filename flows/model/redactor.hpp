#pragma once

// Keeps secrets out of logs, failure reasons, provenance and the API. credentials.hpp has the rules by which a secret
// is recognized, and docs/reference/secrets.md states them for users. redaction_pass.hpp masks many flowfiles at once.

#include <string>
#include <string_view>
#include <vector>

#include <sluice/flows/model/flowfile.hpp>

namespace sluice {

/// Masks a flow's secrets in what is shown or recorded. The flow itself always works on the real values.
///
/// A secret is the value of a secret attribute or parameter, wherever it has been copied to, and whatever
/// find_credentials() finds in a text. Immutable, and safe to use from several threads.
class Redactor {
 public:
  /// Attributes with the usual names for credentials are secret, and so are those that match one of `attributes`, in
  /// any letter case and with `*` for any text. `values` are those of the secret parameters.
  explicit Redactor(std::vector<std::string> attributes = {}, std::vector<std::string> values = {});

  const std::vector<std::string>& attributes() const { return attributes_; }
  const std::vector<std::string>& values() const { return values_; }

  bool is_secret(std::string_view attribute) const;

  /// A message, with its secrets masked. `about` is the flowfile whose attributes it may quote, or null.
  std::string message(std::string_view text, const FlowFile* about = nullptr) const;

  /// Masks the values of secret parameters, and nothing else.
  std::string without_parameters(std::string_view text) const;

  /// A copy to show, in which each attribute that held a secret is AttributeChanges::Source::masked.
  FlowFile flowfile(const FlowFile& flowfile) const;

 private:
  /// The parameters' values, and those that the flowfile's secret attributes have or had. It may be null.
  std::vector<std::string_view> secrets_of(const FlowFile* flowfile) const;

  std::vector<std::string> attributes_;
  std::vector<std::string> values_;
};

/// The names of the attributes that a Redactor has masked, in whole or in part.
std::vector<std::string> masked_attributes(const FlowFile& flowfile);

}  // namespace sluice
