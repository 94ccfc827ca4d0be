#pragma once

// The search of ReplaceText's strategy `Regex Replace`.

#include <optional>
#include <string>
#include <vector>

#include <sluice/flows/sdk/expressions.hpp>
#include <sluice/flows/sdk/regex.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::standard_module {

/// A regular expression with `${...}` in it. What each of those yields is matched as plain text.
class SearchPattern {
 public:
  /// Throws Error if it is not valid.
  explicit SearchPattern(const Expression& source)
      : pieces_(source.pieces()), sample_(pattern_for(nullptr, *Pooled<std::string>())) {
    if (source.constant()) pieces_.clear();
  }

  /// The result may be in `room`.
  const Regex& for_flowfile(const FlowFile& flowfile, std::optional<Regex>& room) const {
    if (pieces_.empty()) return sample_;
    const Pooled<std::string> pattern;
    return room.emplace(cache_.get(pattern_for(&flowfile, *pattern)));
  }

  /// When no `${...}` in it is empty.
  std::size_t group_count() const { return sample_.groups().size(); }

 private:
  std::string_view pattern_for(const FlowFile* flowfile, std::string& pattern) const {
    const Pooled<std::string> buffer;
    for (const Expression& piece : pieces_) {
      if (const std::optional<std::string_view> plain = piece.constant()) {
        pattern += *plain;
      } else {
        Regex::append_quoted(flowfile != nullptr ? piece.text(*flowfile, *buffer) : "x", pattern);
      }
    }
    return pattern;
  }

  std::vector<Expression> pieces_;
  Regex sample_;
  RegexCache cache_;
};

}  // namespace sluice::standard_module
