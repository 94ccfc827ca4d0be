#pragma once

// The kinds of made-up value that GenerateRecord offers. All but `Boolean.bool` are NiFi's too.

#include <cstdint>
#include <random>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/flows/sdk/record_schema.hpp>

namespace sluice::records_module {

/// Random numbers, and the time that dates are near to. Not thread-safe.
struct RandomSource {
  /// Both ends are included.
  std::int64_t between(std::int64_t least, std::int64_t most) {
    return std::uniform_int_distribution<std::int64_t>(least, most)(engine);
  }

  std::size_t below(std::size_t count) { return std::uniform_int_distribution<std::size_t>(0, count - 1)(engine); }

  std::mt19937_64 engine;
  std::int64_t now_seconds = 0;  ///< since 1970
};

struct ValueKind {
  std::string_view name;  ///< such as `Name.firstName`
  records::TypeKind type = records::TypeKind::string;

  /// For a string or a boolean: one of these is taken. In it, `{Name}` is a value of that kind, `#` a digit, `%` a
  /// digit other than 0, `^` a capital letter, and `*` a hexadecimal digit.
  std::vector<std::string_view> patterns;

  /// For an integer its range, and for a date its range in days from today.
  std::int64_t least = 0;
  std::int64_t most = 0;

  records::Value make(RandomSource& random, records::Arena& arena) const;
};

/// Sorted by name. Those whose name has no dot are only parts of others.
std::span<const ValueKind> value_kinds();

/// The name must be that of one of them.
const ValueKind& value_kind(std::string_view name);

}  // namespace sluice::records_module
