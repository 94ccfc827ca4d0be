#pragma once

// Turns the properties that describe a CSV dialect into a Dialect, for the CSV reader, writer and lookup services.

#include <string>
#include <vector>

#include <sluice/flows/sdk/charsets.hpp>
#include <sluice/flows/sdk/csv.hpp>
#include <sluice/flows/sdk/setup.hpp>

namespace sluice::records_module {

/// Immutable, and safe to use from several threads.
class CsvDialectProperties {
 public:
  static constexpr auto format_property = "CSV Format";

  static std::vector<PropertySpec> properties();
  /// `Skip Top Rows`, which only readers have.
  static PropertySpec skip_property();

  explicit CsvDialectProperties(Setup& setup);

  /// The dialect for one flowfile. Throws Error if an expression gives an invalid separator, quote or other character.
  formats::csv::Dialect of(const Scope& scope) const;

  const std::string& format() const { return format_; }
  bool is_custom() const { return format_ == "custom"; }
  const codecs::ContentCharset& charset() const { return charset_; }

 private:
  formats::csv::Dialect with_special_characters(const Scope& scope) const;

  std::string format_;
  codecs::ContentCharset charset_;
  formats::csv::Dialect fixed_;
  Expression separator_;
  Expression quote_;
  Expression escape_;
  Expression comment_;
  Expression skipped_lines_;
};

}  // namespace sluice::records_module
