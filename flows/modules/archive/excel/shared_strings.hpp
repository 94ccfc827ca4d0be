#pragma once

// The texts of cells. Most programs store each once, in a table for the whole workbook, and the cells hold its index.

#include <cstdint>
#include <string>
#include <string_view>

#include <sluice/flows/modules/archive/excel/package.hpp>
#include <sluice/flows/modules/archive/excel/spilling_bytes.hpp>

namespace sluice::archive_module::excel {

/// The most that the cells of one row may hold, and so one text.
inline constexpr ByteSize max_row_size = mebibytes(16);

/// Throws Error if that is past `max_row_size`.
void limit_row_size(std::size_t bytes);

/// Replaces each `_x000D_`, which is how the format writes a character that XML would lose.
void unescape(std::string& text);

/// Follows the elements of a cell or of a shared string, and tells which of their text is its value. That is the text
/// of each run of one font, but not the phonetic guides of Japanese.
class ValueElements {
 public:
  void start(std::string_view name) {
    is_phonetic_ = is_phonetic_ || name == "rPh";
    is_in_value_ = !is_phonetic_ && (name == "v" || name == "t");
  }
  void end(std::string_view name) {
    is_phonetic_ = is_phonetic_ && name != "rPh";
    is_in_value_ = false;
  }
  bool is_in_value() const { return is_in_value_; }

 private:
  bool is_phonetic_ = false;
  bool is_in_value_ = false;
};

/// The table is parsed only as far as it is needed.
class SharedStrings final : public PartParser {
 public:
  using PartParser::PartParser;

  /// Sets `text` to the string at that index, still escaped. Returns false if there is none.
  bool find(std::uint64_t index, std::string& text);

 private:
  void start(std::string_view name, const XmlAttributes& attributes) override;
  void end(std::string_view name) override;
  void characters(std::string_view text) override;

  ValueElements elements_;
  SpillingBytes texts_;
  SpillingBytes ends_;  ///< a 64-bit offset into `texts_` for each string
  std::uint64_t count_ = 0;
  std::uint64_t last_end_ = 0;
};

}  // namespace sluice::archive_module::excel
