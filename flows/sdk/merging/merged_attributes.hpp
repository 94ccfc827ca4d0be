#pragma once

// The `Attribute Strategy` of a merge: which of the members' attributes a bundle gets.

#include <cstddef>
#include <optional>
#include <set>
#include <string>

#include <sluice/flows/model/batch.hpp>
#include <sluice/flows/sdk/setup.hpp>

namespace sluice {

/// Works out what a bundle inherits from its members, which it is shown in any order.
class MergedAttributes {
 public:
  enum class Keep {
    common,  ///< those that all members have, with one value
    unique,  ///< those on which no two members disagree
  };

  /// `Attribute Strategy`.
  static PropertySpec property();
  static Keep keep_of(const Setup& setup);

  explicit MergedAttributes(Keep keep) : keep_(keep) {}

  /// Throws Error if they come to more than a flowfile may have.
  void add(const Siblings& members);

  const AttributeMap& kept() const { return kept_; }

  /// The `mime.type`, if all members have the same.
  const std::optional<std::string>& mime_type() const { return mime_type_; }

 private:
  void keep_common(const Siblings& members, FlowFile& member);
  void keep_unique(const Siblings& members, FlowFile& member);
  void offer(AttributeKey key, const AttributeValue& value);

  Keep keep_;
  bool has_begun_ = false;
  AttributeMap kept_;
  std::set<std::string, std::less<>> disputed_;
  std::size_t bytes_ = 0;
  std::optional<std::string> mime_type_;

  /// Attributes in which nothing that still matters differs between siblings, so that more of those change nothing.
  std::shared_ptr<const AttributeLayer> settled_;
  bool has_read_own_ = false;  ///< of the current members
};

}  // namespace sluice
