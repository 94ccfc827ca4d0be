#pragma once

// The interface to the libraries that run a translated pattern: PCRE2, and ICU for the few patterns that PCRE2 refuses.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace sluice::regex {

/// Runs a Translation::pattern on valid UTF-8. Safe to use from several threads.
class Engine {
 public:
  struct Search {
    std::string_view text;
    bool is_whole = false;
    std::size_t first_start = 0;  ///< at the start of a character
    std::size_t last_start = 0;   ///< ignored if searches_at_once()
    std::uint32_t max_steps = 0;  ///< for each start
  };

  enum class Result { found, absent, too_hard };

  /// Throws Error.
  static std::unique_ptr<Engine> compile(const std::string& pattern);

  /// For a translation for Subject::ascii, which is then run on such text alone. Null if PCRE2 refuses it.
  static std::unique_ptr<Engine> compile_for_ascii(const std::string& pattern);

  virtual ~Engine() = default;

  /// Whether `max_steps` bounds a whole search, however many starts it has.
  virtual bool searches_at_once() const = 0;

  /// On a match, fills `bounds` with the begin and end of each group, or `npos`, as far as there is room.
  virtual Result run(const Search& search, std::span<std::size_t> bounds) const = 0;
};

}  // namespace sluice::regex
