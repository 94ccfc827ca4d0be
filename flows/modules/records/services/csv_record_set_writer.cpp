#include <algorithm>
#include <array>
#include <bit>

#include <sluice/flows/modules/records/services/csv_dialect_properties.hpp>
#include <sluice/flows/sdk/csv.hpp>
#include <sluice/flows/sdk/merging/bin_rules.hpp>
#include <sluice/flows/sdk/records.hpp>
#include <sluice/flows/sdk/records/record_writer.hpp>
#include <sluice/flows/sdk/short_text.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::records_module {
namespace {

using namespace records;
using records::Record;  // and not sluice::Record

constexpr auto include_header = "Include Header Line";
constexpr auto quote_mode = "Quote Mode";
constexpr auto trailing_delimiter = "Include Trailing Delimiter";

enum class Quoting { minimal, all, non_numeric, none };

struct Style {
  Quoting quoting = Quoting::minimal;
  bool has_header = true;
  bool has_trailing_separator = false;
  bool guards_formulas = false;
};

bool is_formula(std::string_view text) {
  return !text.empty() && std::string_view("=+-@\t\r").find(text.front()) != std::string_view::npos &&
         !DecimalNumber::parse(text);
}

/// Tells whether a text has any of the bytes that a dialect gives a meaning.
class SpecialBytes {
 public:
  SpecialBytes(const formats::csv::Dialect& dialect, bool has_quotes) {
    const auto first_of = [](const std::string& mark) { return mark.empty() ? '\n' : mark.front(); };
    const std::array bytes{first_of(dialect.separator),
                           first_of(dialect.escape),
                           first_of(dialect.row_end),
                           has_quotes ? first_of(dialect.quote) : '\n',
                           '\n',
                           '\r'};
    for (const unsigned char byte : bytes) table_[byte] = true;
    for (std::size_t index = 0; index < std::size(marks_); ++index)
      marks_[index] += static_cast<signed char>(bytes[index]);
  }

  bool has(unsigned char byte) const { return table_[byte]; }

  bool any_in(std::string_view text) const {
    const char* const start = text.data();
    const std::size_t size = text.size();
    if (size < sizeof(std::uint32_t))
      return size > 0 && (has(start[0]) || has(start[size / 2]) || has(start[size - 1]));
    if (size < sizeof(std::uint64_t)) return is_any(matches_in_ends<std::uint32_t>(start, size));
    if (size < sizeof(Block)) return is_any(matches_in_ends<std::uint64_t>(start, size));
    Block matches = matches_in(short_text::load<Block>(start + size - sizeof(Block)));
    for (std::size_t at = 0; at + sizeof(Block) < size; at += sizeof(Block)) {
      matches |= matches_in(short_text::load<Block>(start + at));
    }
    return is_any(matches);
  }

 private:
  // GCC and Clang make these vectors of whatever the processor has.
  using Block [[gnu::vector_size(16)]] = signed char;
  using Halves [[gnu::vector_size(16)]] = std::uint64_t;

  Block matches_in(Block block) const {
    return (block == marks_[0]) | (block == marks_[1]) | (block == marks_[2]) | (block == marks_[3]) | (block == '\n') |
           (block == '\r');
  }

  /// For a size from one to two words.
  template <class Word>
  Block matches_in_ends(const char* start, std::size_t size) const {
    const std::uint64_t first = short_text::load<Word>(start);
    const std::uint64_t last = short_text::load<Word>(start + size - sizeof(Word));
    if constexpr (sizeof(Word) == sizeof first) return matches_in(std::bit_cast<Block>(Halves{first, last}));
    const std::uint64_t both = first << 32U | last;
    return matches_in(std::bit_cast<Block>(Halves{both, both}));
  }

  static bool is_any(Block matches) {
    const auto halves = std::bit_cast<Halves>(matches);
    return (halves[0] | halves[1]) != 0;
  }

