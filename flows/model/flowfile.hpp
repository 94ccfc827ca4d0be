#pragma once

// FlowFile, and the two halves in which flowfiles are kept. Flowfiles that were made together, such as the fragments of
// a split, are siblings: they share one Traits, and each has only a small Row of its own. Attributes that differ
// between them are columns in those Traits: see attribute_columns.hpp.

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/flows/base/term.hpp>
#include <sluice/flows/base/units.hpp>
#include <sluice/flows/base/uuid.hpp>
#include <sluice/flows/model/attribute_layer.hpp>
#include <sluice/flows/model/attributes.hpp>
#include <sluice/flows/model/content.hpp>

namespace sluice {

struct FailureMark;

namespace session {
class OutputBuffer;
class ProcessSession;
}  // namespace session

/// One flowfile cut into fragments: a level of the fragment stack.
struct Split {
  std::string splitter;  ///< the processor's name
  Uuid id;               ///< `fragment.identifier`, and the seed of the fragments' uuids
  std::uint64_t count = 0;
  std::uint64_t first_index = 1;

  /// The level that the cut flowfile was itself a fragment of, if any, and its index there.
  std::shared_ptr<const Split> outer;
  std::uint64_t outer_index = 0;

  /// The attributes that this level overwrote, for a merge to restore.
  AttributeMap covered;

  /// Whether the engine tracks where its fragments are, for a merge downstream.
  bool is_followed = false;
  MemberId home = 0;  ///< the cluster node that then tracks them

  /// How deep splits may nest.
  static constexpr std::size_t max_depth = 256;
};

/// What sibling flowfiles have in common. Immutable.
struct Traits {
  std::shared_ptr<const AttributeLayer> attributes;
  Uuid seed;
  Content head;                             ///< content that comes before the row's own, such as a header
  std::shared_ptr<const ContentFile> file;  ///< holds the row's own content
  std::shared_ptr<const Split> split;       ///< the last split that they took part in
  bool is_fragment = false;                 ///< as its fragments, and not as its original
  TimePoint entered;
  TimePoint lineage_started;
  /// The waits for descendants that they belong to, sorted; null for none.
  std::shared_ptr<const std::vector<Uuid>> awaited_by;
  /// The cluster's term in which their lineage began. That term's primary owns their signals.
  Term term;
  /// The failure relationships that they have taken while awaited; null for none. See descendants/failure_marks.hpp.
  std::shared_ptr<const std::vector<FailureMark>> failures;
  /// They are, or were made from, a copy that was replayed from provenance.
  bool is_replayed = false;

  /// The top of their fragment stack, or null.
  const Split* fragment_of() const { return is_fragment || !split ? split.get() : split->outer.get(); }

  /// Takes `head` and `file` from the content. Its last slice is then the range for the row.
  void set_content(const Content& content);

  bool operator==(const Traits&) const = default;
};

/// What sets a flowfile apart from its siblings.
struct Row {
  std::uint64_t serial = 0;   ///< gives the uuid and the cells in columns; for a fragment, also its index
  std::uint64_t measure = 0;  ///< a number that an attribute may take as its value, such as `fragment.size`
  std::uint64_t offset = 0;   ///< in Traits::file
  std::uint64_t length = 0;
};

/// Attributes and content. A value: changing a copy leaves the original alone. Not thread-safe.
///
/// It is a row of its siblings, and the changes made to it since. The engine moves one FlowFile from row to row and
/// reuses its buffers, so reading and changing it allocates nothing.
class FlowFile {
 public:
  FlowFile(std::shared_ptr<const Traits> traits, Row row) : traits_(std::move(traits)), row_(row) {}

  AttributeValue get(AttributeKey key) const;
  AttributeMap attributes() const;

  /// The names of all attributes, sorted. Cheaper than attributes() for a processor that then reads only a few.
  std::vector<std::string> attribute_names() const;

  /// The same without allocating: it replaces what `keys` holds. They are valid until the flowfile changes.
  void list_attributes(std::vector<AttributeKey>& keys) const;

  /// Neither touches `uuid`, which is the engine's.
  void set(AttributeKey key, std::string_view value);
  void remove(AttributeKey key);

  Uuid uuid() const { return traits_->seed.derive(own_row().serial); }
  std::uint64_t size() const {
    const std::uint64_t length = own_row().length;
    return content_ ? content_->size() : traits_->head.size() + length;
  }
  Content content() const;
  void set_content(Content content);

  TimePoint entered() const { return traits_->entered; }
  TimePoint lineage_started() const { return traits_->lineage_started; }

  /// The same, with flowfiles that were created together a nanosecond apart, so that it orders lineages.
  TimePoint lineage_moment() const;

  /// The top of the fragment stack: the split that this flowfile is a fragment of, if any, and its index there.
  std::shared_ptr<const Split> fragment_of() const;
  std::uint64_t fragment_index() const;

  /// The traits with all changes applied.
  std::shared_ptr<const Traits> traits() const;
  const Row& row() const { return own_row(); }

  /// Makes it another of its siblings, without the changes. It is the cheap way to visit many.
  void move_to(const Row& row) {
    row_ = row;
    changes_.clear();
    content_.reset();
  }

 private:
  friend class Redactor;
  friend class Step;
  friend class session::OutputBuffer;
  friend class session::ProcessSession;

  /// Every read of what siblings do not share comes through here. See ProcessSession::run().
  const Row& own_row() const {
    if (singled_out_ != nullptr) *singled_out_ = true;
    return row_;
  }
  AttributeValue value_of(const AttributeChanges& changes, const AttributeChanges::Entry& entry) const;

  std::shared_ptr<const Traits> traits_;
  Row row_;
  AttributeChanges changes_;
  std::optional<Content> content_;  ///< if it is new; `row_` then has the range of its last slice
  bool* singled_out_ = nullptr;
};

}  // namespace sluice
