#include <algorithm>
#include <cctype>
#include <map>
#include <set>

#include <sluice/flows/modules/records/services/csv_parser.hpp>
#include <sluice/flows/sdk/records/piece_reader.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::records_module {
namespace {

using namespace records;
using formats::csv::Scanner;
using formats::csv::title_advice;
using records::Record;  // and not sluice::Record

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

class CsvParser final : public ReadAheadCapableParser, public CuttableParser {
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

  /// For a piece of the content.
  CsvParser(const CsvParser& whole, std::uint64_t start, std::uint64_t end)
      : scanner_(whole.scanner_, start, end),
        size_(whole.size_),
        is_piece_(true),
        rules_(whole.rules_),
        schema_(whole.schema_),
        names_(whole.names_),
        selected_(whole.selected_),
        header_width_(whole.header_width_),
        padded_header_width_(whole.padded_header_width_),
        width_(whole.width_),
        usual_width_(whole.usual_width_),
        rows_(whole.rows_),
        fewest_cells_(whole.fewest_cells_),
        may_end_empty_(whole.may_end_empty_),
        marks_ragged_rows_(whole.marks_ragged_rows_),
        goes_by_header_(whole.goes_by_header_) {}

  bool next(Record& record) override {
    const bool has_row = scanner_.next(record.arena);
    if (is_piece_ && scanner_.is_row_unended() && scanner_.offset() != size_) give_up();
    if (!has_row) return false;
    if (++rows_ == 1) check_first_record();
    Cells cells = scanner_.cells();
    record.cell_count_error = {};
    if (cells.size() != width_) {
      cells = fit(cells, record);
    } else if (cells.back().empty()) {
      may_end_empty_ = true;
    }

    const bool is_selecting = selected_ && cells.size() == names_.size();
    const std::span<Member> members = record.arena.make<Member>(is_selecting ? selected_->size() : cells.size());
    for (std::size_t at = 0; at < members.size(); ++at) {
      const std::size_t index = is_selecting ? (*selected_)[at] : at;
      std::string_view cell = cells[index];
      if (rules_.trims_quotes && cell.size() > 1 && cell.front() == '"' && cell.back() == '"') {
        cell = cell.substr(1, cell.size() - 2);
      }
      members[at].name = index < names_.size() ? std::string_view(names_[index])
                                               : record.arena.keep(fmt::format("{}{}", surplus_field_prefix, index));
      if (!cell.empty()) members[at].value = Value::string(cell);
    }
    record.fields = Value::object(members);
    return true;
  }

  void select_fields(const std::vector<std::string>& names) override {
    const std::set<std::string_view> wanted(names.begin(), names.end());
    selected_.emplace();
    for (std::size_t index = 0; index < names_.size(); ++index) {
      if (wanted.contains(names_[index])) selected_->push_back(index);
    }
  }

  std::uint64_t offset() const override { return scanner_.offset(); }
  std::unique_ptr<ContentCutter> cutter() const override;

  bool agrees_with(const RecordParser& piece) const override {
    return !may_end_empty_ || !dynamic_cast<const CsvParser&>(piece).has_trusted_padding_;
  }

  void pass_over(const RecordParser& piece) override {
    const auto& other = dynamic_cast<const CsvParser&>(piece);
    scanner_.pass_over(other.scanner_);
    rows_ = std::max(rows_, other.rows_);
    fewest_cells_ = std::min(fewest_cells_, other.fewest_cells_);
    may_end_empty_ = may_end_empty_ || other.may_end_empty_;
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
  class Cutter;

  /// For a piece, where the answer depends on the rows before it.
  [[noreturn]] static void give_up() { throw Error("the row cannot be judged apart from the others"); }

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

    if (is_piece_) give_up();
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
    if (all.size() <= padded_header_width_) return true;
    if (may_end_empty_) return all.size() <= usual_width();
    has_trusted_padding_ = true;
    return true;
  }

  std::size_t usual_width() {
    if (!usual_width_ && is_piece_) give_up();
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

  Scanner scanner_;
  std::uint64_t size_ = scanner_.content().size();  ///< of the whole content
  bool is_piece_ = false;
  HeaderRules rules_;
  SchemaPtr schema_;
  std::vector<std::string> names_;
  std::optional<std::vector<std::size_t>> selected_;  ///< the columns that are needed, if not all
  std::string advice_;
  bool has_begun_ = false;
  std::size_t header_width_ = 0;
  std::size_t padded_header_width_ = 0;
  std::size_t width_ = 0;  ///< the number of cells in a well-formed row
  std::optional<std::size_t> usual_width_;
  std::uint64_t rows_ = 0;                 ///< at least; only whether it is 0, 1 or more matters
  std::size_t fewest_cells_ = max_fields;  ///< in any short row that was returned
  bool may_end_empty_ = false;             ///< whether a well-formed row's last cell can be empty
  bool has_trusted_padding_ = false;       ///< took a row for padded because `may_end_empty_` was not set
  bool marks_ragged_rows_ = false;
  bool goes_by_header_ = rules_.is_present && !rules_.is_ignored;
};

/// It has a parser of no content, from which those of the pieces take what the main parser knew.
class CsvParser::Cutter final : public ContentCutter {
 public:
  explicit Cutter(const CsvParser& whole)
      : model_(whole, whole.size_, whole.size_), usual_cells_(whole.scanner_.cells().size()) {}

  /// A scan that starts within a quoted cell mostly finds its way at the end of that row, or else fails.
  std::optional<std::uint64_t> find_cut(std::uint64_t from, std::uint64_t limit) const override {
    constexpr int max_attempts = 16;
    const std::string text = model_.scanner_.content().part(from, limit - from).text();
    const char line_end = text.find('\n') != std::string::npos ? '\n' : '\r';
    std::size_t at = text.find(line_end);
    for (int attempt = 0; attempt < max_attempts && at != std::string::npos; ++attempt) {
      try {
        return end_of_usual_rows(from + at + 1, limit);
      } catch (const Error&) {
        at = text.find(line_end, at + 1);
      }
    }
    return std::nullopt;
  }

  std::unique_ptr<RecordParser> parser(std::uint64_t start, std::uint64_t end) const override {
    return std::make_unique<CsvParser>(model_, start, end);
  }

 private:
  /// After two rows of the usual width or, where rows differ in width, after many.
  std::optional<std::uint64_t> end_of_usual_rows(std::uint64_t start, std::uint64_t limit) const {
    constexpr int max_rows = 64;
    Scanner scanner(model_.scanner_, start, limit);
    Arena arena;
    for (int rows = 1, usual_rows = 0; scanner.next(arena) && scanner.offset() < limit; ++rows) {
      usual_rows = scanner.cells().size() == usual_cells_ ? usual_rows + 1 : 0;
      if (usual_rows == 2 || rows == max_rows) return scanner.offset();
    }
    return std::nullopt;
  }

  CsvParser model_;
  std::size_t usual_cells_;
};

std::unique_ptr<ContentCutter> CsvParser::cutter() const {
  return scanner_.can_seek() && rows_ > 0 ? std::make_unique<Cutter>(*this) : nullptr;
}

}  // namespace

std::unique_ptr<RecordParser> csv_parser(Content content, formats::csv::Dialect dialect,
                                         const codecs::ContentCharset& charset, HeaderRules rules, SchemaPtr schema) {
  return std::make_unique<CsvParser>(std::move(content), std::move(dialect), charset, rules, std::move(schema));
}

}  // namespace sluice::records_module
