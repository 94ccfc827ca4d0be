#include <algorithm>

#include <sluice/flows/modules/archive/excel/csv_predecessor.hpp>
#include <sluice/flows/modules/archive/excel/sheet_export.hpp>
#include <sluice/flows/modules/archive/excel/workbook_properties.hpp>
#include <sluice/flows/sdk/encoding.hpp>
#include <sluice/flows/sdk/splitting/extracting_splitter.hpp>
#include <sluice/flows/sdk/splitting/splitter.hpp>

namespace sluice::archive_module {
namespace {

/// What one call of SheetExport::advance() costs, as bytes to parse.
constexpr std::uint64_t advance_bytes = kibibytes(128).bytes;

class SheetExtractor final : public FragmentExtractor {
 public:
  SheetExtractor(Content content, std::string filename, std::string sheet_names, std::size_t first)
      : filename_(std::move(filename)),
        sheet_names_(std::move(sheet_names)),
        workbook_(std::move(content)),
        sheets_(workbook_.sheets(sheet_names_)),
        index_(first),
        room_bytes_(workbook_.package().max_expanded_bytes()) {}

  bool advance(FragmentBuilder& builder) override {
    if (index_ == sheets_.size()) {
      workbook_.verify_strings();
      return false;
    }
    if (!export_) {
      writer_ = std::make_unique<excel::PackageWriter>(room_bytes_);
      export_ = std::make_unique<excel::SheetExport>(workbook_, sheets_[index_], *writer_);
    }
    const bool has_more = export_->advance();
    builder.count_work(advance_bytes);
    if (const std::string output = writer_->take_output(); !output.empty()) builder.write(output);
    if (has_more) return true;

    const std::size_t dot = std::min(filename_.rfind('.'), filename_.size());
    builder.complete({{"filename", fmt::format("{}-{}{}", filename_.substr(0, dot), index_, filename_.substr(dot))},
                      {"sheetname", sheets_[index_].name},
                      {"total.rows", std::to_string(export_->row_count())}});
    export_.reset();
    ++index_;
    return true;
  }

  std::string bookmark() const override { return Encoder().number(index_).take(); }
  std::string plan() const override { return Encoder().text(filename_).text(sheet_names_).take(); }

 private:
  std::string filename_;
  std::string sheet_names_;
  excel::Workbook workbook_;
  std::vector<excel::Sheet> sheets_;
  std::size_t index_;
  std::uint64_t room_bytes_;
  std::unique_ptr<excel::PackageWriter> writer_;
  std::unique_ptr<excel::SheetExport> export_;
};

class SplitExcel final : public ExtractingSplitter {
 public:
  explicit SplitExcel(Setup& setup)
      : ExtractingSplitter(setup, "split", 0), sheets_(setup.expression(excel::required_sheets)) {
    excel::check_workbook_properties(setup);
  }

 private:
  std::unique_ptr<FragmentExtractor> extractor(const FlowFile& flowfile) const override {
    return std::make_unique<SheetExtractor>(flowfile.content(), flowfile.get("filename").text(), sheets_.text(flowfile),
                                            0);
  }

  std::unique_ptr<FragmentExtractor> extractor_at(const Content& content, std::string_view bookmark,
                                                  std::string_view plan) const override {
    Decoder in(plan);
    std::string filename(in.text());
    return std::make_unique<SheetExtractor>(content, std::move(filename), std::string(in.text()),
                                            bookmark.empty() ? 0 : Decoder(bookmark).number());
  }

  Expression sheets_;
};

}  // namespace

Spec split_excel_spec() {
  return {
      .type = "SplitExcel",
      .summary = "Makes a workbook of each sheet of an Excel workbook (`.xlsx`).",
      .details =
          "Each has its sheet's values, cell styles, column widths, merged cells and hyperlinks. A formula is "
          "replaced by its stored result, if it has one. Charts, pictures, comments, conditional formats and "
          "fonts within a cell are left out. It streams, and has the limits of "
          "[ExcelReader](reference/record-formats.md#excel).",
      .properties = excel::workbook_properties(),
      .relationships = {{"split", "A workbook for each sheet, in order."},
                        {"original", "The input, after its last sheet."},
                        {"failure", "An input that is no `.xlsx` workbook, is damaged, or is past a limit."}},
      .writes = fragment_attribute_specs({{"filename", "From `a.xlsx`: `a-0.xlsx`, `a-1.xlsx` and so on."},
                                          {"sheetname", "The sheet's name."},
                                          {"total.rows", "How many rows the sheet stores, with its header."}},
                                         0),
      .example = "{}",
      .create = construct<SplitExcel>,
      .nifi = {.dropped_keys = {{"Password", "*"}}, .predecessors = {excel::csv_predecessor()}},
  };
}

}  // namespace sluice::archive_module
