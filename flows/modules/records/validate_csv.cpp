#include <algorithm>
#include <optional>

#include <sluice/flows/modules/records/cell_checks.hpp>
#include <sluice/flows/sdk/csv.hpp>
#include <sluice/flows/sdk/memory_content.hpp>
#include <sluice/flows/sdk/setup.hpp>
#include <sluice/flows/sdk/step.hpp>
#include <sluice/flows/sdk/text.hpp>
#include <sluice/flows/sdk/threads.hpp>

namespace sluice::records_module {
namespace {

constexpr auto schema = "Schema";
constexpr auto source_attribute = "CSV Source Attribute";
constexpr auto header = "Header";
constexpr auto delimiter = "Delimiter character";
constexpr auto quote_character = "Quote character";
constexpr auto line_end = "End of line symbols";
constexpr auto max_lines = "Max Lines Per Row";
constexpr auto strategy = "Validation strategy";
constexpr auto as_whole = "FlowFile validation";
constexpr auto by_line = "Line by line validation";
constexpr auto all_violations = "Include all violations";

constexpr AttributeKey valid_count("count.valid.lines");
constexpr AttributeKey invalid_count("count.invalid.lines");
constexpr AttributeKey total_count("count.total.lines");
constexpr AttributeKey error_message("validation.error.message");

constexpr ByteSize max_small_size = kibibytes(64);

/// With `\n`, `\r` and `\t` as the characters that they stand for.
std::string unescaped(std::string text) {
  for (std::size_t at = text.find('\\'); at != std::string::npos && at + 1 < text.size();
       at = text.find('\\', at + 1)) {
    const std::size_t letter = std::string_view("nrt").find(text[at + 1]);
    if (letter != std::string_view::npos) text.replace(at, 2, 1, "\n\r\t"[letter]);
  }
  return text;
}

std::string one_character(const Expression& property, const Scope& scope, std::string_view name) {
  std::string text = unescaped(property.text(scope));
  if (text.empty() || first_character(text) != text) throw Error("{} is {}, not one character", name, quote(text));
  return text;
}

/// Reads the rows of one flowfile, and judges each.
class RowValidator {
 public:
  struct Rules {
    std::uint64_t max_lines;
    bool lists_all_violations;
    bool goes_past_bad_rows;
  };

  RowValidator(Content content, formats::csv::Dialect dialect, std::optional<CellChecks> checks, Rules rules)
      : scanner_(std::move(content), std::move(dialect), utf8()), checks_(std::move(checks)), rules_(rules) {
    if (checks_) seen_.resize(checks_->columns().size());
  }

  /// Returns false if there is none.
  bool read_header() {
    if (!scan()) {
      if (!checks_) problem_ = "there is no header, and no Schema is set";
      return false;
    }
    if (!checks_ && is_valid_) seen_.resize(scanner_.cells().size());
    return true;
  }

  /// Returns false at the end. Throws Error for a row or a unique column that is past its limit.
  bool next() {
    if (!scan()) return false;
    if (is_valid_) check_cells();
    return true;
  }

  bool is_valid() const { return is_valid_; }
  std::string_view row() const { return scanner_.row_text(); }

  /// What is wrong with the first invalid row. Empty if there has been none.
  const std::string& problem() const { return problem_; }

 private:
  static const codecs::ContentCharset& utf8() {
    static const codecs::ContentCharset charset("UTF-8");
    return charset;
  }

  bool scan() {
    if (++rows_ % 1024 == 0) check_interruption();
    arena_.clear();
    is_valid_ = true;
    try {
      return scanner_.next(arena_);
    } catch (const Error& error) {
      if (rules_.goes_past_bad_rows) scanner_.skip_bad_row();
      is_valid_ = false;
      if (problem_.empty()) problem_ = error.what();
      return true;
    }
  }

