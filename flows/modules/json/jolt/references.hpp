#pragma once

// The ways in which a spec refers back to what has matched: `&`, `$`, `#` and `@`.

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/flows/sdk/errors.hpp>
#include <sluice/flows/sdk/json.hpp>

namespace sluice::json_module::jolt {

/// The spec refers to a level above the top of the document, or to a part that a key lacks.
class BadReference : public Error {
 public:
  using Error::Error;
};

class KeyPattern;

/// A key of the input that a key of the spec has matched.
struct Match {
  std::string_view key;
  const KeyPattern* pattern = nullptr;  ///< gives the parts of the key
  std::size_t matched_children = 0;
};

/// One level of the path from the top of the input to the current value. Each level is a local variable of the walk.
struct MatchStack {
  const MatchStack* outer;
  const json::Value& value;
  Match& match;

  /// Throws BadReference past the top.
  const MatchStack& up(std::size_t levels) const;
};

/// What follows `&` or `$`: nothing, `2` or `(2,1)`.
struct KeyReference {
  /// Takes it from the front of `text`. Throws Error.
  static KeyReference take(std::string_view& text);

  /// Throws BadReference if there is no such level or part.
  std::string_view in(const MatchStack& stack) const;

  std::size_t levels = 0;
  std::size_t part = 0;
};

/// Text with `&` in it.
class KeyTemplate {
 public:
  KeyTemplate() : texts_(1) {}
  explicit KeyTemplate(std::string_view source);

  /// The result may be a view of `buffer`.
  std::string_view in(const MatchStack& stack, std::string& buffer) const {
    return references_.empty() ? std::string_view(texts_.front()) : compose(stack, buffer);
  }

 private:
  std::string_view compose(const MatchStack& stack, std::string& buffer) const;

  std::vector<std::string> texts_;  ///< around the references
  std::vector<KeyReference> references_;
};

struct PathStep;

/// A path such as `a.&1[#2]`.
using DottedPath = std::vector<PathStep>;
DottedPath parse_dotted_path(std::string_view source, std::size_t depth = 0);

/// `@`, `@2`, `@name` or `@(2,a.b)`.
class Lookup {
 public:
  explicit Lookup(std::string_view source, std::size_t depth = 0);

  /// Null if the input has nothing there.
  const json::Value* in(const MatchStack& stack) const;

 private:
  std::size_t levels_ = 0;
  DottedPath path_;
};

struct PathStep {
  enum class Into { object, array, end_of_array };

  /// Nothing if a lookup finds no text or number, or if an index is none. The result may be a view of `buffer`.
  std::optional<std::string_view> key_in(const MatchStack& stack, std::string& buffer) const;

  /// Whether `key` alone gives it, as the name of a member.
  bool is_name() const { return into == Into::object && !lookup; }

  Into into = Into::object;
  KeyTemplate key;  ///< unless it has one of these:
  std::optional<Lookup> lookup;
  std::optional<std::size_t> counted_level;
};

}  // namespace sluice::json_module::jolt
