#include <algorithm>
#include <array>

#include <sluice/flows/modules/archive/excel/sheet_export.hpp>

namespace sluice::archive_module::excel {
namespace {

constexpr std::size_t chunk_bytes = kibibytes(32).bytes;

constexpr std::string_view declaration = R"(<?xml version="1.0" encoding="UTF-8" standalone="yes"?>)";

/// The children of a sheet's root that are copied. The others need parts or sheets that the new workbook lacks, or only
/// concern printing and editing.
constexpr auto kept_elements =
    std::to_array<std::string_view>({"sheetFormatPr", "cols", "sheetData", "mergeCells", "hyperlinks"});

std::string escaped(std::string_view text) {
  std::string out;
  formats::xml::append_escaped(out, text, "<>&\"\t\n\r", "<>&\"");
  return out;
}

/// Also the start of each link's type.
std::string_view link_namespace(const Workbook& workbook) {
  return workbook.is_strict() ? "http://purl.oclc.org/ooxml/officeDocument/relationships"
                              : "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
}

std::string root_tag(const Workbook& workbook, std::string_view name) {
  return fmt::format(R"(<{} xmlns="{}" xmlns:r="{}">)", name,
                     workbook.is_strict() ? "http://purl.oclc.org/ooxml/spreadsheetml/main"
                                          : "http://schemas.openxmlformats.org/spreadsheetml/2006/main",
                     link_namespace(workbook));
}

std::string link_list(std::string_view links) {
  return fmt::format(
      R"(<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">{}</Relationships>)",
      links);
}

}  // namespace

SheetExport::SheetExport(Workbook& workbook, const Sheet& sheet, PackageWriter& writer)
    : PartParser(workbook.package(), sheet.part), workbook_(workbook), writer_(writer) {
  write_lists(sheet);
  write_part("xl/worksheets/sheet1.xml", root_tag(workbook_, "worksheet"));
}

void SheetExport::write_part(const std::string& name, const std::string& xml) {
  writer_.begin_part(name);
  writer_.write(declaration);
  writer_.write(xml);
}

void SheetExport::write_lists(const Sheet& sheet) {
  std::string types;
  // Declares a part in the folder `xl`, and returns a link to it.
  const auto add = [&](std::string_view kind, std::string_view media_type, std::string_view target) {
    types += fmt::format(
        R"(<Override PartName="/xl/{}" ContentType="application/vnd.openxmlformats-officedocument.{}+xml"/>)", target,
        media_type);
    return fmt::format(R"(<Relationship Id="{0}" Type="{1}/{0}" Target="{2}{3}"/>)", kind, link_namespace(workbook_),
                       kind == "officeDocument" ? "xl/" : "", target);
  };
  const std::string root = add("officeDocument", "spreadsheetml.sheet.main", "workbook.xml");
  std::string links = add("worksheet", "spreadsheetml.worksheet", "worksheets/sheet1.xml");
  if (!workbook_.styles_part().empty()) {
    links += add("styles", "spreadsheetml.styles", "styles.xml");
    to_copy_.push_back({workbook_.styles_part(), "xl/styles.xml"});
  }
  if (!workbook_.theme_part().empty()) {
    links += add("theme", "theme", "theme/theme1.xml");
    to_copy_.push_back({workbook_.theme_part(), "xl/theme/theme1.xml"});
  }
  write_part("[Content_Types].xml",
             R"(<Types xmlns="http://schemas.openxmlformats.org/package/2006/content-types">)"
             R"(<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>)"
             R"(<Default Extension="xml" ContentType="application/xml"/>)" +
                 types + "</Types>");
  write_part("_rels/.rels", link_list(root));
  write_part("xl/_rels/workbook.xml.rels", link_list(links));
  write_part("xl/workbook.xml",
             fmt::format(R"({}<workbookPr date1904="{:d}"/><sheets><sheet name="{}" sheetId="1" r:id="worksheet"/>)"
                         "</sheets></workbook>",
                         root_tag(workbook_, "workbook"), workbook_.counts_from_1904(), escaped(sheet.stored_name)));

  std::string hyperlinks;
  for (const PartLink& link : links_of(workbook_.package(), sheet.part)) {
    if (!link.is("hyperlink")) continue;
    hyperlinks += fmt::format(R"(<Relationship Id="{}" Type="{}" Target="{}" TargetMode="External"/>)",
                              escaped(link.id), escaped(link.type), escaped(link.target));
  }
  if (!hyperlinks.empty()) write_part("xl/worksheets/_rels/sheet1.xml.rels", link_list(hyperlinks));
}

bool SheetExport::advance() {
  if (parse_chunk()) {
    writer_.write(xml_);
    xml_.clear();
  } else if (copying_) {
    std::array<char, chunk_bytes> buffer;
    const std::size_t size = copying_->read(buffer);
    writer_.write({buffer.data(), size});
    if (size == 0) copying_.reset();
  } else if (!to_copy_.empty()) {
    copying_ = workbook_.package().open(to_copy_.back().source);
    writer_.begin_part(to_copy_.back().name);
    to_copy_.pop_back();
  } else {
    writer_.finish();
    return false;
  }
  return true;
}

void SheetExport::start(std::string_view name, const XmlAttributes& attributes) {
  if (++depth_ == 2) is_kept_ = std::ranges::count(kept_elements, name) > 0;
  if (!is_kept_) return;
  if (is_in_cell_) {
    elements_.start(name);
    is_in_formula_ = name == "f";
    if (name == "is") value_.clear();
    return;
  }
  is_in_cell_ = name == "c";
  if (name == "row") ++row_count_;
  xml_.append("<").append(name);
  for (std::size_t index = 0; index < attributes.size(); ++index) {
    const std::string_view key = attributes.name(index);
    const bool is_link = name == "hyperlink" && key == "id";
    if (is_in_cell_ ? key != "r" && key != "s" : attributes.has_prefix(index) && !is_link) continue;
    xml_.append(is_link ? " r:" : " ").append(key).append("=\"").append(escaped(attributes.value(index))).append("\"");
  }
  if (is_in_cell_) {
    type_ = attributes.find("t");
  } else {
    xml_ += '>';
  }
}

void SheetExport::end(std::string_view name) {
  elements_.end(name);
  is_in_formula_ = false;
  if (--depth_ == 0) {
    xml_ += "</worksheet>";
  } else if (is_in_cell_) {
    if (name == "c") end_cell();
  } else if (is_kept_) {
    xml_.append("</").append(name).append(">");
  }
}

void SheetExport::end_cell() {
  if (type_ == "s") workbook_.resolve_string(value_);
  const bool is_text = type_ == "s" || type_ == "str" || type_ == "inlineStr";
  if (value_.empty()) {
    // A formula with no stored result is all that the cell has.
    xml_ += is_text || formula_.empty() ? "/>" : "><f>" + escaped(formula_) + "</f></c>";
  } else if (is_text) {
    xml_.append(R"( t="inlineStr"><is><t xml:space="preserve">)").append(escaped(value_)).append("</t></is></c>");
  } else {
    if (!type_.empty()) xml_.append(" t=\"").append(escaped(type_)).append("\"");
    xml_.append("><v>").append(escaped(value_)).append("</v></c>");
  }
  is_in_cell_ = false;
  value_.clear();
  formula_.clear();
  if (xml_.size() < chunk_bytes) return;
  writer_.write(xml_);
  xml_.clear();
}

void SheetExport::characters(std::string_view text) {
  if (is_in_formula_) formula_ += text;
  if (elements_.is_in_value()) value_ += text;
  limit_row_size(formula_.size() + value_.size());
}

}  // namespace sluice::archive_module::excel
