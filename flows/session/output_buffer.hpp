#pragma once

// Collects the flowfiles that one run sends to one relationship, and keeps them compact.

#include <array>
#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include <sluice/flows/model/batch.hpp>
#include <sluice/flows/session/column_builder.hpp>

namespace sluice::session {

/// Siblings that go in come out as siblings, however the run has changed each of them: their new attributes become
/// columns, and their new content is a range of one file. Not thread-safe.
class OutputBuffer {
 public:
  /// A state that undo() can go back to.
  struct Mark {
    std::size_t groups = 0;
    std::size_t last_count = 0;
    std::size_t rows = 0;
    Load load;
  };

  /// The environment must outlive the buffer.
  explicit OutputBuffer(Environment& environment) : environment_(&environment) {}

  /// Throws Error if its attributes are too large.
  void add(const FlowFile& flowfile);

  /// Adds flowfiles with the traits that `model` has after its changes, and the rows of `alike`. Throws as above.
  void add(const FlowFile& model, const Siblings& alike);

  /// The flowfile's traits with its changes applied: the same object as last time, if they are the same as last time.
  std::shared_ptr<const Traits> traits_for(const FlowFile& flowfile);

  /// Counts flowfiles in load() and memory_bytes() that are kept elsewhere.
  void count(const Siblings& flowfiles);

  const Load& load() const { return load_; }
  std::size_t memory_bytes() const { return memory_bytes_ + builder_.memory_bytes(); }

  Mark mark() const {
    return {groups_.size(), groups_.empty() ? 0 : groups_.back().count, rows_ ? rows_->size() : 0, load_};
  }
  void undo(const Mark& mark);

  Batch take();

 private:
  static constexpr std::size_t max_recent = 12;

  void add(const FlowFile& flowfile, const Row& row);
  bool continues_last_group(const FlowFile& flowfile, const Row& row) const;
  void start_group(std::shared_ptr<const Traits> traits);
  void close_layer();
  std::shared_ptr<const Traits> with_new_content(const FlowFile& flowfile);
  std::shared_ptr<const Traits> with_attributes(const std::shared_ptr<const Traits>& traits,
                                                const std::shared_ptr<const AttributeLayer>& attributes);
  std::shared_ptr<const AttributeLayer> constant_layer(const std::shared_ptr<const AttributeLayer>& below,
                                                       const AttributeChanges& changes);
  std::shared_ptr<const Traits> share(Traits traits);

  Environment* environment_;
  std::vector<Siblings> groups_;
  std::shared_ptr<std::vector<Row>> rows_;
  Load load_;
  std::size_t memory_bytes_ = 0;

  /// The groups from this one on lack the changes in `builder_`, until close_layer() applies them.
  std::size_t first_open_ = 0;
  ColumnBuilder builder_;
  std::shared_ptr<const Traits> last_base_;  ///< of the last flowfile, before its changes

  /// A layer without columns, and what it was made of.
  struct ConstantLayer {
    std::shared_ptr<const AttributeLayer> layer;
    std::shared_ptr<const AttributeLayer> below;
    AttributeChanges changes;
  };

  /// The last few, since clones take turns with their originals and cannot share columns with them.
  std::vector<ConstantLayer> recent_layers_;
  std::size_t next_layer_ = 0;

  /// Groups that take turns, as when only some flowfiles get new content, share a few Traits.
  std::array<std::shared_ptr<const Traits>, max_recent> recent_traits_;
  std::size_t next_recent_ = 0;
};

}  // namespace sluice::session
