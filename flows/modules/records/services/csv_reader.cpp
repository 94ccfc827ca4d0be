#include <algorithm>
#include <cctype>
#include <map>

#include <sluice/flows/modules/records/services/csv_dialect_properties.hpp>
#include <sluice/flows/sdk/csv.hpp>
#include <sluice/flows/sdk/records/record_reader.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::records_module {
namespace {

using namespace records;
using formats::csv::title_advice;
using records::Record;  // and not sluice::Record

constexpr auto from_header = "csv-header-derived";
constexpr auto has_header = "Treat First Line as Header";
constexpr auto ignore_header = "Ignore CSV Header Column Names";
constexpr auto allow_duplicates = "Allow Duplicate Header Names";
constexpr auto trim_quotes = "Trim double quote";

struct HeaderRules {
  bool is_present = true;
  bool is_ignored = false;
  bool allows_duplicates = true;
  bool gives_schema = false;
  bool trims_quotes = false;
};

std::string lower_case(std::string text) {
  std::ranges::transform(text, text.begin(), [](unsigned char c) { return static_cast<char>(std::tolower(c)); });
  return text;
}

using Cells = std::span<const std::string_view>;

/// Spreadsheets pad each row to the widest.
Cells without_padding(Cells cells, std::size_t least) {
  while (cells.size() > least && cells.back().empty()) cells = cells.first(cells.size() - 1);
  return cells;
}

class CsvParser final : public ReadAheadCapableParser {
 public:
  CsvParser(Content content, formats::csv::Dialect dialect, const codecs::ContentCharset& charset, HeaderRules rules,
            SchemaPtr schema)
      : scanner_(std::move(content), std::move(dialect), charset), rules_(rules), schema_(std::move(schema)) {
    Arena arena;
    if (rules.is_present && scanner_.next(arena)) {
      check_first_row();
      padded_header_width_ = scanner_.cells().size();
      header_width_ = without_padding(scanner_.cells(), 0).size();
    }
    if (has_begun_ && !rules.is_ignored) {
      read_header();
    } else if (schema_) {
      for (const Field& field : schema_->fields()) names_.push_back(field.name);
    }
    width_ = names_.size();
  }

  bool next(Record& record) override {
    if (!scanner_.next(record.arena)) return false;
    if (++rows_ == 1) check_first_record();
    Cells cells = scanner_.cells();
    record.cell_count_error = {};
    if (cells.size() != width_) {
      cells = fit(cells, record);
    } else if (cells.back().empty()) {
      may_end_empty_ = true;
    }

    const std::span<Member> members = record.arena.make<Member>(cells.size());
    for (std::size_t index = 0; index < cells.size(); ++index) {
      std::string_view cell = cells[index];
      if (rules_.trims_quotes && cell.size() > 1 && cell.front() == '"' && cell.back() == '"') {
        cell = cell.substr(1, cell.size() - 2);
      }
      members[index].name = index < names_.size() ? std::string_view(names_[index])
                                                  : record.arena.keep(fmt::format("{}{}", surplus_field_prefix, index));
      if (!cell.empty()) members[index].value = Value::string(cell);
    }
    record.fields = Value::object(members);
    return true;
  }

  std::uint64_t progress() const override { return scanner_.progress(); }
  const std::shared_ptr<std::string>& memory() const override { return scanner_.buffer(); }
  std::uint64_t line() const override { return scanner_.line(); }
  std::vector<std::string> known_names() override { return names_; }

  void allow_ragged_rows() override {
    marks_ragged_rows_ = true;
    // An ignored header of one cell is a title, and does not tell how many cells the rows have.
    goes_by_header_ = header_width_ > (rules_.is_ignored ? 1 : 0);
    if (goes_by_header_) width_ = header_width_;
    const auto last = schema_ && width_ == names_.size() && width_ > 0 ? schema_->find(names_.back()) : std::nullopt;
    may_end_empty_ = !last || schema_->fields()[*last].type.is_nullable;
  }

  SchemaPtr own_schema() override {
    if (!rules_.gives_schema) return nullptr;
    std::vector<Field> fields;
    fields.reserve(names_.size());
    for (const std::string& name : names_) fields.push_back({name, {.kind = TypeKind::string}});
    return std::make_shared<Schema>(std::move(fields), Schema::Label{.is_inferred = true});
  }

 private:
  [[noreturn]] void fail(const std::string& problem) const { throw Error("{}: {}", location(), problem); }

  void check_first_row() {
    has_begun_ = true;
    const std::vector<std::string_view>& cells = scanner_.cells();
    if (rules_.is_present && cells.front().find('\0') != std::string_view::npos) {
      fail("the header has a zero byte: if the file is in UTF-16, set Character Set");
    }
    if (cells.front().starts_with("sep=") && cells.front().size() <= 5 && cells.size() <= 2) {
      fail("it names a separator, and is no header: set Skip Top Rows to 1, and Value Separator");
    }
    advice_ = scanner_.separator_advice();
    const bool is_one_column_meant = schema_ && schema_->fields().size() == 1;
    if (cells.size() == 1 && !advice_.empty() && !is_one_column_meant) fail("the row has only one cell" + advice_);
  }

