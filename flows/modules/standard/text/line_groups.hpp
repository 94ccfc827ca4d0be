#pragma once

// Collects the output of RouteText: one new content for each relationship and group.

#include <cstddef>
#include <deque>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include <sluice/flows/sdk/charsets.hpp>
#include <sluice/flows/sdk/step.hpp>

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
      : charset_(charset), step_(step), by_key_(routes) {}

  /// Lines with the same route and key stay together. Throws Error if there are too many groups.
  void add(std::size_t route, const std::string& key, std::string_view label, std::string_view line);

  /// In the order of their first lines.
  const std::deque<Group>& finish();

 private:
  void write_held();

  const codecs::ContentCharset& charset_;
  Step& step_;
  std::vector<std::unordered_map<std::string, Group*>> by_key_;
  std::deque<Group> groups_;
  std::size_t held_bytes_ = 0;
  std::size_t key_bytes_ = 0;
  std::size_t slices_ = 0;
};

}  // namespace sluice::standard_module
