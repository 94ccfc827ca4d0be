#include <algorithm>

#include <sluice/flows/modules/json/json_record_parser.hpp>
#include <sluice/flows/modules/json/streamed_value.hpp>
#include <sluice/flows/modules/json/token_values.hpp>
#include <sluice/flows/sdk/records/piece_reader.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::json_module {
namespace {

using namespace records;
using records::Record;  // and not sluice::Record

constexpr std::uint64_t max_lone_object_bytes = kibibytes(16).bytes;
constexpr std::string_view spaces = " \t\r\n";
constexpr ByteSize max_lenient_size = mebibytes(256);

std::string standard_text(const Content& content, json::Leniency leniency) {
  if (content.size() > max_lenient_size.bytes) {
    throw Error("with {} or a lenient {}, the content may be at most {}", allow_comments, parsing_strategy,
                sluice::to_text(max_lenient_size));
  }
  return json::to_standard(json::utf8_view(content, content.part(0, 4).text(), {}).value_or(content).text(), leniency);
}

class JsonParser final : public RecordParser, public CuttableParser {
 public:
  JsonParser(const Content& content, const JsonRules& rules) : content_(content), rules_(rules) {
    if (rules.leniency != json::Leniency::none) {
      text_ = standard_text(content, rules.leniency);
      reader_.emplace(std::string_view(text_), rules.options);
    } else {
      reader_.emplace(content, rules.options);
    }
  }

  /// For a piece of the content, with the byte before it: at the very start, a reader would take a byte order mark.
  JsonParser(std::string text, const std::string& closers, const JsonRules& rules,
             std::shared_ptr<const FieldNames> selected)
      : rules_(rules),
        selected_(std::move(selected)),
        text_(std::move(text)),
        reader_(std::in_place, std::string_view(text_), rules.options),
        is_in_list_(!closers.empty()),
        is_piece_(true) {
    reader_->seek({1, closers, false});
  }

  bool next(Record& record) override {
    json::Reader& reader = *reader_;
    streamed_.reset();
    while (find_value()) {
      const json::Kind kind = reader.kind();
      if (kind == json::Kind::object) {
        record.fields = read_object(record.arena);
        record.is_verbatim = true;
        return true;
      }
      if (kind == json::Kind::array && !is_in_list_ && !is_piece_) {
        reader.enter();
        is_in_list_ = true;
        continue;
      }
      reader.skip();
      if (kind != json::Kind::null)
        throw Error("{}: a record must be an object, and not {}", location(), json::describe(kind));
    }
    return false;
  }

  std::uint64_t progress() const override { return reader_->position().offset; }

  std::string location() const override {
    const std::string place = reader_->location_of(reader_->extent().offset);
    return place.substr(0, place.find(','));
  }

  void select_fields(const std::vector<std::string>& names) override {
    selected_ = std::make_shared<FieldNames>(names.begin(), names.end());
  }

  std::uint64_t offset() const override { return reader_->position().offset; }
  std::unique_ptr<ContentCutter> cutter() const override;

  void pass_over(const RecordParser& piece) override {
    json::Reader::Position position = reader_->position();
    position.offset += dynamic_cast<const JsonParser&>(piece).text_.size() - 1;
    reader_->seek(position);
  }

 private:
  class Cutter;

  Value read_object(Arena& arena) {
    if (const json::Token* const tokens = reader_->scan()) return view_tokens(*tokens, selected_.get(), arena);
    streamed_ = std::make_unique<StreamedValue>(*reader_);
    return streamed_->value();
  }

  /// Goes to the next record or list of them.
  bool find_value() {
    json::Reader& reader = *reader_;
    if (is_piece_ && offset() == text_.size()) return false;
    if (is_in_list_ && reader.next()) return true;
    if (is_in_list_ && is_piece_) throw Error("the list ends within the piece");
    is_in_list_ = false;
    if (!starting_field_) return reader.next();

    for (;;) {
      const bool is_outermost = reader.depth() == 0;
      if (!reader.next()) {
        if (is_outermost) return false;
      } else if (is_at_starting_field()) {
        starting_depth_ = reader.depth();
        return true;
      } else if (reader.kind() >= json::Kind::array && reader.depth() != starting_depth_) {
        reader.enter();
      } else {
        reader.skip();
      }
    }
  }

  /// The first field of that name counts, and all others at its depth.
  bool is_at_starting_field() const {
    return reader_->position().closers.ends_with('}') && reader_->key() == starting_field_ &&
           reader_->depth() == starting_depth_.value_or(reader_->depth());
  }

