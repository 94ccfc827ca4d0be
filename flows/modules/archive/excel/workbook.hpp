#pragma once

// What the sheets of a workbook share: their list, the date system, the number formats and the strings.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/flows/modules/archive/excel/number_formats.hpp>
#include <sluice/flows/modules/archive/excel/package.hpp>
#include <sluice/flows/modules/archive/excel/shared_strings.hpp>

namespace sluice::archive_module::excel {

struct Sheet {
  std::string name;
  std::string part;
  std::string stored_name;  ///< still escaped
};

/// A reference from one part to another, or to an address. The format calls it a relationship.
struct PartLink {
  std::string id;
  std::string type;  ///< a URI
  std::string target;

  bool is(std::string_view kind) const { return std::string_view(type).substr(type.rfind('/') + 1) == kind; }
};

/// Those that start at a part, or with an empty name at the package.
std::vector<PartLink> links_of(const Package& package, const std::string& part);

/// Any call throws Error if the content is at fault. Not thread-safe.
class Workbook {
 public:
  explicit Workbook(Content content);

  const Package& package() const { return package_; }
  bool counts_from_1904() const { return counts_from_1904_; }

  /// Whether it has the namespaces of Strict Open XML.
  bool is_strict() const { return is_strict_; }

  /// The names of those parts. Empty if it has none.
  const std::string& styles_part() const { return styles_part_; }
  const std::string& theme_part() const { return theme_part_; }

  /// The sheets in a list of names with commas between them, in its order. If it is blank, all that have cells.
  std::vector<Sheet> sheets(std::string_view names) const;

  FormatKind format_of(std::uint64_t style) const {
    return style < formats_.size() ? formats_[style] : FormatKind::number;
  }

  /// Replaces the index of a shared string by that string, still escaped.
  void resolve_string(std::string& text);

  /// Reads the shared strings to their end, where a checksum shows whether those that were used are sound.
  void verify_strings();

 private:
  void read_sheets(const std::string& part);
  void read_formats();

  Package package_;
  std::vector<Sheet> sheets_;
  bool counts_from_1904_ = false;
  bool is_strict_ = false;
  std::string styles_part_;
  std::string theme_part_;
  std::vector<FormatKind> formats_;  ///< for each style
  std::optional<SharedStrings> strings_;
};

}  // namespace sluice::archive_module::excel
