#pragma once

// Collects the flowfiles that one run sends to one relationship, and keeps them compact.

#include <memory>
#include <vector>

#include <sluice/flows/model/batch.hpp>

namespace sluice::session {

/// Flowfiles that the run changed in the same way end up as siblings. Not thread-safe.
class OutputBuffer {
 public:
  /// A state that undo() can go back to.
  struct Mark {
    std::size_t groups = 0;
    std::size_t last_count = 0;
    std::size_t rows = 0;
    Load load;
  };

  /// `base` with `changes` applied: the same object as last time, if they are the same as last time.
  const std::shared_ptr<const Traits>& traits_for(const std::shared_ptr<const Traits>& base,
                                                  const AttributeChanges& changes) {
    if (base != base_ || changes != changes_) derive(base, changes);
    return derived_;
  }

  void add(const std::shared_ptr<const Traits>& traits, const Row& row) {
    open_group(traits).count += 1;
    rows_->push_back(row);
    load_ += {1, traits->head.size() + row.length};
  }
  void add(const std::shared_ptr<const Traits>& traits, std::span<const Row> rows);

  /// Shares the rows.
  void add(Siblings siblings);

  const Load& load() const { return load_; }
  std::size_t memory_bytes() const { return memory_bytes_; }

  Mark mark() const;
  void undo(const Mark& mark);
  Batch take();

 private:
  void derive(const std::shared_ptr<const Traits>& base, const AttributeChanges& changes);

  Siblings& open_group(const std::shared_ptr<const Traits>& traits) {
    if (groups_.empty() || groups_.back().traits != traits || groups_.back().storage != rows_) start_group(traits);
    return groups_.back();
  }
  void start_group(const std::shared_ptr<const Traits>& traits);

  std::vector<Siblings> groups_;
  std::shared_ptr<std::vector<Row>> rows_;
  Load load_;
  std::size_t memory_bytes_ = 0;

  std::shared_ptr<const Traits> base_;
  AttributeChanges changes_;
  std::shared_ptr<const Traits> derived_;
};

}  // namespace sluice::session