  Block marks_[4]{};  ///< each is one byte, repeated
  std::array<bool, 256> table_{};
};

class CsvPrinter final : public RecordPrinter {
 public:
  CsvPrinter(const Schema& schema, formats::csv::Dialect dialect, Style style, const codecs::ContentCharset& charset,
             const ValueFormats& formats)
      : schema_(schema), dialect_(std::move(dialect)), style_(style), charset_(charset), formats_(formats) {
    if (dialect_.quote.empty()) style_.quoting = Quoting::none;
    if (!charset.is_utf8) encoder_.emplace("UTF-8", charset.name);
  }

  void begin(std::string& out) override {
    if (!style_.has_header) return;
    print_row(out, schema_.fields(), [&](std::size_t index) { return Value::string(schema_.fields()[index].name); });
  }

  void print(const Record& record, std::string& out) override {
    if (!record.cell_count_error.empty()) {
      const std::span<const Member> cells = record.fields.members();
      return print_row(out, cells, [&](std::size_t index) { return cells[index].value; });
    }
    if (is_plain_style_ && print_plain_row(record.fields.members(), out)) return;
    schema_.align(record.fields, values_);
    print_row(out, schema_.fields(),
              [&](std::size_t index) { return values_[index] != nullptr ? *values_[index] : Value(); });
  }

  std::unique_ptr<RecordPrinter> fork() const override {
    return encoder_ ? nullptr : std::make_unique<CsvPrinter>(schema_, dialect_, style_, charset_, formats_);
  }

  /// An encoder would not repeat its byte order mark.
  bool restart() override { return !encoder_; }

  std::string mime_type() const override { return "text/csv"; }

 private:
  /// The fast path for the usual style, and a record that has the schema's fields in order. Returns false, with nothing
  /// printed, for any other record.
  bool print_plain_row(std::span<const Member> members, std::string& out) {
    const std::vector<Field>& fields = schema_.fields();
    if (members.size() != fields.size() || members.empty()) return false;
    const char separator = dialect_.separator.front();
    cells_.clear();
    for (std::size_t index = 0; index < members.size(); ++index) {
      const auto& [name, value] = members[index];
      const std::string& own = fields[index].name;
      if ((name.data() != own.data() || name.size() != own.size()) && !is_same_text(name, own)) return false;
      std::string_view text = value.text();
      if (value.kind() > Kind::string) text = records::to_text(value, formats_, text_);
      if (value.is_null() || is_bare(value, text, index == 0)) {
        *copy_text(text, cells_.extend(text.size() + 1)) = separator;
        continue;
      }
      if (dialect_.trims) text = trim(text);
      row_.clear();
      print_text(value, text, index == 0, row_);
      *copy_text(row_, cells_.extend(row_.size() + 1)) = separator;
    }
    if (cells_.size() == members.size()) return false;  // it is blank
    cells_.truncate(cells_.size() - 1);
    cells_.append(dialect_.row_end);
    out += cells_.view();
    return true;
  }

  /// Whether the text is printed as it is, under minimal quoting.
  bool is_bare(const Value& value, std::string_view text, bool is_first) const {
    if (value.kind() <= Kind::number && are_literals_bare_) return true;
    return !text.empty() && !wants_quotes(value, text, is_first) && !special_.any_in(text);
  }

  template <class Fields, class ValueAt>
  void print_row(std::string& out, const Fields& fields, ValueAt value_at) {
    row_.clear();
    std::string& row = encoder_ ? row_ : out;
    const std::size_t start = row.size();
    for (std::size_t index = 0; index < fields.size(); ++index) {
      if (index > 0) row += dialect_.separator;
      try {
        print_cell(value_at(index), index == 0, row);
      } catch (const CoercionError& error) {
        throw CoercionError(fmt::format("/{}", fields[index].name), error.problem());
      }
    }
    // A reader would take a record of nulls for a blank row.
    const bool is_blank = !fields.empty() && row.size() - start == (fields.size() - 1) * dialect_.separator.size();
    if (is_blank && style_.quoting != Quoting::none) row.insert(start, dialect_.quote + dialect_.quote);
    if (style_.has_trailing_separator) row += dialect_.separator;
    row += dialect_.row_end;
    if (encoder_) encoder_->convert(row_, false, out);
  }

