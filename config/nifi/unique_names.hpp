#pragma once

// Turns the names in a NiFi export, which may repeat or hold any character, into names that a flow file accepts.

#include <map>
#include <set>
#include <string>
#include <string_view>

namespace sluice::nifi {

/// Returns each name only once.
class UniqueNames {
 public:
  /// The name on one line, cut to `max_bytes`, and with `separator` and a number if it is taken.
  std::string take(std::string_view name, std::size_t max_bytes = 200, char separator = ' ');

 private:
  std::set<std::string> taken_;
  std::map<std::string, std::size_t> repeats_;
};

/// The name's letters and digits, in lower case, with `separator` for each run of other characters between them.
std::string slug(std::string_view name, std::string_view separator);

}  // namespace sluice::nifi
