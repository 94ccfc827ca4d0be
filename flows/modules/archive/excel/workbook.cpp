#include <algorithm>
#include <filesystem>
#include <functional>
#include <map>
#include <set>
#include <utility>

#include <sluice/flows/modules/archive/excel/workbook.hpp>

namespace sluice::archive_module::excel {
namespace {

/// For the parts that are read whole: the lists of sheets, links and styles.
constexpr ByteSize max_list_size = mebibytes(64);

using TagHandler = std::function<void(std::string_view, const XmlAttributes&)>;

void for_each_tag(const Package& package, const std::string& part, const TagHandler& handler) {
  class Tags final : public PartParser {
   public:
    Tags(const Package& source, const std::string& name, const TagHandler& take)
        : PartParser(source, name), take_(take) {}

   private:
    void start(std::string_view name, const XmlAttributes& attributes) override { take_(name, attributes); }

    const TagHandler& take_;
  };
  if (package.size_of(part) > max_list_size.bytes) {
    throw Error("the workbook's part {} takes more than {}", quote(part), to_text(max_list_size));
  }
  for (Tags tags(package, part, handler); tags.parse_chunk();) {
  }
}

std::string target_part(const std::string& source, const PartLink& link) {
  std::string target = link.target;
  std::ranges::replace(target, '\\', '/');
  return (std::filesystem::path(source).parent_path() / target).lexically_normal().relative_path();
}

}  // namespace

std::vector<PartLink> links_of(const Package& package, const std::string& part) {
  const std::filesystem::path path(part);
  const std::string list = path.parent_path() / "_rels" / (path.filename().string() + ".rels");
  std::vector<PartLink> links;
  if (!package.has(list)) return links;
  for_each_tag(package, list, [&](std::string_view name, const XmlAttributes& attributes) {
    if (name != "Relationship" || attributes.find("Type").empty()) return;
    links.push_back({std::string(attributes.find("Id")), std::string(attributes.find("Type")),
                     std::string(attributes.find("Target"))});
  });
  return links;
}

Workbook::Workbook(Content content) : package_(std::move(content)) {
  for (const PartLink& link : links_of(package_, "")) {
    if (!link.is("officeDocument")) continue;
    if (link.target.ends_with(".bin")) throw Error("it is an .xlsb workbook; save it as .xlsx");
    is_strict_ = link.type.starts_with("http://purl.oclc.org/");
    read_sheets(target_part("", link));
    break;
  }
  if (sheets_.empty()) {
    throw Error("it is not an .xlsx workbook: it is {}",
                package_.has("content.xml") ? "an OpenDocument file; save it as .xlsx" : "a zip archive with no sheet");
  }
  if (!styles_part_.empty()) read_formats();
}

void Workbook::read_sheets(const std::string& part) {
  std::map<std::string, std::string, std::less<>> targets;  // empty for a sheet that is only a chart
  for (const PartLink& link : links_of(package_, part)) {
    const std::string target = target_part(part, link);
    targets[link.id] = link.is("worksheet") ? target : "";
    if (link.is("styles")) styles_part_ = target;
    if (link.is("theme") && package_.has(target)) theme_part_ = target;
    if (link.is("sharedStrings") && package_.has(target)) strings_.emplace(package_, target);
  }
  std::uint64_t sheet_bytes = 0;
  for_each_tag(package_, part, [&](std::string_view name, const XmlAttributes& attributes) {
    if (const std::string_view flag = attributes.find("date1904"); name == "workbookPr" && !flag.empty()) {
      counts_from_1904_ = flag == "1" || flag == "true";
    }
    if (name != "sheet") return;
    std::string title(attributes.find("name"));
    unescape(title);
    const auto target = targets.find(attributes.find("id"));
    if (target == targets.end()) throw Error("the workbook is damaged: the sheet {} has no part", quote(title));
    if (target->second.empty()) return;
    // Several sheets could name one part.
    sheet_bytes += package_.size_of(target->second);
    if (sheet_bytes > package_.max_expanded_bytes()) throw Error("the workbook is damaged: its sheets overlap");
    sheets_.push_back({std::move(title), std::move(target->second), std::string(attributes.find("name"))});
    targets.erase(target);
  });
}

void Workbook::read_formats() {
  std::map<std::int64_t, FormatKind> own;
  std::string list;  // `numFmt` and `xf` are also in lists that no cell refers to
  for_each_tag(package_, styles_part_, [&](std::string_view name, const XmlAttributes& attributes) {
    if (name == "numFmts" || name == "cellXfs" || name == "cellStyleXfs" || name == "dxfs") list = name;
    const std::int64_t id = parse_integer(attributes.find("numFmtId")).value_or(0);
    if (name == "numFmt" && list == "numFmts") own[id] = kind_of_format(attributes.find("formatCode"));
    if (name == "xf" && list == "cellXfs") formats_.push_back(own.contains(id) ? own[id] : kind_of_built_in_format(id));
  });
}

std::vector<Sheet> Workbook::sheets(std::string_view names) const {
  if (trim(names).empty()) return sheets_;
  std::vector<Sheet> chosen;
  std::set<std::string_view> parts;
  for (std::size_t start = 0, end = 0; start < names.size(); start = end + 1) {
    end = std::min(names.find(',', start), names.size());
    const std::string_view name = names.substr(start, end - start);
    if (trim(name).empty()) continue;
    auto found = std::ranges::find(sheets_, name, &Sheet::name);
    if (found == sheets_.end()) {
      found = std::ranges::find(sheets_, trim(name), [](const Sheet& sheet) { return trim(sheet.name); });
    }
    if (found == sheets_.end()) {
      throw Error("the workbook has no sheet {}; {}", quote(trim(name)), suggest(trim(name), names_of(sheets_)));
    }
    if (parts.insert(found->part).second) chosen.push_back(*found);
  }
  return chosen;
}

void Workbook::resolve_string(std::string& text) {
  if (text.empty()) return;
  const std::int64_t index = parse_integer(trim(text)).value_or(-1);
  if (index < 0 || !strings_ || !strings_->find(static_cast<std::uint64_t>(index), text)) {
    throw Error("the workbook is damaged: a cell refers to the shared string {}, which it lacks", quote(text));
  }
}

void Workbook::verify_strings() {
  while (strings_ && strings_->parse_chunk()) {
  }
}

}  // namespace sluice::archive_module::excel
