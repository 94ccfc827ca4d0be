#pragma once

// Makes a workbook of one sheet of another. It has that sheet's values and formatting, and no text of the others.

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include <sluice/flows/modules/archive/excel/package_writer.hpp>
#include <sluice/flows/modules/archive/excel/workbook.hpp>

namespace sluice::archive_module::excel {

/// It must not outlive the workbook or the writer. Any call may throw Error.
class SheetExport final : private PartParser {
 public:
  SheetExport(Workbook& workbook, const Sheet& sheet, PackageWriter& writer);

  /// Writes a little more. Returns false once the new workbook is complete.
  bool advance();

  std::uint64_t row_count() const { return row_count_; }

 private:
  struct CopiedPart {
    std::string source;
    std::string name;
  };

  void write_lists(const Sheet& sheet);
  void write_part(const std::string& name, const std::string& xml);

  void start(std::string_view name, const XmlAttributes& attributes) override;
  void end(std::string_view name) override;
  void characters(std::string_view text) override;
  void end_cell();

  Workbook& workbook_;
  PackageWriter& writer_;
  std::vector<CopiedPart> to_copy_;
  std::unique_ptr<formats::archives::EntryReader> copying_;

  std::string xml_;  ///< of the new sheet, and not yet written
  std::size_t depth_ = 0;
  bool is_kept_ = false;  ///< whether the current child of the root is
  std::uint64_t row_count_ = 0;

  ValueElements elements_;
  bool is_in_cell_ = false;
  bool is_in_formula_ = false;
  std::string type_;
  std::string value_;
  std::string formula_;
};

}  // namespace sluice::archive_module::excel
