#pragma once

// Collects the output of RouteText: one new content for each relationship and group.

#include <cstddef>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include <sluice/flows/sdk/charsets.hpp>
#include <sluice/flows/sdk/step.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::standard_module {

/// Sorts lines into many pieces of content at once, in bounded memory. A step writes only one piece at a time, so lines
/// are held until there are many, and each piece is then the slices that were written for it.
class LineGroups {
 public:
  struct Group {
    std::size_t route;
    std::string label;
    Content content;
    std::string held;
  };

  LineGroups(const codecs::ContentCharset& charset, std::size_t routes, Step& step)
      : charset_(charset), step_(step), routes_(routes) {}

  /// Lines with the same route and key stay together. Throws Error if there are too many groups.
  void add(std::size_t route, const std::string& key, std::string_view label, std::string_view line);

  /// In the order of their first lines.
  const std::vector<Group>& finish();

 private:
  std::size_t& place_of(std::size_t route, const std::string& key);
  void write_held();

  const codecs::ContentCharset& charset_;
  Step& step_;
  std::size_t routes_;
  // For each route, the places of its groups in `groups_`, counted from 1.
  Pooled<std::vector<std::size_t>> without_key_;
  std::vector<std::unordered_map<std::string, std::size_t>> by_key_;  ///< empty until a line has a key
  Pooled<std::vector<Group>> groups_;
  std::size_t held_bytes_ = 0;
  std::size_t key_bytes_ = 0;
  std::size_t slices_ = 0;
};

}  // namespace sluice::standard_module
