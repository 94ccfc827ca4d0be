#include <algorithm>

#include <sluice/flows/base/encoding.hpp>
#include <sluice/flows/base/interruption.hpp>
#include <sluice/flows/json/json_writer.hpp>
#include <sluice/flows/json/reader.hpp>
#include <sluice/flows/json/token_list.hpp>
#include <sluice/flows/json/tree_builder.hpp>
#include <sluice/flows/json/utf8_view.hpp>

namespace sluice::json {
namespace {

constexpr std::size_t buffer_bytes = kibibytes(128).bytes;
constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

bool is_space(char c) { return c == ' ' || c == '\n' || c == '\r' || c == '\t'; }

/// A hint at the usual cause of an error at the start of this text, or empty.
std::string_view likely_cause(std::string_view text) {
  if (text.starts_with("//") || text.starts_with("/*")) return " (JSON has no comments)";
  if (text.starts_with("NaN") || text.starts_with("Infinity")) return " (JSON has no NaN or Infinity)";
  if (text.starts_with('\'')) return " (JSON's strings are in double quotes)";
  if (text.starts_with("```")) return " (remove the Markdown fence)";
  if (text.starts_with(']') || text.starts_with('}')) return " (is there a comma after the last value?)";
  return {};
}

class Skipper : public TokenHandler {
 public:
  void open(Kind /*container*/) override {}
  void close(Kind /*container*/) override {}
  void key(std::string_view /*name*/) override {}
  void scalar(Kind /*kind*/, std::string_view /*text*/) override {}
};

class KeyCapture final : public Skipper {
 public:
  explicit KeyCapture(std::string& key) : key_(key) {}
  void scalar(Kind /*kind*/, std::string_view text) override { key_ = text; }

 private:
  std::string& key_;
};

class Measurer final : public TokenHandler {
 public:
  std::uint64_t bytes() const { return bytes_; }

  void open(Kind /*container*/) override { add(2, false); }
  void close(Kind /*container*/) override { needs_comma_ = true; }
  void key(std::string_view name) override { add(JsonWriter::quoted_size(name) + 1, false); }
  void scalar(Kind kind, std::string_view text) override {
    add(kind == Kind::string ? JsonWriter::quoted_size(text) : text.size(), true);
  }

 private:
  void add(std::size_t bytes, bool ends_value) { bytes_ += bytes + (std::exchange(needs_comma_, ends_value) ? 1 : 0); }

  std::uint64_t bytes_ = 0;
  bool needs_comma_ = false;
};

class Copier final : public TokenHandler {
 public:
  explicit Copier(JsonWriter& writer) : writer_(writer) {}

  void open(Kind container) override { container == Kind::array ? writer_.begin_array() : writer_.begin_object(); }
  void close(Kind container) override { container == Kind::array ? writer_.end_array() : writer_.end_object(); }
  void key(std::string_view name) override { writer_.key(name); }
  void scalar(Kind kind, std::string_view text) override {
    kind == Kind::string ? writer_.string(text) : writer_.literal(text);
  }