  void check_cells() {
    const std::vector<std::string_view>& cells = scanner_.cells();
    const bool is_first = problem_.empty();
    const auto reject = [&](const auto& describe) {
      is_valid_ = false;
      if (is_first) problem_ += fmt::format("{}line {}{}", problem_.empty() ? "" : "; ", scanner_.line(), describe());
    };
    if (rules_.max_lines > 0 && std::cmp_greater_equal(std::ranges::count(row(), '\n'), rules_.max_lines)) {
      return reject([&] { return fmt::format(": the row has more than {} lines", rules_.max_lines); });
    }
    if (cells.size() != seen_.size()) {
      return reject([&] { return fmt::format(": the row has {} cells, not {}", cells.size(), seen_.size()); });
    }
    for (std::size_t column = 0; checks_ && column < cells.size(); ++column) {
      const CellCheck& check = checks_->columns()[column];
      if (check.passes(cells[column], seen_[column])) continue;
      reject([&] {
        if (cells[column].empty()) return fmt::format(", column {}: the cell is empty", column + 1);
        return fmt::format(", column {}: {} {}", column + 1, quote(cells[column]), check.complaint);
      });
      if (!is_first || !rules_.lists_all_violations) return;
    }
  }

  formats::csv::Scanner scanner_;
  std::optional<CellChecks> checks_;
  Rules rules_;
  records::Arena arena_;
  std::vector<SeenCells> seen_;  ///< one for each column
  std::uint64_t rows_ = 0;
  bool is_valid_ = true;
  std::string problem_;
};

/// The rows for one relationship. Two of these share the step's one writer, so each stores large pieces.
class RowOutput {
 public:
  RowOutput(Step& step, std::string_view separator) : step_(step), separator_(separator) {}

  void add_header(std::string_view row) {
    buffer_->append(row);
    has_row_ = true;
  }

  void add(std::string_view row) {
    if (has_row_) buffer_->append(separator_);
    add_header(row);
    ++count_;
    if (buffer_->size() >= piece_size.bytes) store();
  }

  std::uint64_t count() const { return count_; }

  void finish(FlowFile& flowfile, AttributeKey count_key) {
    store();
    flowfile.set_content(std::move(content_));
    flowfile.set(count_key, DecimalText(count_).view());
  }

 private:
  static constexpr ByteSize piece_size = mebibytes(4);

  void store() {
    if (!buffer_->empty()) content_.append(step_.store(*buffer_));
    buffer_->clear();
  }

  Step& step_;
  std::string_view separator_;
  Pooled<std::string> buffer_;
  Content content_;
  std::uint64_t count_ = 0;
  bool has_row_ = false;
};

class ValidateCsv final : public Plain {
 public:
  explicit ValidateCsv(Setup& setup)
      : delimiter_(setup.expression(delimiter)),
        quote_(setup.expression(quote_character)),
        line_end_(setup.expression(line_end)),
        has_header_(setup.boolean(header)),
        parts_lines_(setup.text(strategy) == by_line),
        rules_{static_cast<std::uint64_t>(setup.integer(max_lines)), setup.boolean(all_violations), parts_lines_},
        valid_(setup.relationship("valid")),
        invalid_(setup.relationship("invalid")) {
    if (setup.has(source_attribute)) source_.emplace(setup.text(source_attribute));
    if (source_ && parts_lines_) setup.refuse(source_attribute, fmt::format("it needs {}", as_whole));
    if (setup.has(schema)) schema_ = setup.expression(schema);
    if (!schema_ && !has_header_) setup.refuse(schema, "it is required if Header is false");
    try {
      if (schema_ && schema_->constant()) fixed_checks_.emplace(*schema_->constant());
    } catch (const Error& error) {
      setup.refuse(schema, error.what());
    }
    try {
      if (delimiter_.constant() && quote_.constant()) fixed_dialect_ = dialect_for({});
    } catch (const Error& error) {
      setup.refuse("", error.what());
    }
  }

