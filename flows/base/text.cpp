#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>
#include <utility>

#include <unicode/uchar.h>
#include <unicode/ucnv.h>
#include <unicode/ucnv_cb.h>
#include <unicode/unistr.h>

#include <sluice/flows/base/icu.hpp>
#include <sluice/flows/base/text.hpp>

namespace sluice {
namespace {

enum class Direction { encode, decode };

/// ICU's name for the set that Java knows by this one.
std::string converter_name(std::string_view charset, Direction direction) {
  std::string name(charset);
  UErrorCode status = U_ZERO_ERROR;
  // Asking for aliases first keeps ICU from taking an unknown name for a file to load.
  if (name.find('\0') != std::string::npos || ucnv_countAliases(name.c_str(), &status) == 0) {
    throw Error("there is no character set \"{}\": use a name such as UTF-8, UTF-16 or ISO-8859-1", printable(charset));
  }
  name = ucnv_getAlias(name.c_str(), 0, &status);
  // Java writes both big-endian on every machine, and only UTF-16 with a byte order mark.
  if (direction == Direction::encode && name == "UTF-16") return "UTF-16BE,version=1";
  if (direction == Direction::encode && name == "UTF-32") return "UTF-32BE";
  return name;
}

void check(UErrorCode status, std::string_view charset) {
  if (U_FAILURE(status)) throw Error("cannot convert text in {}: {}", printable(charset), u_errorName(status));
}

bool is_ebcdic(UConverter* converter) {
  std::array<char, 2> bytes{};
  UErrorCode status = U_ZERO_ERROR;
  if (ucnv_getMaxCharSize(converter) == 1) ucnv_fromUChars(converter, bytes.data(), 2, u"a", 1, &status);
  return bytes[0] == '\x81';
}

icu::LocalUConverterPointer open_converter(std::string_view charset, Direction direction) {
  UErrorCode status = U_ZERO_ERROR;
  icu::LocalUConverterPointer converter(ucnv_open(converter_name(charset, direction).c_str(), &status));
  check(status, charset);
  // As in Java, EBCDIC's new line is LF.
  if (is_ebcdic(converter.getAlias())) {
    converter.adoptInstead(ucnv_open((converter_name(charset, direction) + ",swaplfnl").c_str(), &status));
    check(status, charset);
  }
  return converter;
}

// ICU's own substitutes differ from set to set, and it drops some invisible characters without a trace.
void write_question_mark(const void* /*context*/, UConverterFromUnicodeArgs* arguments, const UChar* /*units*/,
                         std::int32_t /*length*/, UChar32 /*character*/, UConverterCallbackReason reason,
                         UErrorCode* status) {
  if (reason > UCNV_IRREGULAR) return;
  *status = U_ZERO_ERROR;
  const UChar* mark = u"?";
  ucnv_cbFromUWriteUChars(arguments, &mark, mark + 1, 0, status);
}

void write_replacement(const void* substitute, UConverterToUnicodeArgs* arguments, const char* /*bytes*/,
                       std::int32_t /*length*/, UConverterCallbackReason reason, UErrorCode* status) {
  if (reason > UCNV_IRREGULAR) return;
  *status = U_ZERO_ERROR;
  ucnv_cbToUWriteUChars(arguments, static_cast<const UChar*>(substitute), 1, 0, status);
}

/// ICU stops, since the status stays an error.
void stop_at_malformed(const void* /*context*/, UConverterToUnicodeArgs* /*arguments*/, const char* /*bytes*/,
                       std::int32_t /*length*/, UConverterCallbackReason reason, UErrorCode* status) {
  if (reason <= UCNV_IRREGULAR && *status != U_TRUNCATED_CHAR_FOUND) *status = U_ILLEGAL_CHAR_FOUND;
}

std::uint64_t word_at(const char* bytes) {
  std::uint64_t word = 0;
  std::memcpy(&word, bytes, sizeof word);
  return word;
}

/// Whether the next few 64-bit words are all ASCII.
template <std::size_t count>
bool are_ascii_words(const char* bytes) {
  std::uint64_t all = 0;
#pragma GCC unroll 4
  for (std::size_t index = 0; index < count; ++index) all |= word_at(bytes + 8 * index);
  return (all & 0x8080'8080'8080'8080U) == 0;
}

bool is_ascii_byte(char byte) { return static_cast<unsigned char>(byte) < 0x80; }

std::size_t skip_ascii(std::string_view text, std::size_t position) {
  const char* const bytes = text.data();
  while (position + 32 <= text.size() && are_ascii_words<4>(bytes + position)) position += 32;
  while (position + 8 <= text.size() && are_ascii_words<1>(bytes + position)) position += 8;
  if (text.size() >= 8 && position + 8 > text.size() && are_ascii_words<1>(bytes + text.size() - 8)) return text.size();
  while (position < text.size() && is_ascii_byte(text[position])) ++position;
  return position;
}

bool needs_escape(UChar32 character) {
  const auto category = U_GET_GC_MASK(character);
  return (category & (U_GC_CC_MASK | U_GC_ZL_MASK | U_GC_ZP_MASK)) != 0 ||
         u_hasBinaryProperty(character, UCHAR_BIDI_CONTROL) != 0;
}

}  // namespace

struct Transcoder::State {
  State(std::string_view source, std::string_view target, Malformed on_malformed)
      : from(open_converter(source, Direction::decode)),
        to(open_converter(target, Direction::encode)),
        from_name(source),
        to_name(target),
        substitute(on_malformed),
        reads_ebcdic(is_ebcdic(from.getAlias())),
        keeps_ascii(extends_ascii(source) && extends_ascii(target)) {
    UErrorCode status = U_ZERO_ERROR;
    const UChar* mark = substitute == Malformed::question_mark ? u"?" : u"\uFFFD";
    const UConverterToUCallback callback = substitute == Malformed::error ? stop_at_malformed : write_replacement;
    ucnv_setToUCallBack(from.getAlias(), callback, mark, nullptr, nullptr, &status);
    ucnv_setFromUCallBack(to.getAlias(), write_question_mark, nullptr, nullptr, nullptr, &status);
  }

