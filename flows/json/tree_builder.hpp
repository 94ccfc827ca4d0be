#pragma once

#include <span>
#include <string>
#include <vector>

#include <sluice/flows/json/tokenizer.hpp>

namespace sluice::json {

/// The parts of a document that are worth keeping. At first, none but the kind of its top.
class Projection {
 public:
  /// Keeps all that these names lead to.
  void keep(std::span<const std::string> names);

  bool keeps_all() const { return keeps_all_; }

  /// Null if nothing of that member is kept.
  const Projection* member(std::string_view name) const;

 private:
  std::string name_;
  bool keeps_all_ = false;
  std::vector<Projection> members_;
};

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
