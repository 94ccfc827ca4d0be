#pragma once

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
  explicit SearchPattern(const Expression& source) : pieces_(source.pieces()), model_(spell(nullptr)) {
    if (source.constant()) pieces_.clear();
  }

  Regex for_flowfile(const FlowFile& flowfile) const { return pieces_.empty() ? model_ : cache_.get(spell(&flowfile)); }

  /// The same for every flowfile.
  std::size_t group_count() const { return model_.groups().size(); }

 private:
  std::string spell(const FlowFile* flowfile) const {
    std::string pattern;
    for (const Expression& piece : pieces_) {
      const std::optional<std::string_view> plain = piece.constant();
      pattern += plain ? std::string(*plain) : flowfile != nullptr ? Regex::quote(piece.text(*flowfile)) : "x";
    }
    return pattern;
  }

  std::vector<Expression> pieces_;
  Regex model_;
  RegexCache cache_;
};

}  // namespace sluice::standard_module