 private:
  JsonWriter& writer_;
};

template <class Handler>
void replay(const Token& value, Handler& events) {
  if (!value.is_container()) return events.scalar(value.kind, value.text());
  events.open(value.kind);
  value.each([&](const Token& item) {
    if (value.kind == Kind::object) events.key(item.name());
    replay(item, events);
  });
  events.close(value.kind);
}

}  // namespace

std::string Reader::Position::encode() const { return Encoder().number(offset).text(closers).flag(is_first).take(); }

Reader::Position Reader::Position::decode(std::string_view bytes) {
  Decoder in(bytes);
  return {in.number(), std::string(in.text()), in.flag()};
}

Reader::Reader(Content content, ReadOptions options)
    : content_(std::move(content)),
      size_(content_.size()),
      stop_(std::move(options.stop)),
      tokenizer_(options.max_string.bytes, options.allows_comments),
      buffer_(std::make_unique_for_overwrite<char[]>(std::min<std::uint64_t>(buffer_bytes, size_))) {}

Reader::Reader(std::string_view text, ReadOptions options)
    : size_(text.size()),
      stop_(std::move(options.stop)),
      tokenizer_(options.max_string.bytes, options.allows_comments),
      window_(text),
      rest_(text) {}

void Reader::fill() {
  if (!rest_.empty()) return;
  if (window_.empty() && size_ > 0) find_encoding();
  if (!rest_.empty() || position_.offset >= size_) return;
  read_window(position_.offset);
}

void Reader::read_window(std::uint64_t offset) {
  if (stop_.stop_requested()) throw Stopped();
  check_interruption();
  window_offset_ = offset;
  window_ = {buffer_.get(), content_.read(offset, {buffer_.get(), std::min<std::uint64_t>(buffer_bytes, size_)})};
  seek(position_);
}

void Reader::find_encoding() {
  read_window(0);
  std::optional<Content> converted = utf8_view(content_, window_, stop_);
  if (!converted) return;
  content_ = std::move(*converted);
  size_ = content_.size();
  is_converted_ = true;
  buffer_ = std::make_unique_for_overwrite<char[]>(std::min<std::uint64_t>(buffer_bytes, size_));
  read_window(0);
}

void Reader::advance(std::size_t bytes) {
  rest_.remove_prefix(bytes);
  position_.offset += bytes;
}

void Reader::seek(const Position& position) {
  position_ = position;
  const bool is_in_window = position.offset >= window_offset_ && position.offset < window_offset_ + window_.size();
  rest_ = is_in_window ? window_.substr(position.offset - window_offset_) : std::string_view();
}

void Reader::skip_byte_order_mark() {
  fill();
  if (rest_.starts_with(byte_order_mark)) advance(byte_order_mark.size());
}

int Reader::look() {
  if (!rest_.empty() && static_cast<signed char>(rest_.front()) > ' ') return rest_.front();
  if (position_.offset == 0) skip_byte_order_mark();
  for (fill(); !rest_.empty(); fill()) {
    advance(std::ranges::find_if_not(rest_, is_space) - rest_.begin());
    if (!rest_.empty()) return static_cast<unsigned char>(rest_.front());
  }
  return end_of_text;
}

const Token* Reader::scan() {
  look();
  const Token* value = tokenizer_.scan(rest_, position_.offset + rest_.size() >= size_, depth());
  if (value == nullptr) return nullptr;
  extent_ = {position_.offset, tokenizer_.scanned().value_bytes()};
  advance(tokenizer_.scanned().used_bytes());
  return value;
}

template <class Handler>
void Reader::pass(Handler& events) {
  const Token* value = scan();
  value != nullptr ? replay(*value, events) : stream(events);
}

bool Reader::next() {
  const int first = look();
  if (position_.closers.empty()) return first != end_of_text;

  const char closer = position_.closers.back();
  const bool is_first = std::exchange(position_.is_first, false);
  if (first == closer) {
    advance(1);
    position_.closers.pop_back();
    return false;
  }
  if (first == end_of_text) fail("it ends too soon");
  if (!is_first) {
    if (first != ',') fail(fmt::format("a comma or {} is missing", closer));
    advance(1);
  }
  if (closer == '}') {
    if (look() != '"') fail("a name in double quotes is missing");
    KeyCapture capture(key_);
    pass(capture);
    if (look() != ':') fail("a colon is missing");
    advance(1);
  }
  return true;
}

Kind Reader::kind() {
  switch (look()) {
    case '{':
      return Kind::object;
    case '[':
      return Kind::array;
    case '"':
      return Kind::string;
    case 't':
    case 'f':
      return Kind::boolean;
    case 'n':
      return Kind::null;
    case end_of_text:
      fail("it ends too soon");
    default:
      if (rest_.front() != '-' && (rest_.front() < '0' || rest_.front() > '9')) fail("syntax error");
      return Kind::number;
  }
}

void Reader::enter() {
  const Kind container = kind();
  if (container < Kind::array) fail(fmt::format("it has {} in place of an array or object", describe(container)));
  if (depth() == max_depth) fail(fmt::format("it nests more than {} levels deep", max_depth));
  advance(1);
  position_.closers += container == Kind::array ? ']' : '}';
  position_.is_first = true;
}

void Reader::stream(TokenHandler& events) {
  extent_ = {position_.offset, 0};
  tokenizer_.begin(events, depth());
  for (bool is_done = false; !is_done;) {
    fill();
    const Tokenizer::Progress progress = tokenizer_.feed(rest_, position_.offset + rest_.size() >= size_);
    std::size_t trimmed_end = progress.used;
    while (trimmed_end > 0 && is_space(rest_[trimmed_end - 1])) --trimmed_end;
    if (trimmed_end > 0) extent_.length = position_.offset + trimmed_end - extent_.offset;
    advance(progress.used);
    if (!progress.error_message.empty()) fail(progress.error_message);
    is_done = progress.is_done;
  }
}

Value Reader::read(const Projection* projection) {
  if (const Token* value = scan()) return build_tree(*value, projection);
  TreeBuilder builder(projection);
  stream(builder);
  return builder.take();
}

Value Reader::read_document(const Projection* projection) {
  begin_document();
  Value document = read(projection);
  end_document();
  return document;
}

void Reader::copy(JsonWriter& writer) {
  Copier copier(writer);
  pass(copier);
}

void Reader::skip() {
  Skipper skipper;
  if (scan() == nullptr) stream(skipper);
}

std::uint64_t Reader::measure() {
  Measurer measurer;
  pass(measurer);
  return measurer.bytes();
}

void Reader::begin_document() {
  if (look() == end_of_text) throw ParseError("it is not valid JSON: it is empty");
}

void Reader::end_document() {
  if (look() != end_of_text) fail("more follows the first value (for JSON lines, split the text first)");
}

std::string Reader::location_of(std::uint64_t offset) const {
  offset = std::min(offset, size_);
  if (offset < counted_.offset) counted_ = {};
  auto& [done, line, column] = counted_;
  for (std::size_t size = 0; done < offset; done += size) {
    size = std::min<std::uint64_t>(buffer_bytes, offset - done);
    const std::string bytes = buffer_ ? content_.part(done, size).text() : std::string(window_.substr(done, size));
    if (done == 0 && bytes.starts_with(byte_order_mark)) column = 0;
    for (const char c : bytes) {
      if (c == '\n') {
        ++line;
        column = 1;
      } else if ((static_cast<unsigned char>(c) & 0xC0U) != 0x80U) {
        ++column;
      }
    }
  }
  return fmt::format("line {}, column {}", line, column);
}

void Reader::fail(std::string_view problem) const {
  throw ParseError("it is not valid JSON at {}: {}{}", location_of(position_.offset), problem, likely_cause(rest_));
}

Value parse(std::string_view text, const ReadOptions& options) { return Reader(text, options).read_document(); }
Value parse(const Content& content, const ReadOptions& options) { return Reader(content, options).read_document(); }

}  // namespace sluice::json
