// PCRE2 compiles patterns to machine code, and takes nearly all of them. Before its version 10.43 a look-behind must
// have a fixed length, which Java does not ask. Those few patterns go to ICU, which is many times slower.

#include <algorithm>
#include <array>
#include <atomic>
#include <mutex>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <unicode/regex.h>

#include <sluice/flows/base/icu.hpp>
#include <sluice/flows/base/interruption.hpp>
#include <sluice/flows/regex/engine.hpp>

namespace sluice::regex {
namespace {

constexpr std::int32_t max_backtracking_bytes = 64 << 20;

template <auto release>
struct Releaser {
  void operator()(auto* owned) const { release(owned); }
};

template <class Type, auto release>
using Owned = std::unique_ptr<Type, Releaser<release>>;

struct Code {
  explicit operator bool() const { return compiled != nullptr; }

  Owned<pcre2_code, pcre2_code_free> compiled;
  /// pcre2_jit_match() skips the checks of its arguments, but needs machine code. Without that the interpreter runs.
  decltype(&pcre2_match) match = pcre2_match;
};

PCRE2_SPTR bytes_of(std::string_view text) { return reinterpret_cast<PCRE2_SPTR>(text.empty() ? "" : text.data()); }

Code compile_code(const std::string& pattern, std::uint32_t options, int& error) {
  PCRE2_SIZE offset = 0;
  Code code;
  code.compiled.reset(
      pcre2_compile(bytes_of(pattern), pattern.size(), options | PCRE2_DOTALL, &error, &offset, nullptr));
  if (code && pcre2_jit_compile(code.compiled.get(), PCRE2_JIT_COMPLETE) == 0) code.match = pcre2_jit_match;
  return code;
}

/// What a match needs besides its pattern. It is expensive to make, so each thread keeps one.
struct Workspace {
  Workspace() {
    if (!context) throw std::bad_alloc();
    pcre2_jit_stack_assign(context.get(), nullptr, stack.get());
    pcre2_set_heap_limit(context.get(), max_backtracking_bytes >> 10);
  }

  void prepare(std::uint32_t groups, std::uint32_t steps, std::size_t start) {
    if (groups > capacity) {
      capacity = 0;
      data.reset(pcre2_match_data_create(groups, nullptr));
      if (!data) throw std::bad_alloc();
      bounds = pcre2_get_ovector_pointer(data.get());
      capacity = groups;
    }
    if (steps != max_steps) pcre2_set_match_limit(context.get(), max_steps = steps);
    if (start != last_start) pcre2_set_offset_limit(context.get(), last_start = start);
  }

  Owned<pcre2_match_context, pcre2_match_context_free> context{pcre2_match_context_create(nullptr)};
  Owned<pcre2_jit_stack, pcre2_jit_stack_free> stack{pcre2_jit_stack_create(32 << 10, max_backtracking_bytes, nullptr)};
  Owned<pcre2_match_data, pcre2_match_data_free> data;
  const std::size_t* bounds = nullptr;  ///< in `data`
  std::uint32_t capacity = 0;
  std::uint32_t max_steps = 0;
  std::size_t last_start = PCRE2_UNSET;
};

class Pcre final : public Engine {
 public:
  Pcre(std::string pattern, Code code) : pattern_(std::move(pattern)), code_(std::move(code)) {
    std::uint32_t options = 0;
    pcre2_pattern_info(code_.compiled.get(), PCRE2_INFO_ALLOPTIONS, &options);
    pcre2_pattern_info(code_.compiled.get(), PCRE2_INFO_CAPTURECOUNT, &groups_);
    is_anchored_ = (options & PCRE2_ANCHORED) != 0;
    utf_option_ = options & PCRE2_UTF;
  }

  bool searches_at_once() const override { return is_anchored_; }

  Result run(const Search& search, std::span<std::size_t> bounds) const override {
    thread_local Workspace workspace;
    const bool has_last_start = !search.is_whole && search.last_start < search.text.size();
    workspace.prepare(groups_ + 1, search.max_steps, has_last_start ? search.last_start : PCRE2_UNSET);
    const Code& code = search.is_whole ? whole_code() : code_;
    const int status = code.match(code.compiled.get(), bytes_of(search.text), search.text.size(), search.first_start,
                                  PCRE2_NO_UTF_CHECK, workspace.data.get(), workspace.context.get());
    if (status < 0) return status == PCRE2_ERROR_NOMATCH ? Result::absent : Result::too_hard;
    const std::size_t set = std::min(bounds.size(), 2 * static_cast<std::size_t>(status));
    std::fill(std::copy_n(workspace.bounds, set, bounds.begin()), bounds.end(), std::string_view::npos);
    return Result::found;
  }

