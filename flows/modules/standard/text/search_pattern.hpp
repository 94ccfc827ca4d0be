#pragma once

// The search of ReplaceText's strategy `Regex Replace`.

#include <optional>
#include <string>
#include <vector>

#include <sluice/flows/sdk/expressions.hpp>
#include <sluice/flows/sdk/regex.hpp>

namespace sluice::standard_module {

/// A regular expression with `${...}` in it. What each of those yields is matched as plain text.
class SearchPattern {
 public:
  /// Throws Error if it is not valid.
  explicit SearchPattern(const Expression& source) : pieces_(source.pieces()), sample_(pattern_for(nullptr)) {
    if (source.constant()) pieces_.clear();
  }

  Regex for_flowfile(const FlowFile& flowfile) const {
    return pieces_.empty() ? sample_ : cache_.get(pattern_for(&flowfile));
  }

  /// The same for every flowfile.
  std::size_t group_count() const { return sample_.groups().size(); }

 private:
  std::string pattern_for(const FlowFile* flowfile) const {
    std::string pattern;
    for (const Expression& piece : pieces_) {
      const std::optional<std::string_view> plain = piece.constant();
      pattern += plain ? std::string(*plain) : flowfile != nullptr ? Regex::quote(piece.text(*flowfile)) : "x";
    }
    return pattern;
  }

  std::vector<Expression> pieces_;
  Regex sample_;
  RegexCache cache_;
};

}  // namespace sluice::standard_module