  Content content_;
  const JsonRules& rules_;
  const std::optional<std::string>& starting_field_ = rules_.starting_field;
  std::shared_ptr<const FieldNames> selected_;  ///< null for all
  std::optional<std::size_t> starting_depth_;
  std::string text_;
  std::optional<json::Reader> reader_;
  bool is_in_list_ = false;
  bool is_piece_ = false;
  std::unique_ptr<StreamedValue> streamed_;  ///< the last record, unless the reader could scan it
};

/// For content that is one small object, as a message often is. It is parsed only once, even to infer its schema.
class LoneObjectParser final : public ReadAheadCapableParser {
 public:
  /// Returns null unless the content is plainly one valid object.
  static std::unique_ptr<RecordParser> of(const Content& content, const JsonRules& rules) {
    auto parser = std::make_unique<LoneObjectParser>();
    Arena& arena = parser->arena_;
    const std::span<char> bytes = arena.make<char>(content.size());
    const std::string_view text(bytes.data(), content.read(0, bytes));
    const std::size_t start = text.find_first_not_of(spaces);
    if (start == std::string_view::npos || text[start] != '{') return nullptr;
    thread_local json::TokenList tokens;
    const json::Token* const object = tokens.scan_document(text, rules.options.max_string);
    if (object == nullptr) return nullptr;
    const Value fields = view_tokens(*object, nullptr, arena);
    // A string that had escapes is in the token list, and not in the text.
    parser->fields_ = text.find('\\') != std::string_view::npos ? arena.keep(fields) : fields;
    parser->line_ += std::ranges::count(text.substr(0, start), '\n');
    parser->size_ = text.size();
    return parser;
  }

  bool next(Record& record) override {
    if (std::exchange(is_done_, true)) return false;
    record.fields = fields_;
    record.is_verbatim = true;
    return true;
  }

  std::uint64_t progress() const override { return is_done_ ? size_ : 0; }
  std::uint64_t line() const override { return line_; }

  /// Null, since the record points only into the parser.
  const std::shared_ptr<std::string>& memory() const override { return no_buffer_; }

 private:
  Arena arena_;
  Value fields_;
  std::shared_ptr<std::string> no_buffer_;
  std::uint64_t line_ = 1;
  std::uint64_t size_ = 0;
  bool is_done_ = false;
};

/// Cuts between two objects: at the comma in a list, and otherwise at the second object.
class JsonParser::Cutter final : public ContentCutter {
 public:
  explicit Cutter(const JsonParser& whole)
      : content_(whole.content_),
        rules_(whole.rules_),
        selected_(whole.selected_),
        closers_(whole.reader_->position().closers),
        record_bytes_(whole.reader_->extent().length) {}

  std::optional<std::uint64_t> find_cut(std::uint64_t from, std::uint64_t limit) const override {
    const bool is_in_list = !closers_.empty();
    // In a stretch that lies within one record, a nested list would pass for that of the records.
    if (is_in_list && limit - from < 4 * record_bytes_) return std::nullopt;
    const std::string text = content_.part(from, limit - from).text();
    json::TokenList tokens;
    for (std::size_t at = text.find('}'); at != std::string::npos; at = text.find('}', at)) {
      const std::size_t cut = at = text.find_first_not_of(spaces, at + 1);
      if (cut == std::string::npos || text[cut] != (is_in_list ? ',' : '{')) continue;
      const auto scan_object = [&](std::size_t start) {
        start = text.find_first_not_of(spaces, start);
        if (start == std::string::npos || text[start] != '{') return false;
        if (tokens.scan(std::string_view(text).substr(start), 0, rules_.options.max_string) == nullptr) return false;
        at = start + tokens.used_bytes();
        return true;
      };
      if (!is_in_list && (text[cut - 1] == '\n' || scan_object(cut))) return from + cut;
      while (is_in_list && text[at] == ',' && scan_object(at + 1)) {
      }
      // A list that ends here is a nested one.
      if (at != cut && (at == text.size() || text[at] == ',')) return from + cut;
    }
    return std::nullopt;
  }

  std::unique_ptr<RecordParser> parser(std::uint64_t start, std::uint64_t end) const override {
    return std::make_unique<JsonParser>(content_.part(start - 1, end - start + 1).text(), closers_, rules_, selected_);
  }

 private:
  Content content_;
  const JsonRules& rules_;
  std::shared_ptr<const FieldNames> selected_;
  std::string closers_;
  std::uint64_t record_bytes_;
};

std::unique_ptr<ContentCutter> JsonParser::cutter() const {
  const bool is_among_records = is_in_list_ || !starting_field_;
  const bool can_cut = rules_.leniency == json::Leniency::none && !reader_->is_converted() && offset() > 0;
  return can_cut && is_among_records ? std::make_unique<Cutter>(*this) : nullptr;
}

}  // namespace

std::unique_ptr<RecordParser> json_record_parser(const Content& content, const JsonRules& rules) {
  if (content.size() <= max_lone_object_bytes && !rules.starting_field && rules.leniency == json::Leniency::none) {
    if (std::unique_ptr<RecordParser> lone = LoneObjectParser::of(content, rules)) return lone;
  }
  return std::make_unique<JsonParser>(content, rules);
}

}  // namespace sluice::json_module