  void print_cell(const Value& value, bool is_first, std::string& out) {
    if (value.is_null()) {
      if (!dialect_.null_text) return;
      const std::string_view quote = style_.quoting == Quoting::all ? std::string_view(dialect_.quote) : "";
      out.append(quote).append(*dialect_.null_text).append(quote);
      return;
    }
    std::string_view text = value.kind() == Kind::string ? value.text() : records::to_text(value, formats_, text_);
    if (dialect_.trims) text = trim(text);
    if (value.kind() == Kind::number && formats_.numbers.decimal_separator != '.') {
      std::ranges::replace(text_.assign(text), '.', formats_.numbers.decimal_separator);
      text = text_;
    } else if (style_.guards_formulas && is_formula(text)) {
      text = text_ = "'" + std::string(text);
    }
    if (encoder_ && !is_ascii(text) && decode_text(encode_text(text, charset_.name), charset_.name) != text) {
      throw CoercionError("", fmt::format("{} has a character that {} lacks", quote(text), charset_.name));
    }
    print_text(value, text, is_first, out);
  }

  void print_text(const Value& value, std::string_view text, bool is_first, std::string& out) const {
    const bool has_marks = special_.any_in(text);
    if (style_.quoting == Quoting::none) {
      has_marks ? print_escaped(text, out) : void(out += text);
    } else if (has_marks || wants_quotes(value, text, is_first)) {
      print_quoted(text, out);
    } else {
      out += text;
    }
  }

  bool wants_quotes(const Value& value, std::string_view text, bool is_first) const {
    if (style_.quoting != Quoting::minimal) return style_.quoting == Quoting::all || value.kind() != Kind::number;
    if (text.empty()) return is_first;
    // Other readers might take these for comments, or trim them.
    return static_cast<unsigned char>(text.front()) <= '#' || static_cast<unsigned char>(text.back()) <= ' ' ||
           (is_first && starts(text, dialect_.comment));
  }

  static bool starts(std::string_view text, const std::string& mark) {
    return !mark.empty() && is_same_text(text.substr(0, mark.size()), mark);
  }

  void print_quoted(std::string_view text, std::string& out) const {
    const std::string& escape = dialect_.escape.empty() ? dialect_.quote : dialect_.escape;
    const std::size_t start = out.size();
    out.resize(start + text.size() * (1 + escape.size()) + 2 * dialect_.quote.size());
    char* at = copy_text(dialect_.quote, out.data() + start);
    for (; !text.empty(); text.remove_prefix(1)) {
      if (special_.has(text.front()) && (starts(text, dialect_.quote) || starts(text, dialect_.escape))) {
        at = copy_text(escape, at);
      }
      *at++ = text.front();
    }
    out.resize(copy_text(dialect_.quote, at) - out.data());
  }

  void print_escaped(std::string_view whole, std::string& out) const {
    for (std::string_view text = whole; !text.empty(); text.remove_prefix(1)) {
      const char c = text.front();
      if (c == '\n' || c == '\r' || starts(text, dialect_.separator) || starts(text, dialect_.escape) ||
          starts(text, dialect_.row_end)) {
        if (dialect_.escape.empty()) {
          throw CoercionError(
              "", quote(whole) + " has a separator or a line break: allow quotes, or set an Escape Character");
        }
        out += dialect_.escape;
      }
      out += c == '\n' ? 'n' : (c == '\r' ? 'r' : c);
    }
  }