 private:
  /// The machine code cannot take anchors as an option of the match.
  const Code& whole_code() const {
    if (has_whole_code_.load(std::memory_order_acquire)) return whole_code_;
    const std::scoped_lock lock(mutex_);
    int error = 0;
    if (!whole_code_) whole_code_ = compile_code("(?:" + pattern_ + ")\\z", PCRE2_ANCHORED | utf_option_, error);
    if (!whole_code_) throw Error("the regular expression is too large");
    has_whole_code_.store(true, std::memory_order_release);
    return whole_code_;
  }

  std::string pattern_;
  Code code_;
  std::uint32_t groups_ = 0;
  bool is_anchored_ = false;
  std::uint32_t utf_option_ = 0;
  mutable std::mutex mutex_;
  mutable std::atomic<bool> has_whole_code_ = false;
  mutable Code whole_code_;
};

class Icu final : public Engine {
 public:
  explicit Icu(const std::string& pattern) {
    UErrorCode status = U_ZERO_ERROR;
    pattern_.reset(icu::RegexPattern::compile(icu::UnicodeString::fromUTF8(icu_piece(pattern)), UREGEX_DOTALL, status));
    if (U_FAILURE(status)) throw Error("a look-behind is too long, or holds a back-reference");
  }

  bool searches_at_once() const override { return true; }

  Result run(const Search& search, std::span<std::size_t> bounds) const override {
    constexpr std::uint32_t steps_per_tick = 10'000;
    UErrorCode status = U_ZERO_ERROR;
    const icu::StringPiece piece = icu_piece(search.text);
    const icu::LocalUTextPointer text(utext_openUTF8(nullptr, piece.data(), piece.size(), &status));
    const std::unique_ptr<icu::RegexMatcher> matcher(pattern_->matcher(status));
    if (U_FAILURE(status)) return Result::too_hard;
    matcher->reset(text.getAlias());
    matcher->setTimeLimit(static_cast<std::int32_t>(search.max_steps / steps_per_tick), status);
    matcher->setMatchCallback([](const void*, std::int32_t) -> UBool { return is_interrupted() ? 0 : 1; }, nullptr,
                              status);
    matcher->setStackLimit(max_backtracking_bytes, status);
    const auto start = static_cast<std::int64_t>(search.first_start);
    const bool is_found = (search.is_whole ? matcher->matches(status) : matcher->find(start, status)) != 0;
    if (U_FAILURE(status)) return Result::too_hard;
    for (std::size_t i = 0; is_found && i < bounds.size(); ++i) {
      const auto group = static_cast<std::int32_t>(i / 2);
      bounds[i] =
          static_cast<std::size_t>(i % 2 == 0 ? matcher->start64(group, status) : matcher->end64(group, status));
    }
    return is_found ? Result::found : Result::absent;
  }

 private:
  std::unique_ptr<icu::RegexPattern> pattern_;
};

}  // namespace

std::unique_ptr<Engine> Engine::compile(const std::string& pattern) {
  int error = 0;
  if (Code code = compile_code(pattern, PCRE2_UTF | PCRE2_USE_OFFSET_LIMIT, error))
    return std::make_unique<Pcre>(pattern, std::move(code));
  if (error == PCRE2_ERROR_LOOKBEHIND_NOT_FIXED_LENGTH) return std::make_unique<Icu>(pattern);
  std::array<PCRE2_UCHAR, 256> message{};
  pcre2_get_error_message(error, message.data(), message.size());
  throw Error(reinterpret_cast<const char*>(message.data()));
}

std::unique_ptr<Engine> Engine::compile_for_ascii(const std::string& pattern) {
  int error = 0;
  Code code = compile_code(pattern, PCRE2_USE_OFFSET_LIMIT, error);
  return code ? std::make_unique<Pcre>(pattern, std::move(code)) : nullptr;
}

}  // namespace sluice::regex