  void reset() {
    if (!std::exchange(is_used, false)) return;
    ucnv_reset(from.getAlias());
    ucnv_reset(to.getAlias());
    pivot_begin = pivot_end = pivot.data();
  }

  /// Those that this thread has finished with, the latest first. Opening a converter takes a lock and microseconds.
  static std::array<std::unique_ptr<State>, 4>& spares() {
    thread_local std::array<std::unique_ptr<State>, 4> states;
    return states;
  }

  icu::LocalUConverterPointer from;
  icu::LocalUConverterPointer to;
  std::string from_name;
  std::string to_name;
  Malformed substitute;
  bool reads_ebcdic;
  bool keeps_ascii;
  bool is_used = false;  ///< the converters have seen input since they were reset
  std::array<UChar, 2048> pivot{};
  UChar* pivot_begin = pivot.data();
  UChar* pivot_end = pivot.data();
};

Transcoder::Transcoder(std::string_view from, std::string_view to, Malformed substitute) {
  for (std::unique_ptr<State>& spare : State::spares()) {
    if (!spare || spare->from_name != from || spare->to_name != to || spare->substitute != substitute) continue;
    state_ = std::move(spare);
    state_->reset();
    return;
  }
  state_ = std::make_unique<State>(from, to, substitute);
}

Transcoder::~Transcoder() {
  for (std::unique_ptr<State>& spare : State::spares()) {
    if (state_) state_.swap(spare);
  }
}

void Transcoder::convert(std::string_view piece, bool is_last, std::string& out) {
  State& state = *state_;
  if (state.keeps_ascii && !state.is_used && is_ascii(piece)) {
    out += piece;
    return;
  }
  state.is_used = true;
  std::string unified;
  if (state.reads_ebcdic) {
    // Its line feed is LF too.
    std::ranges::replace(unified.assign(piece), '\x25', '\x15');
    piece = unified;
  }
  const char* source = piece.empty() ? "" : piece.data();
  const char* const source_end = source + icu_piece(piece).size();
  std::array<char, 8192> room;  // NOLINT(*-member-init): written before it is read
  UErrorCode status = U_BUFFER_OVERFLOW_ERROR;
  while (status == U_BUFFER_OVERFLOW_ERROR) {
    status = U_ZERO_ERROR;
    char* target = room.data();
    ucnv_convertEx(state.to.getAlias(), state.from.getAlias(), &target, room.data() + room.size(), &source, source_end,
                   state.pivot.data(), &state.pivot_begin, &state.pivot_end, state.pivot.data() + state.pivot.size(), 0,
                   static_cast<UBool>(is_last), &status);
    out.append(room.data(), target);
  }
  if (status == U_TRUNCATED_CHAR_FOUND) {
    throw Error("the text ends within a character: it is cut short, or is not {}", state.from_name);
  }
  if (status == U_ILLEGAL_CHAR_FOUND) {
    throw Error("the text has bytes that are not {}: name the character set that it is in", state.from_name);
  }
  if (U_FAILURE(status)) throw Error("cannot convert text between character sets: {}", u_errorName(status));
}

std::string encode_text(std::string_view utf8, std::string_view charset) {
  std::string bytes;
  Transcoder("UTF-8", charset).convert(utf8, true, bytes);
  return bytes;
}

std::string decode_text(std::string_view bytes, std::string_view charset) {
  if (charset == "UTF-8" && is_valid_utf8(bytes)) return std::string(bytes);
  std::string utf8;
  Transcoder(charset, "UTF-8").convert(bytes, true, utf8);
  return utf8;
}

std::string_view repair_utf8(std::string_view bytes, std::string& buffer) {
  if (is_valid_utf8(bytes)) return bytes;
  buffer.clear();
  Transcoder("UTF-8", "UTF-8").convert(bytes, true, buffer);
  return buffer;
}

bool extends_ascii(std::string_view charset) {
  const std::string name = converter_name(charset, Direction::decode);
  return std::ranges::any_of(std::array{"UTF-8", "US-ASCII", "ISO-8859-1", "ISO-8859-15", "windows-1252"},
                             [&](const char* known) { return name == converter_name(known, Direction::decode); });
}

bool names_utf8(std::string_view charset) { return converter_name(charset, Direction::decode) == "UTF-8"; }

bool is_ascii(std::string_view text) { return skip_ascii(text, 0) == text.size(); }

Utf8Form check_utf8(std::string_view text) {
  std::size_t position = skip_ascii(text, 0);
  if (position == text.size()) return Utf8Form::ascii;
  while (position < text.size()) {
    if (next_character(text, position) < 0) return Utf8Form::malformed;
    if (position < text.size() && is_ascii_byte(text[position])) position = skip_ascii(text, position);
  }
  return Utf8Form::valid;
}

bool is_valid_utf8(std::string_view text) { return check_utf8(text) != Utf8Form::malformed; }

DecimalText::DecimalText(std::int64_t number)
    : size_(static_cast<std::size_t>(std::to_chars(digits_.begin(), digits_.end(), number).ptr - digits_.data())) {}

DecimalText::DecimalText(std::uint64_t number)
    : size_(static_cast<std::size_t>(std::to_chars(digits_.begin(), digits_.end(), number).ptr - digits_.data())) {}

std::string_view trim(std::string_view text) {
  const auto is_blank = [](char c) { return static_cast<unsigned char>(c) <= ' '; };
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

bool equals_ignoring_case(std::string_view a, std::string_view b) {
  const auto lower = [](char c) { return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c; };
  return std::ranges::equal(a, b, {}, lower, lower);
}

std::string printable(std::string_view text) {
  std::string result;
  result.reserve(text.size());
  append_printable(text, result);
  return result;
}

void append_printable(std::string_view text, std::string& out) {
  const auto is_plain = [](char c) { return c >= ' ' && c <= '~'; };
  auto position = static_cast<std::size_t>(std::ranges::find_if_not(text, is_plain) - text.begin());
  out += text.substr(0, position);
  while (position < text.size()) {
    const std::size_t start = position;
    const UChar32 character = next_character(text, position);
    const std::string_view bytes = text.substr(start, position - start);
    if ((character >= ' ' && character <= '~') || (character > 0 && !needs_escape(character))) {
      out += bytes;
    } else if (character == '\n') {
      out += "\\n";
    } else if (character == '\r') {
      out += "\\r";
    } else if (character == '\t') {
      out += "\\t";
    } else if (character >= 0x80) {
      out += fmt::format("\\u{:04x}", character);
    } else {
      for (const char byte : bytes) out += fmt::format("\\x{:02x}", static_cast<unsigned char>(byte));
    }
  }
}

}  // namespace sluice
