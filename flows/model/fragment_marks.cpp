#include <algorithm>
#include <bit>
#include <cstring>
#include <functional>

#include <endian.h>
#include <fmt/core.h>

#include <sluice/flows/base/encoding.hpp>
#include <sluice/flows/model/fragment_marks.hpp>

namespace sluice {
namespace {

constexpr std::size_t max_listed_ranges = 100;

void set_bits(std::string& page, std::size_t byte, unsigned bits) {
  if (page.size() <= byte) page.resize(byte + 1);
  page[byte] = static_cast<char>(static_cast<unsigned char>(page[byte]) | bits);
}

void set_word(char* bytes, std::uint64_t bits) {
  std::uint64_t word = 0;
  std::memcpy(&word, bytes, sizeof word);
  word |= htole64(bits);
  std::memcpy(bytes, &word, sizeof word);
}

bool has_bit(const std::string& page, std::uint64_t bit) {
  return bit / 8 < page.size() && ((static_cast<unsigned char>(page[bit / 8]) >> (bit % 8)) & 1U) != 0;
}

}  // namespace

std::string FragmentMarks::prefix_for(const std::string& prefix, std::string_view counter) {
  return Encoder(prefix).ordered(digest(counter).high).take();
}

std::string FragmentMarks::merge_pages(std::string page, std::string_view other) {
  page.resize(std::max(page.size(), other.size()));
  std::ranges::transform(other, page, page.begin(), std::bit_or<char>());
  return page;
}

void FragmentMarks::mark(Table& table, const std::string& prefix, std::string_view counter,
                         const std::vector<std::uint64_t>& indexes) {
  mark_under(table, prefix_for(prefix, counter), indexes);
}

void FragmentMarks::remove_marked(const Table& table, const std::string& start, std::vector<std::uint64_t>& indexes) {
  std::map<std::uint64_t, std::string> pages;
  std::erase_if(indexes, [&](std::uint64_t index) {
    const auto [page, is_new] = pages.try_emplace(index / page_bits);
    if (is_new) page->second = table.get(Encoder(start).ordered(page->first).take()).value_or(StoredValue{}).bytes;
    return has_bit(page->second, index % page_bits);
  });
}

std::vector<std::string> FragmentMarks::mark_under(Table& table, const std::string& start,
                                                   const std::vector<std::uint64_t>& indexes) {
  std::vector<std::string> new_pages;
  const std::uint64_t* const end = indexes.data() + indexes.size();
  for (const std::uint64_t* next = indexes.data(); next != end;) {
    const std::uint64_t number = *next / page_bits;
    const std::string key = Encoder(start).ordered(number).take();
    StoredValue page = table.get(key).value_or(StoredValue{});
    if (page.bytes.empty()) new_pages.push_back(key);
    // Each record of a file passes this loop, so neighbours are gathered in a word before the page is touched.
    page.bytes.resize(page_bits / 8);
    while (next != end && *next / page_bits == number) {
      const std::uint64_t first = *next / 64 * 64;
      std::uint64_t bits = 0;
      for (; next != end && *next - first < 64; ++next) bits |= std::uint64_t{1} << (*next - first);
      set_word(page.bytes.data() + first % page_bits / 8, bits);
    }
    page.bytes.resize(page.bytes.find_last_not_of('\0') + 1);
    table.put(key, std::move(page));
  }
  return new_pages;
}

FragmentMarks::FragmentMarks(const Table& table, const std::string& prefix, std::string_view counter) {
  const std::string start = counter.empty() ? prefix : prefix_for(prefix, counter);
  for (auto key = table.first(start); key; key = table.next(start, *key)) {
    std::string& page = pages_[Decoder(std::string_view(*key).substr(key->size() - 8)).ordered()];
    page = merge_pages(std::move(page), table.get(*key)->bytes);
  }
}

FragmentMarks FragmentMarks::around(const Table& table, const std::string& prefix, std::string_view counter,
                                    std::uint64_t index) {
  FragmentMarks marks;
  if (auto page = table.get(Encoder(prefix_for(prefix, counter)).ordered(index / page_bits).take())) {
    marks.pages_.emplace(index / page_bits, std::move(page->bytes));
  }
  return marks;
}

bool FragmentMarks::has(std::uint64_t index) const {
  const auto page = pages_.find(index / page_bits);
  return page != pages_.end() && has_bit(page->second, index % page_bits);
}

std::int64_t FragmentMarks::count() const {
  std::int64_t count = 0;
  for (const auto& [number, page] : pages_) {
    for (const char byte : page) count += std::popcount(static_cast<unsigned char>(byte));
  }
  return count;
}

void FragmentMarks::add(std::uint64_t index) {
  set_bits(pages_[index / page_bits], index % page_bits / 8, 1U << (index % 8));
}

std::string FragmentMarks::missing(std::uint64_t first_index, std::uint64_t count) const {
  std::string text;
  std::size_t ranges = 0;
  std::uint64_t gap_start = first_index;
  const auto close_gap = [&](std::uint64_t end) {
    if (gap_start < end && ++ranges <= max_listed_ranges) {
      text += fmt::format("{}{}", text.empty() ? "" : ", ", gap_start);
      if (end - gap_start > 1) text += fmt::format("-{}", end - 1);
    }
    gap_start = end + 1;
  };
  for (const auto& [number, page] : pages_) {
    for (std::uint64_t bit = 0; bit < page.size() * 8; ++bit) {
      if (has_bit(page, bit)) close_gap(number * page_bits + bit);
    }
  }
  close_gap(first_index + count);
  return ranges > max_listed_ranges ? text + ", ..." : text;
}

void append_indexes(const Siblings& flowfiles, std::vector<std::uint64_t>& indexes) {
  const Traits& traits = *flowfiles.traits;
  const std::size_t at = indexes.size();
  if (!traits.is_fragment && traits.fragment_of() != nullptr) {
    return indexes.resize(at + flowfiles.count, flowfiles[0].fragment_index());
  }
  const std::uint64_t base = traits.fragment_of() != nullptr ? 0 : traits.seed.high * FragmentMarks::page_bits;
  indexes.resize(at + flowfiles.count);
  std::ranges::transform(flowfiles.rows(), indexes.data() + at, [base](const Row& row) { return base + row.serial; });
}

}  // namespace sluice
