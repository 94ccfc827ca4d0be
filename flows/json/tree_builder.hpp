#pragma once

// Builds a JSON tree from tokens, and can leave out the parts that no one will read.

#include <span>
#include <string>
#include <vector>

#include <sluice/flows/json/tokenizer.hpp>

namespace sluice::json {

/// The parts of a document to keep in memory. A new projection keeps only the kind of the top value.
class Projection {
 public:
  /// Keeps the whole subtree that these member names lead to.
  void keep(std::span<const std::string> names);

  bool keeps_all() const { return keeps_all_; }

  /// Null if nothing of that member is kept.
  const Projection* member(std::string_view name) const;

 private:
  std::string name_;
  bool keeps_all_ = false;
  std::vector<Projection> members_;
};

/// The tree that a TreeBuilder makes of the same value, from this thread's ValuePool.
Value build_tree(const Token& value, const Projection* projection = nullptr);

/// Builds the tree of one value. Of two members with one name, the second takes the place of the first.
class TreeBuilder final : public TokenHandler {
 public:
  /// With null it keeps everything.
  explicit TreeBuilder(const Projection* projection) : wanted_(narrow(projection)) {}

  Value take() { return std::move(root_); }

  void open(Kind container) override;
  void close(Kind container) override;
  void key(std::string_view name) override;
  void scalar(Kind kind, std::string_view text) override;

 private:
  struct Level {
    Value* container;
    const Projection* wanted;
  };

  static const Projection* narrow(const Projection* wanted) {
    return wanted != nullptr && wanted->keeps_all() ? nullptr : wanted;
  }

  /// Where the next value goes, or null if it is left out.
  Value* place();

  Value root_;
  Value* next_ = &root_;
  const Projection* wanted_;
  std::vector<Level> levels_;
  std::size_t skipped_levels_ = 0;
  TreeBudget budget_;
};

}  // namespace sluice::json
