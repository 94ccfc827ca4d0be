#include <algorithm>
#include <array>

#include <unicode/uchar.h>

#include <sluice/flows/modules/standard/text/text_stream.hpp>
#include <sluice/flows/sdk/charsets.hpp>
#include <sluice/flows/sdk/unicode.hpp>

namespace sluice::standard_module {
namespace {

constexpr auto on_symbols = "Split Words on Symbols";
constexpr auto encoding = "Character Encoding";
constexpr auto adjustment = "Call Immediate Adjustment";

// The kinds of printable ASCII. Any other byte has none.
constexpr unsigned space = 1;
constexpr unsigned symbol = 2;  ///< divides words if the flow says so
constexpr unsigned other = 4;

constexpr std::array<std::uint8_t, 256> kinds = [] {
  std::array<std::uint8_t, 256> table{};
  for (std::size_t byte = '!'; byte <= '~'; ++byte) table[byte] = other;
  table[' '] = space;
  table['-'] = table['.'] = table['_'] = symbol;
  return table;
}();

/// Counts text that comes in pieces, so that no line need be held.
class TextCounter {
 public:
  explicit TextCounter(bool splits_on_symbols) : splits_on_symbols_(splits_on_symbols) {}

  /// Far quicker, where only `lines` is wanted.
  void add_lines(std::string_view text) {
    if (text.empty()) return;
    for (std::size_t at = 0; (at = text.find('\r', at)) != std::string_view::npos; ++at) ++lines;
    for (std::size_t at = 0; (at = text.find('\n', at)) != std::string_view::npos; ++at) {
      lines += (at == 0 ? previous_ : text[at - 1]) == '\r' ? 0 : 1;
    }
    previous_ = static_cast<unsigned char>(text.back());
  }

  /// Leaves the last few bytes unless `is_last`, since they may be part of a character. Returns how many it took.
  std::size_t add(std::string_view text, bool is_last) {
    const std::size_t end = is_last ? text.size() : text.size() - std::min<std::size_t>(text.size(), U8_MAX_LENGTH);
    std::size_t position = 0;
    while (position < end) {
      position += add_printable(text.substr(position, end - position));
      if (position < end) add(next_character(text, position));
    }
    return position;
  }

  void finish() {
    if (previous_ != '\n' && previous_ != '\r') end_line();
  }

  std::uint64_t lines = 0;
  std::uint64_t filled_lines = 0;
  std::uint64_t words = 0;
  std::uint64_t characters = 0;

 private:
  /// Takes the printable ASCII at the start, as add() would but without its branches. Returns how much that was.
  std::size_t add_printable(std::string_view text) {
    std::size_t count = 0;
    std::uint64_t starts = 0;
    unsigned was_in_word = is_in_word_ ? 1 : 0;
    unsigned has_text = 0;
    const unsigned dividers = splits_on_symbols_ ? space | symbol : space;
    for (; count < text.size(); ++count) {
      const unsigned kind = kinds[static_cast<unsigned char>(text[count])];
      if (kind == 0) break;
      const auto is_in_word = static_cast<unsigned>((kind & dividers) == 0);
      starts += is_in_word & ~was_in_word;
      was_in_word = is_in_word;
      has_text |= kind & ~space;
    }
    if (count == 0) return 0;
    characters += count;
    line_words_ += starts;
    line_has_text_ = line_has_text_ || has_text != 0;
    is_in_word_ = was_in_word != 0;
    previous_ = static_cast<unsigned char>(text[count - 1]);
    return count;
  }

  void add(UChar32 character) {
    if (character == '\n' || character == '\r') {
      if (character == '\r' || previous_ != '\r') end_line();
    } else {
      characters += character > 0xFFFF ? 2 : 1;
      line_has_text_ = line_has_text_ || u_isWhitespace(character) == 0;
      const bool divides = character == ' ' || (character >= '\t' && character <= '\f') ||
                           (splits_on_symbols_ && (character == '-' || character == '.' || character == '_'));
      const bool is_in_word = !divides && (is_in_word_ || character > ' ' || character < 0);
      line_words_ += is_in_word && !is_in_word_ ? 1 : 0;
      is_in_word_ = is_in_word;
    }
    previous_ = character;
  }

  void end_line() {
    ++lines;
    filled_lines += line_has_text_ ? 1 : 0;
    words += line_has_text_ ? line_words_ : 0;
    line_words_ = 0;
    line_has_text_ = is_in_word_ = false;
  }

