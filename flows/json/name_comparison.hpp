#pragma once

// Compares the names of members. Most are a few bytes long, and calling memcmp() takes longer than comparing them.

#include <cstdint>
#include <cstring>
#include <string_view>

namespace sluice::json {

inline bool is_same_name(std::string_view one, std::string_view other) {
  const std::size_t size = one.size();
  if (size != other.size()) return false;
  const auto have_same_ends = [&](auto word) {
    constexpr std::size_t bytes = sizeof word;
    return std::memcmp(one.data(), other.data(), bytes) == 0 &&
           std::memcmp(one.data() + size - bytes, other.data() + size - bytes, bytes) == 0;
  };
  if (size > 16) return one == other;
  if (size >= 8) return have_same_ends(std::uint64_t());
  if (size >= 4) return have_same_ends(std::uint32_t());
  if (size >= 2) return have_same_ends(std::uint16_t());
  return size == 0 || one.front() == other.front();
}

}  // namespace sluice::json
