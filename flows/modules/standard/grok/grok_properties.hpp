#pragma once

// What ExtractGrok and GrokReader share: properties that hold either text or a file's path, and what is compiled from
// them.

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include <sluice/flows/modules/standard/grok/grok.hpp>
#include <sluice/flows/sdk/setup.hpp>
#include <sluice/flows/sdk/watched_file.hpp>

namespace sluice::standard_module {

inline constexpr auto grok_patterns_property = "Grok Patterns";

PropertySpec grok_patterns_spec(Expressions expressions);

/// A property with lines of text, or with the path of a file that has them. Safe to use from several threads.
class TextOrFile {
 public:
  TextOrFile(Setup& setup, const char* property, bool is_path);

  /// Null if it is a path.
  const std::shared_ptr<const std::string>& text() const { return text_; }

  /// The same pointer for as long as the bytes are the same. Throws Outage.
  std::shared_ptr<const std::string> get(Environment& environment) const {
    return text_ ? text_ : file_->get(environment);
  }

 private:
  std::shared_ptr<const std::string> text_;
  std::optional<WatchedFile<std::string>> file_;
};

/// Whether the value of `Grok Patterns` is a path. If not, it is empty or starts with a definition or a comment.
bool is_pattern_path(std::string_view value);

/// Throws Error, with the property's name.
GrokPatterns parse_patterns_property(std::string_view bytes);

/// What is compiled from the patterns and the expressions, and compiled again when a file with either changes. Safe to
/// use from several threads.
template <class Compiled>
class GrokProperties {
 public:
  /// Throws Error.
  using Compile = std::function<Compiled(std::string_view expressions, const GrokPatterns& patterns)>;

  /// Refuses what is not valid, unless it takes a file to tell.
  GrokProperties(Setup& setup, const char* expressions_property, bool is_path, Compile compile)
      : property_(expressions_property),
        expressions_(setup, expressions_property, is_path),
        patterns_(setup, grok_patterns_property, is_pattern_path(setup.text(grok_patterns_property))),
        compile_(std::move(compile)) {
    if (!patterns_.text()) return;
    const GrokPatterns patterns = parse_patterns_property(*patterns_.text());
    try {
      if (expressions_.text()) fixed_ = std::make_shared<Compiled>(compile_(*expressions_.text(), patterns));
    } catch (const Error& error) {
      setup.refuse(property_, error.what());
    }
  }

  /// Null if it depends on a file.
  const std::shared_ptr<const Compiled>& fixed() const { return fixed_; }

  /// Throws Outage while a file is missing or not valid.
  std::shared_ptr<const Compiled> from_files(Environment& environment) const {
    std::pair sources(expressions_.get(environment), patterns_.get(environment));
    const std::scoped_lock lock(mutex_);
    if (sources == sources_) return compiled_;
    try {
      compiled_ = std::make_shared<Compiled>(compile_(*sources.first, parse_patterns_property(*sources.second)));
    } catch (const Error& error) {
      throw Outage("{} cannot be compiled: {}", property_, error.what());
    }
    sources_ = std::move(sources);
    return compiled_;
  }

 private:
  const char* property_;
  TextOrFile expressions_;
  TextOrFile patterns_;
  Compile compile_;
  std::shared_ptr<const Compiled> fixed_;

  mutable std::mutex mutex_;
  mutable std::pair<std::shared_ptr<const std::string>, std::shared_ptr<const std::string>> sources_;
  mutable std::shared_ptr<const Compiled> compiled_;
};

}  // namespace sluice::standard_module
