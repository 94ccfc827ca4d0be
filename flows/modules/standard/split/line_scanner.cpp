#include <bit>
#include <cstring>

#ifdef __x86_64__
#include <immintrin.h>
#endif

#include <sluice/flows/modules/standard/split/line_scanner.hpp>

namespace sluice::standard_module {
namespace {

std::uint16_t* find_bytewise(std::string_view bytes, std::size_t from, std::size_t to, std::uint16_t* out) {
  for (std::size_t index = from; index < to; ++index) {
    if (bytes[index] == '\n' || bytes[index] == '\r') *out++ = static_cast<std::uint16_t>(index);
  }
  return out;
}

/// Skips eight bytes at a time while none of them is as low as CR.
std::size_t find_portably(std::string_view bytes, std::uint16_t* indexes) {
  constexpr std::uint64_t each_byte = 0x0101010101010101U;
  std::uint16_t* out = indexes;
  std::size_t at = 0;
  for (std::uint64_t word = 0; at + sizeof word <= bytes.size(); at += sizeof word) {
    std::memcpy(&word, bytes.data() + at, sizeof word);
    if (((word - each_byte * ('\r' + 1)) & ~word & (each_byte * 0x80U)) != 0) {
      out = find_bytewise(bytes, at, at + sizeof word, out);
    }
  }
  return find_bytewise(bytes, at, bytes.size(), out) - indexes;
}

#ifdef __x86_64__

/// `breaks_in` gives a bit for each of 64 bytes. Inlined, so that it is compiled for the caller's instruction set.
template <auto breaks_in>
[[gnu::always_inline]] inline std::size_t find_by_masks(std::string_view bytes, std::uint16_t* indexes) {
  std::uint16_t* out = indexes;
  std::size_t at = 0;
  for (; at + 64 <= bytes.size(); at += 64) {
    for (std::uint64_t mask = breaks_in(bytes.data() + at); mask != 0; mask &= mask - 1) {
      *out++ = static_cast<std::uint16_t>(at + std::countr_zero(mask));
    }
  }
  return find_bytewise(bytes, at, bytes.size(), out) - indexes;
}

std::uint64_t sse2_mask(const char* bytes) {
  std::uint64_t mask = 0;
#pragma GCC unroll 4
  for (unsigned at = 0; at < 64; at += 16) {
    const __m128i part = _mm_loadu_si128(reinterpret_cast<const __m128i*>(bytes + at));
    const __m128i breaks =
        _mm_or_si128(_mm_cmpeq_epi8(part, _mm_set1_epi8('\n')), _mm_cmpeq_epi8(part, _mm_set1_epi8('\r')));
    mask |= std::uint64_t{static_cast<std::uint32_t>(_mm_movemask_epi8(breaks))} << at;
  }
  return mask;
}

[[gnu::target("avx2")]] std::uint64_t avx2_mask(const char* bytes) {
  std::uint64_t mask = 0;
#pragma GCC unroll 2
  for (unsigned at = 0; at < 64; at += 32) {
    const __m256i part = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(bytes + at));
    const __m256i breaks = _mm256_or_si256(_mm256_cmpeq_epi8(part, _mm256_set1_epi8('\n')),
                                           _mm256_cmpeq_epi8(part, _mm256_set1_epi8('\r')));
    mask |= std::uint64_t{static_cast<std::uint32_t>(_mm256_movemask_epi8(breaks))} << at;
  }
  return mask;
}

[[gnu::flatten]] std::size_t find_with_sse2(std::string_view bytes, std::uint16_t* indexes) {
  return find_by_masks<sse2_mask>(bytes, indexes);
}

[[gnu::flatten, gnu::target("avx2")]] std::size_t find_with_avx2(std::string_view bytes, std::uint16_t* indexes) {
  return find_by_masks<avx2_mask>(bytes, indexes);
}

#endif

}  // namespace

std::optional<std::vector<std::uint16_t>> LineScanner::summarize(std::string_view bytes) const {
  constexpr std::size_t shortest_lines = 16;
  std::vector<std::uint16_t> summary;
  std::array<std::uint16_t, block_bytes> indexes;
  for (std::size_t done = 0; done < bytes.size(); done += block_bytes) {
    const std::string_view block = bytes.substr(done, block_bytes);
    const std::span breaks(indexes.data(), find_breaks_(block, indexes.data()));
    if (summary.size() + breaks.size() > bytes.size() / shortest_lines) return std::nullopt;
    if (done == 0) summary.reserve((breaks.size() + 2) * (bytes.size() / block_bytes));
    for (std::uint16_t& index : breaks) index += block[index] == '\r' ? cr_bit : 0;
    summary.push_back(static_cast<std::uint16_t>(breaks.size()));
    summary.insert(summary.end(), breaks.begin(), breaks.end());
  }
  return summary;
}

std::span<const BreakFinder> break_finders() {
#ifdef __x86_64__
  static constexpr std::array<BreakFinder, 3> finders{find_with_avx2, find_with_sse2, find_portably};
  return std::span(finders).subspan(__builtin_cpu_supports("avx2") ? 0 : 1);
#else
  static constexpr std::array<BreakFinder, 1> finders{find_portably};
  return finders;
#endif
}

}  // namespace sluice::standard_module