  const Schema& schema_;
  formats::csv::Dialect dialect_;
  Style style_;
  const codecs::ContentCharset& charset_;
  const ValueFormats& formats_;
  SpecialBytes special_{dialect_, style_.quoting != Quoting::none};
  bool is_plain_style_ = style_.quoting == Quoting::minimal && !dialect_.quote.empty() && !style_.guards_formulas &&
                         !style_.has_trailing_separator && dialect_.separator.size() == 1 && !dialect_.null_text &&
                         charset_.is_utf8 && formats_.numbers.decimal_separator == '.';
  /// Whether no number or boolean needs quotes.
  bool are_literals_bare_ = dialect_.comment.empty() && !special_.any_in("0123456789+-.Etruefals");
  std::optional<Transcoder> encoder_;
  std::vector<const Value*> values_;
  std::string text_;
  std::string row_;
  ByteBuffer cells_;
};

class CsvRecordSetWriter final : public RecordWriter {
 public:
  explicit CsvRecordSetWriter(Setup& setup) : RecordWriter(setup), dialect_(setup) {
    style_.has_header = setup.boolean(include_header);
    style_.guards_formulas = dialect_.format() == "excel";
    if (!dialect_.is_custom()) {
      warn_if_set(setup, {quote_mode, trailing_delimiter}, "CSV Format is custom");
      return;
    }
    style_.has_trailing_separator = setup.boolean(trailing_delimiter);
    const std::string mode = setup.text(quote_mode);
    if (mode == "ALL") style_.quoting = Quoting::all;
    if (mode == "NON_NUMERIC") style_.quoting = Quoting::non_numeric;
    if (mode == "NONE") style_.quoting = Quoting::none;
  }

  bool prints_ragged_rows() const override { return true; }

 private:
  std::unique_ptr<RecordPrinter> printer(const FlowFile& flowfile, const SchemaPtr& schema) const override {
    return std::make_unique<CsvPrinter>(*schema, dialect_.of(flowfile), style_, dialect_.charset(), formats());
  }

  CsvDialectProperties dialect_;
  Style style_;
};

}  // namespace

Spec csv_record_set_writer_spec() {
  Spec spec{
      .type = "CSVRecordSetWriter",
      .summary = "Writes records as CSV or one of its relatives.",
      .details =
          "An array, map or nested record is written as JSON. With the format `excel`, text that a spreadsheet "
          "would run as a formula gets a `'` before it. See [Record formats](reference/record-formats.md#csv).",
      .properties = RecordWriter::properties(),
      .example = R"({"CSV Format": "excel"})",
      .provides = RecordWriter::kind,
      .create_service = construct_service<CsvRecordSetWriter>,
      .nifi = {.defaults = {{"Escape Character", "\\"}, {"Schema Access Strategy", "schema-name", NifiVersion{1, 4}}}},
  };
  std::ranges::move(CsvDialectProperties::properties(), std::back_inserter(spec.properties));
  spec.properties.insert(
      spec.properties.end(),
      {{include_header, "Whether the first row names the fields, even if no record follows.", PropertyType::boolean,
        "true"},
       {.name = quote_mode,
        .summary = "For `custom`: which cells are quoted.",
        .type = PropertyType::choice,
        .default_value = "MINIMAL",
        .choices = {{"ALL", "Quote All Values"},
                    {"MINIMAL", "Quote Minimal"},
                    {"NON_NUMERIC", "Quote Non-Numeric Values"},
                    {"NONE", "Do Not Quote Values"}}},
       {trailing_delimiter, "For `custom`: whether a separator follows the last cell.", PropertyType::boolean, "false"},
       {.name = "CSV Writer",
        .summary = "Either gives the same result, as there is one writer.",
        .type = PropertyType::choice,
        .default_value = "commons-csv",
        .choices = {{"commons-csv", "Apache Commons CSV"}, {"fast-csv", "FastCSV"}}}});
  spec.properties.push_back(decimal_separator_property());
  std::ranges::move(temporal_format_properties(), std::back_inserter(spec.properties));
  return spec;
}

}  // namespace sluice::records_module
