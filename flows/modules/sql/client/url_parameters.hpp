#pragma once

// The parameters of a URL, which a driver takes one by one. What remains is unknown to it. Names have any letter case.

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace sluice::sql_module {

/// Each `names` is a list with spaces between, such as the spellings of one parameter. Any call may throw Error.
class UrlParameters {
 public:
  using Entry = std::pair<std::string, std::string>;

  explicit UrlParameters(std::vector<Entry> entries) : entries_(std::move(entries)) {}

  /// Removes all that have one of the names, and returns the last value.
  std::optional<std::string> take(std::string_view names);
  /// Also reads `yes` and `no`. A name without a value is true.
  std::optional<bool> take_flag(std::string_view names);
  /// From 0 to 2^31 - 1.
  std::optional<std::int64_t> take_number(std::string_view names);

  /// The meaning of the value, in which letter case, `-` and `_` make no difference.
  template <class Meaning>
  std::optional<Meaning> take_choice(std::string_view names,
                                     std::initializer_list<std::pair<std::string_view, Meaning>> choices) {
    std::vector<std::string_view> words;
    for (const auto& choice : choices) words.push_back(choice.first);
    const std::optional<std::size_t> index = take_index(names, words);
    return index ? std::optional(choices.begin()[*index].second) : std::nullopt;
  }

  /// Throws if one of them has a value other than `false` or an empty one.
  void refuse(std::string_view names, std::string_view advice);

  const std::vector<Entry>& rest() const { return entries_; }
  void warn_of_rest(std::vector<std::string>& warnings) const;

 private:
  std::vector<Entry> take_entries(std::string_view names);
  std::optional<std::size_t> take_index(std::string_view names, const std::vector<std::string_view>& words);

  std::vector<Entry> entries_;
};

}  // namespace sluice::sql_module