  bool splits_on_symbols_;
  UChar32 previous_ = '\n';
  std::uint64_t line_words_ = 0;
  bool line_has_text_ = false;
  bool is_in_word_ = false;
};

struct Count {
  const char* property;
  AttributeKey attribute;
  const char* summary;
  std::uint64_t TextCounter::* number;
};

constexpr auto counts = std::to_array<Count>({
    {"Count Lines", "text.line.count", "the lines", &TextCounter::lines},
    {"Count Non-Empty Lines", "text.line.nonempty.count", "the lines that hold more than white space",
     &TextCounter::filled_lines},
    {"Count Words", "text.word.count", "the words", &TextCounter::words},
    {"Count Characters", "text.character.count", "the characters, in UTF-16 units and without line ends",
     &TextCounter::characters},
});

class CountText final : public Plain {
 public:
  explicit CountText(Setup& setup)
      : charset_(read_charset(setup, encoding)),
        splits_on_symbols_(setup.boolean(on_symbols)),
        success_(setup.relationship("success")) {
    std::ranges::copy_if(counts, std::back_inserter(wanted_),
                         [&](const Count& count) { return setup.boolean(count.property); });
    if (setup.boolean(adjustment)) setup.warn(adjustment, "it has no effect: the counts go only to attributes");
  }

  Relationship process(FlowFile& flowfile, Step& step) const override {
    const bool wants_only_lines = wanted_.empty() || wanted_.back().number == &TextCounter::lines;
    TextCounter counter(splits_on_symbols_);
    TextSource source(flowfile, charset_, step, Transcoder::Malformed::replacement_character);
    std::string left;
    for (bool is_first = true; !source.at_end(); is_first = false) {
      std::string_view text = source.read();
      if (is_first) text = codecs::without_bom(text);
      if (wants_only_lines) {
        counter.add_lines(text);
        continue;
      }
      if (!left.empty()) text = left.append(text);
      left = text.substr(counter.add(text, source.at_end()));
    }
    counter.finish();
    for (const Count& count : wanted_) flowfile.set(count.attribute, DecimalText(counter.*count.number).view());
    return success_;
  }

 private:
  codecs::ContentCharset charset_;
  bool splits_on_symbols_;
  std::vector<Count> wanted_;
  Relationship success_;
};

}  // namespace

Spec count_text_spec() {
  Spec spec{
      .type = "CountText",
      .summary = "Counts the lines, words and characters of the content into attributes.",
      .properties = {{.name = on_symbols,
                      .summary = "Whether `-`, `.` and `_` divide words, as white space does.",
                      .type = PropertyType::boolean,
                      .default_value = "false"},
                     {.name = encoding,
                      .summary = "The character set of the content.",
                      .type = PropertyType::choice,
                      .default_value = "UTF-8",
                      .choices = {{"UTF-8"}, {"ISO-8859-1"}, {"US-ASCII"}, {"UTF-16"}, {"UTF-16LE"}, {"UTF-16BE"}}},
                     {.name = adjustment,
                      .summary = "Accepted so that NiFi's flows load. No counters are kept.",
                      .type = PropertyType::boolean,
                      .default_value = "false"}},
      .relationships = {{"success", "Every flowfile."},
                        {"failure",
                         "Never used, since any bytes can be counted. It exists so that NiFi's flows load."}},
      .example = R"({"Count Words": true})",
      .create = construct<CountText>,
      .nifi = {.old_keys = {{"ajust-immediately", "Call Immediate Adjustment"},
                            {"text-character-count", "Count Characters"},
                            {"text-line-count", "Count Lines"},
                            {"text-line-nonempty-count", "Count Non-Empty Lines"},
                            {"text-word-count", "Count Words"}}},
  };
  for (const Count& count : counts) {
    spec.properties.insert(spec.properties.begin() + std::ssize(spec.writes),
                           {.name = count.property,
                            .summary = fmt::format("Whether to count {}.", count.summary),
                            .type = PropertyType::boolean,
                            .default_value = count.number == &TextCounter::lines ? "true" : "false"});
    spec.writes.push_back({std::string(count.attribute.name()), fmt::format("With `{}`.", count.property)});
  }
  return spec;
}

}  // namespace sluice::standard_module
