#pragma once

// Keeps secrets out of logs, failure reasons, provenance and the API. credentials.hpp has the rules by which a secret
// is recognized, and docs/reference/secrets.md states them for users.

#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>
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

  /// Masks the attributes of many flowfiles, and looks only once at each layer that they share. The redactor and the
  /// traits that it is given must outlive it.
  class Pass {
   public:
    explicit Pass(const Redactor& redactor);

    /// The same object if it holds no secret, and otherwise the same copy each time.
    std::shared_ptr<const Traits> traits(const std::shared_ptr<const Traits>& traits);

   private:
    friend class Redactor;

    struct Layer {
      std::shared_ptr<const AttributeLayer> masked;                  ///< null if it needs no mask
      std::shared_ptr<const std::vector<std::string_view>> secrets;  ///< its own, and all that came before
    };

    const Layer& layer(const AttributeLayer* layer);

    const Redactor& redactor_;
    std::unordered_map<const AttributeLayer*, Layer> layers_;
    std::unordered_map<const Traits*, std::shared_ptr<const Traits>> masked_traits_;
  };

 private:
  std::vector<std::string> attributes_;
  std::vector<std::string> values_;
};

/// The names of the attributes that a Redactor has masked, in whole or in part.
std::vector<std::string> masked_attributes(const FlowFile& flowfile);

}  // namespace sluice
