#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <sluice/flows/codecs/content_charset.hpp>

namespace sluice::formats::csv {

/// How one content is spelled. The marks are one character each, or empty for none.
struct Dialect {
  std::string separator = ",";
  std::string quote = "\"";
  std::string escape;
  std::string comment;
  std::string row_end = "\n";
  std::optional<std::string> null_text;
  bool trims = false;
  bool trims_unquoted = false;
  /// The flow names no separator, so a first row with no comma may show it to be a semicolon or a tab.
  bool detects_separator = false;
  std::uint64_t skipped_lines = 0;  ///< at the top
};

/// Ends a message about a first row that does not look like a header.
inline constexpr auto title_advice = "; if a title stands above the header, set Skip Top Rows";

/// The properties that CSV readers and writers share.
class DialectProperties {
 public:
  static constexpr auto format_property = "CSV Format";

  static std::vector<PropertySpec> properties();
  /// `Skip Top Rows`, which only readers have.
  static PropertySpec skip_property();

  explicit DialectProperties(Setup& setup);

  /// Throws Error if an expression gives a mark that will not do.
  Dialect of(const Scope& scope) const;

  const std::string& format() const { return format_; }
  bool is_custom() const { return format_ == "custom"; }
  const codecs::ContentCharset& charset() const { return charset_; }

 private:
  Dialect marks_of(const Scope& scope) const;

  std::string format_;
  codecs::ContentCharset charset_;
  Dialect fixed_;
  Expression separator_;
  Expression quote_;
  Expression escape_;
  Expression comment_;
  Expression skipped_lines_;
};

}  // namespace sluice::formats::csv
