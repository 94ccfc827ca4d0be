#include <algorithm>
#include <cctype>
#include <numeric>

#include <fmt/format.h>

#include <sluice/flows/base/spelling.hpp>
#include <sluice/flows/base/text.hpp>

namespace sluice {
namespace {

/// Without letter case and separators, and short enough to compare in no time.
std::string essence_of(std::string_view name) {
  std::string essence;
  for (const char c : name.substr(0, 64)) {
    if (c != ' ' && c != '_' && c != '-') essence += static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  }
  return essence;
}

/// The insertions, deletions, changes and swaps of neighbours that turn one text into the other.
std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> older(to.size() + 1);
  std::vector<std::size_t> old(to.size() + 1);
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (std::size_t i = 1; i <= from.size(); ++i) {
    older.swap(old);
    old.swap(row);
    row[0] = i;
    for (std::size_t j = 1; j <= to.size(); ++j) {
      row[j] = std::min({old[j] + 1, row[j - 1] + 1, old[j - 1] + (from[i - 1] == to[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && from[i - 1] == to[j - 2] && from[i - 2] == to[j - 1]) {
        row[j] = std::min(row[j], older[j - 2] + 1);
      }
    }
  }
  return row.back();
}

using Ranking = std::vector<std::pair<std::size_t, std::string_view>>;

Ranking rank(std::string_view name, const Names& valid) {
  const std::string essence = essence_of(name);
  Ranking ranking;
  for (const std::string_view other : valid) ranking.emplace_back(edit_distance(essence, essence_of(other)), other);
  std::ranges::sort(ranking);
  return ranking;
}

bool starts_with_slip(const Ranking& ranking) {
  return !ranking.empty() && ranking[0].first <= std::min<std::size_t>(3, (ranking[0].second.size() + 2) / 5);
}

}  // namespace

std::string quote(std::string_view text) {
  std::size_t length = std::min<std::size_t>(text.size(), 200);
  const auto continues_character = [&] { return (static_cast<unsigned char>(text[length]) & 0xC0U) == 0x80U; };
  while (length < text.size() && length < 203 && continues_character()) ++length;
  return fmt::format("\"{}{}\"", printable(text.substr(0, length)), length < text.size() ? "..." : "");
}

std::optional<std::string_view> misspelling_of(std::string_view name, const Names& valid) {
  const Ranking ranking = rank(name, valid);
  if (!starts_with_slip(ranking)) return std::nullopt;
  return ranking[0].second;
}

std::string suggest(std::string_view name, const Names& valid) {
  constexpr std::size_t most_shown = 12;
  const Ranking ranking = rank(name, valid);
  if (ranking.empty()) return "there are none";
  if (starts_with_slip(ranking)) return fmt::format("did you mean {}?", quote(ranking[0].second));

  std::string text = "choose from " + quote(ranking[0].second);
  for (std::size_t index = 1; index < std::min(ranking.size(), most_shown); ++index) {
    text += ", " + quote(ranking[index].second);
  }
  return ranking.size() > most_shown ? text + ", ..." : text;
}

}  // namespace sluice