  Relationship process(FlowFile& flowfile, Step& step) const override {
    thread_local MemoryContent memory;
    const std::string attribute = source_ ? flowfile.get(*source_).text() : "";
    const bool is_large = !source_ && flowfile.size() > max_small_size.bytes;
    RowValidator rows(is_large ? flowfile.content() : memory.view(source_ ? attribute : step.read(flowfile)),
                      fixed_dialect_ ? *fixed_dialect_ : dialect_for(flowfile), checks_for(flowfile), rules_);
    if (parts_lines_) return part_lines(rows, flowfile, step);
    if (has_header_) rows.read_header();
    while (rows.problem().empty() && rows.next()) {
    }
    if (rows.problem().empty()) return valid_;
    flowfile.set(error_message, rows.problem());
    return invalid_;
  }

 private:
  formats::csv::Dialect dialect_for(const Scope& scope) const {
    formats::csv::Dialect dialect{.separator = one_character(delimiter_, scope, delimiter),
                                  .quote = one_character(quote_, scope, quote_character),
                                  .is_verbatim = true};
    if (dialect.separator == dialect.quote) throw Error("{} and {} are the same", delimiter, quote_character);
    return dialect;
  }

  std::optional<CellChecks> checks_for(const FlowFile& flowfile) const {
    if (!schema_ || fixed_checks_) return fixed_checks_;
    try {
      return known_checks_.get(schema_->text(flowfile));
    } catch (const Error& error) {
      throw Error("{}: {}", schema, error.what());
    }
  }

  Relationship part_lines(RowValidator& rows, FlowFile& flowfile, Step& step) const {
    const std::string separator = unescaped(line_end_.text(flowfile));
    RowOutput valid(step, separator);
    RowOutput invalid(step, separator);
    if (has_header_ && rows.read_header()) {
      valid.add_header(rows.row());
      invalid.add_header(rows.row());
    }
    while (rows.next()) (rows.is_valid() ? valid : invalid).add(rows.row());

    flowfile.set(total_count, DecimalText(valid.count() + invalid.count()).view());
    if (rows.problem().empty()) {
      valid.finish(flowfile, valid_count);
      return valid_;
    }
    if (valid.count() > 0) {
      FlowFile copy = step.clone(flowfile);
      valid.finish(copy, valid_count);
      step.send(copy, valid_);
    }
    invalid.finish(flowfile, invalid_count);
    flowfile.set(error_message, rows.problem());
    return invalid_;
  }

