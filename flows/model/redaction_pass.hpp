#pragma once

// Masks the attributes of many flowfiles for provenance. Each flowfile gets the masks that it would get if it had
// layers of its own, but a layer that flowfiles share is searched once, and a column as a whole.

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <unordered_map>
#include <vector>

#include <sluice/flows/model/secret_search.hpp>

namespace sluice::redaction {

/// What recent passes of one Redactor made of columns, since siblings may reach provenance a few at a time. It keeps
/// only masked copies alive, and only a few megabytes of them. Not thread-safe.
class SearchedColumns {
 public:
  using Columns = std::shared_ptr<const AttributeColumns>;

  /// `context` stands for the secrets that were searched for. Null if they are not known.
  Columns find(const Columns& columns, const Uuid& context) const;

  /// `result` is `columns` itself if they need no mask.
  void add(const Columns& columns, const Uuid& context, const Columns& result);

 private:
  struct Result {
    Uuid context;
    Columns masked;  ///< null if they need no mask
  };

  std::map<std::weak_ptr<const AttributeColumns>, Result, std::owner_less<>> results_;
  std::size_t memory_bytes_ = 0;
};

/// A secret attribute is looked for in its own layer and those above. The redactor, `searched` and the traits that it
/// is given must outlive it. Not thread-safe.
class RedactionPass {
 public:
  RedactionPass(const Redactor& redactor, SearchedColumns& searched);

  /// Whether traits() can depend on the serial, because the flowfiles have secrets of their own.
  bool depends_on_row(const Traits& traits) {
    return traits.attributes && traits.attributes->column_rows > 0 && layer(traits.attributes).has_secret_columns;
  }

  /// The masked traits of the flowfile with this serial. They are the same object if they hold no secret, and flowfiles
  /// that follow each other share a copy unless one's own secret is in an attribute that they have in common.
  const std::shared_ptr<const Traits>& traits(const std::shared_ptr<const Traits>& traits, std::uint64_t serial);

 private:
  using Attributes = std::shared_ptr<const AttributeLayer>;

  struct Layer {
    const AttributeLayer* original = nullptr;
    Layer* below = nullptr;

    // These three cover the layers below too.
    std::shared_ptr<const Secrets> secrets;  ///< those that all its flowfiles have
    bool has_secret_columns = false;
    Uuid context;  ///< a digest of the secrets, and of the ids of the secret columns

    Secrets own_secrets;  ///< in its constants
    std::vector<const AttributeColumn*> secret_columns;

    Attributes masked;       ///< for a flowfile whose own secrets are in none of the constants; may be the original
    Attributes last_of_row;  ///< the last result for any other flowfile
  };

  Layer& layer(const Attributes& attributes);
  void find_secrets(Layer& layer) const;
  bool find_row_secrets(const Layer& layer, std::uint64_t serial, Secrets& secrets) const;
  std::vector<bool> candidates_in(const AttributeColumn& column, const Layer& layer) const;
  std::shared_ptr<const AttributeColumns> masked_columns(const Layer& layer);
  const Attributes& masked_for_row(Layer& layer, std::uint64_t serial);

  const Redactor& redactor_;
  SearchedColumns& searched_;
  std::unordered_map<const AttributeLayer*, Layer> layers_;
  std::unordered_map<const Traits*, std::shared_ptr<const Traits>> masked_traits_;
  Secrets row_secrets_;
};

}  // namespace sluice::redaction
