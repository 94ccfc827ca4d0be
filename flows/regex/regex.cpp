#include <algorithm>
#include <ctime>
#include <limits>

#include <unicode/uchar.h>

#include <sluice/flows/base/icu.hpp>
#include <sluice/flows/base/interruption.hpp>
#include <sluice/flows/base/text.hpp>
#include <sluice/flows/regex/engine.hpp>
#include <sluice/flows/regex/regex.hpp>
#include <sluice/flows/regex/translation.hpp>

namespace sluice {

using regex::Engine;

struct Regex::Compiled {
  [[noreturn]] void give_up(std::string_view text) const {
    throw Error("gave up matching \"{}\" against {} bytes of text: rewrite the pattern so that it backtracks less",
                printable(source), text.size());
  }

  const Engine& engine_for(bool is_ascii) const { return is_ascii && ascii_engine ? *ascii_engine : *engine; }

  /// One call of the engine, with all the steps that it may have.
  bool run(Engine::Search search, bool is_ascii, std::span<std::size_t> bounds) const {
    constexpr std::size_t base_steps = 50'000'000;
    constexpr std::size_t steps_per_byte = 10;
    // Short texts all get the same limit, which then need not be set again.
    constexpr std::size_t short_text_bytes = 4096;
    search.max_steps = static_cast<std::uint32_t>(
        std::min<std::size_t>(base_steps + steps_per_byte * std::max(search.text.size(), short_text_bytes),
                              std::numeric_limits<std::int32_t>::max()));
    const Engine::Result result = engine_for(is_ascii).run(search, bounds);
    check_interruption();
    if (result == Engine::Result::too_hard) give_up(search.text);
    return result == Engine::Result::found;
  }

  std::string source;
  std::vector<std::string> groups;
  std::unique_ptr<Engine> engine;
  std::unique_ptr<Engine> ascii_engine;  ///< gives the same results sooner; may be null
  bool searches_at_once;
};

namespace {

constexpr std::size_t nowhere = std::string_view::npos;

// PCRE2 counts steps afresh at each start, so its limit alone lets a search take quadratic time or worse. A search
// therefore goes a window of starts at a time, with few steps for each, and looks at the clock in between.
constexpr std::size_t window_bytes = 2048;
constexpr std::uint32_t hasty_steps = 10'000;
constexpr double base_seconds = 2;
constexpr double seconds_per_byte = 1e-6;

// Reading the clock costs as much as several matches.
constexpr unsigned effort_between_checks = 64;
constexpr unsigned effort_of_a_miss = 8;

double thread_seconds() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) * 1e-9;
}

/// The start of the first character after `position`.
std::size_t after(std::string_view text, std::size_t position) {
  ++position;
  while (position < text.size() && U8_IS_TRAIL(text[position])) ++position;
  return position;
}

bool is_digit_first(std::string_view text) { return !text.empty() && text.front() >= '0' && text.front() <= '9'; }

/// Reads what follows a `$` in a replacement.
std::size_t take_group(std::string_view& text, const std::vector<std::string>& groups) {
  if (const std::size_t end = text.starts_with('{') ? text.find('}') : nowhere; end != nowhere && end > 1) {
    const auto found = std::ranges::find(groups, text.substr(1, end - 1));
    text.remove_prefix(end + 1);
    if (found != groups.end()) return static_cast<std::size_t>(found - groups.begin()) + 1;
  }
  std::optional<std::size_t> number;
  for (; is_digit_first(text); text.remove_prefix(1)) {
    const std::size_t longer = number.value_or(0) * 10 + static_cast<std::size_t>(text.front() - '0');
    if (longer > groups.size()) break;
    number = longer;
  }
  if (!number) throw Error("a $ in the replacement names no group of the pattern: write \\$ for a plain one");
  return *number;
}

}  // namespace

Regex::Regex(std::string_view pattern, RegexFlags flags) {
  try {
    regex::Translation translation = regex::translate(pattern, flags);
    auto engine = Engine::compile(translation.pattern);
    auto ascii_engine = Engine::compile_for_ascii(regex::translate(pattern, flags, regex::Subject::ascii).pattern);
    if (ascii_engine && ascii_engine->searches_at_once() != engine->searches_at_once()) ascii_engine.reset();
    const bool at_once = engine->searches_at_once() || translation.has_start_anchor;
    compiled_ = std::make_shared<Compiled>(Compiled{std::string(pattern), std::move(translation.groups),
                                                    std::move(engine), std::move(ascii_engine), at_once});
  } catch (const Error& error) {
    throw Error("\"{}\" is no regular expression: {}", printable(pattern), error.what());
  }
}