  /// Where columns go by position, a title or the header below it could pass for a record.
  void check_first_record() {
    if (!has_begun_) check_first_row();
    const Cells cells = without_padding(scanner_.cells(), 0);
    if (rules_.is_ignored && header_width_ < cells.size() && std::ranges::equal(cells, names_, equals_ignoring_case)) {
      fail(std::string("the row names the fields, and is no record") + title_advice);
    }
    if (!rules_.is_present && scanner_.cells().size() == 1 && width_ > 1 && scanner_.usual_cell_count(1) > 1) {
      fail("the row has one cell, and the next have more; if it is a title, set Skip Top Rows");
    }
  }

  void read_header() {
    const Cells cells = Cells(scanner_.cells()).first(header_width_);
    std::vector<std::string_view> sorted(cells.begin(), cells.end());
    std::ranges::sort(sorted);
    if (std::ranges::adjacent_find(sorted) == sorted.end()) {
      names_.assign(cells.begin(), cells.end());
    } else {
      number_repeated_names(cells);
    }
    if (schema_ && !std::ranges::equal(names_, schema_->fields(), {}, {}, &Field::name)) match_schema();
  }

  void number_repeated_names(Cells cells) {
    std::map<std::string, std::size_t, std::less<>> uses;
    for (const std::string_view cell : cells) uses.emplace(cell, 0);
    for (const std::string_view cell : cells) {
      std::size_t& count = uses.find(cell)->second;
      std::string name(cell);
      if (count > 0 && !rules_.allows_duplicates) fail(fmt::format("two columns are named {}", quote(cell)));
      if (++count > 1) {
        while (!uses.emplace(name = fmt::format("{}_{}", cell, count), 1).second) ++count;
        if (schema_ && schema_->find(cell) && !schema_->find(name)) {
          fail(fmt::format("two columns are named {}, and the schema has no field {} for the second", quote(cell),
                           quote(name)));
        }
      }
      names_.push_back(std::move(name));
    }
  }

  /// A column goes to the field of its name, or else to one whose name differs only in letter case.
  void match_schema() {
    std::map<std::string, const std::string*> unmatched;
    for (const Field& field : schema_->fields()) unmatched.emplace(lower_case(field.name), &field.name);
    for (const std::string& name : names_) {
      if (const auto index = schema_->find(name)) unmatched.erase(lower_case(schema_->fields()[*index].name));
    }
    for (std::string& name : names_) {
      if (schema_->find(name)) continue;
      if (const auto entry = unmatched.extract(lower_case(name))) name = *entry.mapped();
    }
    if (std::ranges::none_of(names_, [&](const std::string& name) { return schema_->find(name).has_value(); })) {
      fail(fmt::format(
          "the header names no field of the schema{}",
          advice_.empty() ? fmt::format("; to go by position, set {}{}", ignore_header, title_advice) : advice_));
    }
  }

  /// Handles a row with an unexpected number of cells: returns its cells without padding, unless the row is an error.
  Cells fit(Cells all, Record& record) {
    const Cells cells = without_padding(all, width_);
    if (cells.size() == width_ ? is_padded(all) : may_be_short(cells)) {
      fewest_cells_ = std::min(fewest_cells_, cells.size());
      return cells;
    }

    const std::string problem = fmt::format("the row has {} cells, but the {} names {}{}", all.size(),
                                            goes_by_header_ ? "header" : "schema", width_, advice_for(cells));
    const bool is_under_title = !schema_ && width_ == 1 && cells.size() > 1 && usual_width() > 1;
    if (!marks_ragged_rows_ || is_under_title) fail(problem);
    record.cell_count_error = record.arena.keep(problem);
    return all;
  }

  /// A stray separator in a row whose last cell is empty looks like padding, except that other rows lack it. If a
  /// suspect row would fail the whole flowfile, the row is suspect only once an earlier row has had an empty last cell.
  /// If it would only be set aside, it is suspect unless the schema requires a value in the last column.
  bool is_padded(Cells all) {
    if (!may_end_empty_) return true;
    return all.size() <= padded_header_width_ || all.size() <= usual_width();
  }

  std::size_t usual_width() {
    if (!usual_width_) usual_width_ = scanner_.usual_cell_count(rules_.is_present ? 1 : 0);
    return *usual_width_;
  }

  bool may_be_short(Cells cells) const {
    if (cells.size() > width_ || (marks_ragged_rows_ && goes_by_header_) || is_cut_short(cells)) return false;
    return schema_ || (rules_.gives_schema && !scanner_.has_found_separator());
  }

  /// Whether the content ends in a row that is shorter than the header and than every row before it.
  bool is_cut_short(Cells cells) const {
    if (!scanner_.is_row_unended() || cells.size() >= std::min(width_, fewest_cells_)) return false;
    return rules_.is_present ? cells.size() < header_width_ : rows_ > 1;
  }