  std::optional<Expression> schema_;
  std::optional<CellChecks> fixed_checks_;
  CompileCache<CellChecks> known_checks_;
  std::optional<AttributeName> source_;
  Expression delimiter_;
  Expression quote_;
  Expression line_end_;
  std::optional<formats::csv::Dialect> fixed_dialect_;
  bool has_header_;
  bool parts_lines_;
  RowValidator::Rules rules_;
  Relationship valid_;
  Relationship invalid_;
};

}  // namespace

Spec validate_csv_spec() {
  return {
      .type = "ValidateCsv",
      .summary = "Checks each cell of CSV content, and routes the flowfile or its rows by the result.",
      .details =
          "Schema lists one check for each column. An empty cell passes only `Null`, `Optional` and `Equals`.\n\n"
          "| Check | The cell must |\n|---|---|\n"
          "| `Null` | Be anything |\n"
          "| `Optional(check)` | Be empty, or pass the check |\n"
          "| `NotNull()`, `StrNotNullOrEmpty()` | Not be empty |\n"
          "| `ParseInt()`, `ParseLong()` | Be an integer of 32 or 64 bits |\n"
          "| `ParseDouble()`, `ParseBigDecimal()` | Be a number |\n"
          "| `ParseBool()` | Be `true`, `false`, `t`, `f`, `y`, `n`, `1` or `0`, in any letter case |\n"
          "| `ParseChar()` | Be one character |\n"
          "| `ParseDate(\"dd/MM/yyyy\")` | Fit the pattern, and be a day that exists |\n"
          "| `LMinMax(1,10)`, `DMinMax(0,0.5)` | Be an integer, or any number, in the range |\n"
          "| `StrMinMax(2,8)`, `Strlen(2,3)` | Have a length in the range, or one of those listed |\n"
          "| `StrRegEx(\"[a-z]+\")` | Match the regular expression as a whole |\n"
          "| `IsIncludedIn(\"S\", \"M\")` | Be one of the texts |\n"
          "| `RequireSubStr(\"a\", \"b\")`, `ForbidSubStr(\"a\", \"b\")` | Contain one of the texts, or none |\n"
          "| `RequireHashCode(97)` | Have one of these hash codes, as Java computes them |\n"
          "| `Equals()` | Equal the first value in its column |\n"
          "| `Unique()`, `UniqueHashCode()` | Differ from all earlier values in its column, or from their hash codes "
          "|\n\n"
          "The content is streamed, and empty lines are skipped. A unique column is held in memory, and a flowfile "
          "with more than 10,000,000 values in one becomes a dead letter.",
      .properties =
          {{.name = schema,
            .summary = "The checks, separated by commas. If unset, each row must have as many cells as the header.",
            .expressions = Expressions::flowfile},
           {.name = source_attribute,
            .summary = "An attribute whose value is checked in place of the content.",
            .expressions = Expressions::environment},
           {.name = header,
            .summary = "Whether the first row is a header, which is not checked.",
            .type = PropertyType::boolean,
            .default_value = "true"},
           {.name = delimiter,
            .summary = "The character between cells. `\\t` is a tab.",
            .default_value = ",",
            .expressions = Expressions::flowfile},
           {.name = quote_character,
            .summary = "The character around a cell that holds a delimiter or a line break.",
            .default_value = "\"",
            .expressions = Expressions::flowfile},
           {.name = max_lines,
            .summary = "A row that spans more lines than this is invalid. 0 is no limit.",
            .type = PropertyType::integer,
            .default_value = "0",
            .minimum = 0},
           {.name = line_end,
            .summary = "What is written between rows when they are routed line by line. Any line break is read.",
            .default_value = "\\n",
            .expressions = Expressions::flowfile},
           {.name = strategy,
            .summary = "Whether one invalid row makes the whole flowfile invalid, or the valid and the invalid rows "
                       "become a flowfile each, with the header.",
            .type = PropertyType::choice,
            .default_value = as_whole,
            .choices = {{as_whole}, {by_line}},
            .dependents = {{source_attribute, as_whole, true}}},
           {.name = all_violations,
            .summary = "Whether the message names every bad cell of the first invalid row, or only the first.",
            .type = PropertyType::boolean,
            .default_value = "false"}},
      .relationships = {{"valid", "Flowfiles or rows that pass."}, {"invalid", "Those that do not."}},
      .writes = {{"count.valid.lines", "Line by line, on `valid`: its rows, without the header."},
                 {"count.invalid.lines", "Line by line, on `invalid`: its rows, without the header."},
                 {"count.total.lines", "Line by line: the sum of the two."},
                 {"validation.error.message", "On `invalid`: what is wrong with the first invalid row."}},
      .example = R"json({"Schema": "ParseInt(), StrNotNullOrEmpty(), Optional(ParseDouble())"})json",
      .create = construct<ValidateCsv>,
      .nifi = {.old_keys = {{"validate-csv-schema", schema},
                            {"validate-csv-header", header},
                            {"validate-csv-delimiter", delimiter},
                            {"validate-csv-quote", quote_character},
                            {"validate-csv-eol", line_end},
                            {"validate-csv-strategy", strategy},
                            {"validate-csv-violations", all_violations}},
               .new_keys = {{"Delimiter Character", delimiter},
                            {"Quote Character", quote_character},
                            {"End of Line Symbols", line_end},
                            {"Validation Strategy", strategy},
                            {"Include Violations", all_violations}}},
  };
}

}  // namespace sluice::records_module