std::string Regex::quote(std::string_view text) {
  std::string pattern;
  append_quoted(text, pattern);
  return pattern;
}

void Regex::append_quoted(std::string_view text, std::string& pattern) {
  constexpr std::string_view digits = "0123456789abcdef";
  for (const char c : text) {
    // Digits too, which could extend a back-reference or a count before them.
    if (static_cast<unsigned char>(c) >= 0x80 || u_isalpha(c) != 0) {
      pattern += c;
    } else {
      pattern += {'\\', 'x', digits[static_cast<std::size_t>(c / 16)], digits[static_cast<std::size_t>(c % 16)]};
    }
  }
}

bool Regex::matches(std::string_view text) const {
  const Utf8Form form = check_utf8(text);
  if (form == Utf8Form::malformed) return Matcher(*this, text, form).matches();
  return compiled_->run({.text = text, .is_whole = true}, form == Utf8Form::ascii, {});
}

bool Regex::is_found_in(std::string_view text) const { return Matcher(*this, text).find(); }

const std::vector<std::string>& Regex::groups() const { return compiled_->groups; }

// NOLINTNEXTLINE(*-member-init): a match writes the bounds before they are read
Matcher::Matcher(const Regex& regex, std::string_view text, Utf8Form form) : compiled_(*regex.compiled_) {
  const std::size_t count = 2 * (compiled_.groups.size() + 1);
  if (count > few_bounds_.size()) many_bounds_.resize(count);
  bounds_ = {many_bounds_.empty() ? few_bounds_.data() : many_bounds_.data(), count};
  reset(text, form);
}

void Matcher::reset(std::string_view text, Utf8Form form) {
  is_ascii_ = form == Utf8Form::ascii;
  text_ = text;
  from_ = 0;
  effort_ = 0;
  deadline_.reset();
  repairs_.clear();
  if (form != Utf8Form::malformed) return;
  repaired_.clear();
  for (std::size_t position = 0; position < text.size();) {
    const std::size_t start = position;
    const bool is_malformed = next_character(text, position) < 0;
    repaired_ += is_malformed ? "\uFFFD" : text.substr(start, position - start);
    if (is_malformed) repairs_.emplace_back(repaired_.size(), position);
  }
}

void Matcher::restore_bounds() {
  if (repairs_.empty()) return;
  for (std::size_t& bound : bounds_) {
    const auto next = std::ranges::upper_bound(repairs_, std::pair(bound, nowhere));
    if (bound != nowhere && next != repairs_.begin()) bound = bound - std::prev(next)->first + std::prev(next)->second;
  }
}

bool Matcher::matches() {
  if (!compiled_.run({.text = searched(), .is_whole = true}, is_ascii_, bounds_)) return false;
  restore_bounds();
  return true;
}

bool Matcher::find() {
  if (from_ > searched().size() || !search()) return false;
  from_ = end() > begin() ? end() : after(searched(), end());
  restore_bounds();
  charge(1);
  return true;
}

bool Matcher::search() {
  const std::string_view text = searched();
  if (compiled_.searches_at_once) return compiled_.run({text, false, from_, text.size()}, is_ascii_, bounds_);
  while (from_ <= text.size()) {
    const std::size_t next_window = after(text, std::min(from_ + window_bytes, text.size()));
    const Engine::Result result =
        compiled_.engine_for(is_ascii_).run({text, false, from_, next_window - 1, hasty_steps}, bounds_);
    if (result == Engine::Result::found) return true;
    for (; result == Engine::Result::too_hard && from_ < next_window; from_ = after(text, from_)) {
      if (compiled_.run({text, false, from_, from_}, is_ascii_, bounds_)) return true;
      charge(effort_of_a_miss);
    }
    from_ = next_window;
    charge(effort_of_a_miss);
  }
  return false;
}

void Matcher::charge(unsigned effort) {
  effort_ += effort;
  if (effort_ < effort_between_checks) return;
  effort_ = 0;
  check_interruption();
  const double now = thread_seconds();
  if (!deadline_) deadline_ = now + base_seconds + seconds_per_byte * static_cast<double>(text_.size());
  if (now > *deadline_) compiled_.give_up(text_);
}

void Matcher::expand(std::string_view replacement, std::string& out) const {
  while (!replacement.empty()) {
    const char c = replacement.front();
    replacement.remove_prefix(1);
    if (c == '$') {
      out += group(take_group(replacement, compiled_.groups)).value_or("");
    } else if (c != '\\') {
      out += c;
    } else if (replacement.empty()) {
      throw Error("the replacement ends in a \\: write \\\\ for a plain one");
    } else {
      out += replacement.front();
      replacement.remove_prefix(1);
    }
  }
}

}  // namespace sluice