  std::string advice_for(Cells cells) {
    if (is_cut_short(cells)) return "; the content ends there, so it may be cut short";
    if (cells.size() == width_) {
      return "; if a separator in a cell has shifted the rest, put that cell in quotes; if not, remove the separator "
             "at the row's end";
    }
    if (!advice_.empty()) return advice_;
    std::string advice = scanner_.escape_advice();
    const bool is_suspect =
        cells.size() > width_ ? rows_ == 1 || usual_width() > padded_header_width_ : scanner_.has_found_separator();
    return advice.empty() && rules_.is_present && is_suspect ? title_advice : advice;
  }

  formats::csv::Scanner scanner_;
  HeaderRules rules_;
  SchemaPtr schema_;
  std::vector<std::string> names_;
  std::string advice_;
  bool has_begun_ = false;
  std::size_t header_width_ = 0;
  std::size_t padded_header_width_ = 0;
  std::size_t width_ = 0;  ///< the number of cells in a well-formed row
  std::optional<std::size_t> usual_width_;
  std::uint64_t rows_ = 0;
  std::size_t fewest_cells_ = max_fields;  ///< in any short row that was returned
  bool may_end_empty_ = false;             ///< whether a well-formed row's last cell can be empty
  bool marks_ragged_rows_ = false;
  bool goes_by_header_ = rules_.is_present && !rules_.is_ignored;
};

class CsvReader final : public RecordReader {
 public:
  explicit CsvReader(Setup& setup) : RecordReader(setup, Typing::textual), dialect_(setup) {
    rules_.gives_schema = access().strategy() == from_header;
    const bool needs_names = rules_.gives_schema || access().strategy() == SchemaAccess::infer().value;
    rules_.is_present = needs_names || setup.boolean(has_header);
    rules_.is_ignored = !needs_names && setup.boolean(ignore_header);
    rules_.allows_duplicates = setup.boolean(allow_duplicates);
    rules_.trims_quotes = dialect_.format() == "rfc-4180" && setup.boolean(trim_quotes);
  }

 private:
  std::unique_ptr<RecordParser> parser(const FlowFile& flowfile, const SchemaPtr& schema) const override {
    formats::csv::Dialect dialect = dialect_.of(flowfile);
    if (!rules_.is_present || (schema && schema->fields().size() == 1)) dialect.detects_separator = false;
    return std::make_unique<CsvParser>(flowfile.content(), std::move(dialect), dialect_.charset(), rules_, schema);
  }

  bool infers_temporal_types() const override { return false; }
  bool requires_values() const override { return true; }

  CsvDialectProperties dialect_;
  HeaderRules rules_;
};

}  // namespace

Spec csv_reader_spec() {
  const auto flag = [](const char* name, const char* summary, const char* preset) {
    return PropertySpec{name, summary, PropertyType::boolean, preset};
  };
  Spec spec{
      .type = "CSVReader",
      .summary = "Reads the rows of CSV and its relatives as records.",
      .details = "See [Record formats](reference/record-formats.md#csv).",
      .properties =
          SchemaAccess::reader_properties({SchemaAccess::infer(), {from_header, "Use String Fields From Header"}}),
      .example = R"({"Value Separator": ";", "Character Set": "windows-1252"})",
      .provides = RecordReader::kind,
      .create_service = construct_service<CsvReader>,
      .nifi = {.old_keys = {{"Skip Header Line", "Treat First Line as Header"},
                            {"csv-reader-csv-parser", "CSV Parser"},
                            {"csvutils-allow-duplicate-header-names", "Allow Duplicate Header Names"},
                            {"ignore-csv-header", "Ignore CSV Header Column Names"}},
               .new_keys = {{"Trim Double Quote", "Trim double quote"}},
               .defaults = {{"Value Separator", ","},
                            {"Escape Character", "\\"},
                            {"Trim double quote", "true"},
                            {"Schema Access Strategy", "csv-header-derived", NifiVersion{1, 9}},
                            {"Treat First Line as Header", "true", NifiVersion{1, 3}}}},
  };
  std::ranges::move(CsvDialectProperties::properties(), std::back_inserter(spec.properties));
  spec.properties.push_back(CsvDialectProperties::skip_property());
  spec.properties.insert(
      spec.properties.end(),
      {flag(has_header, "With a stated schema: whether the first row names the columns. Otherwise it always does.",
            "false"),
       flag(ignore_header, "With a stated schema and a header: whether columns go by position, not by name.", "false"),
       flag(allow_duplicates, "Whether a second column `a` becomes `a_2`, and does not fail the flowfile.", "true"),
       flag(trim_quotes, "For `rfc-4180`: whether a value loses a pair of double quotes that is part of it.", "false"),
       {.name = "CSV Parser",
        .summary = "Any of these gives the same result, as there is one parser.",
        .type = PropertyType::choice,
        .default_value = "commons-csv",
        .choices = {{"commons-csv", "Apache Commons CSV"}, {"jackson-csv", "Jackson CSV"}, {"fast-csv", "FastCSV"}}}});
  spec.properties.push_back(decimal_separator_property());
  spec.properties.push_back(thousands_separator_property());
  std::ranges::move(temporal_format_properties(), std::back_inserter(spec.properties));
  return spec;
}

}  // namespace sluice::records_module
