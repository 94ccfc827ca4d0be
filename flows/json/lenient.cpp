#include <algorithm>
#include <cctype>

#include <fmt/format.h>

#include <sluice/flows/json/lenient.hpp>

namespace sluice::json {
namespace {

constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

bool is_digit(char c) { return c >= '0' && c <= '9'; }

/// Of a number, a keyword or a name without quotes.
bool is_word_character(char c) {
  const auto byte = static_cast<unsigned char>(c);
  return byte >= 0x80 || std::isalnum(byte) != 0 || std::string_view("_$@#*+-.").find(c) != std::string_view::npos;
}

class Standardizer {
 public:
  Standardizer(std::string_view text, bool allows_all) : rest_(text), allows_all_(allows_all) {
    if (rest_.starts_with(byte_order_mark)) rest_.remove_prefix(byte_order_mark.size());
    out_.reserve(rest_.size());
  }

  std::string run() {
    while (!rest_.empty()) {
      const char c = rest_.front();
      if (c == ' ' || c == '\n' || c == '\r' || c == '\t') {
        out_ += take(1);
      } else if (!skip_comment()) {
        take_token(c);
        last_ = c;
      }
    }
    return std::move(out_);
  }

 private:
  std::string_view take(std::size_t count) {
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  bool skip_comment() {
    std::size_t size = 0;
    if (rest_.starts_with("//") || (allows_all_ && rest_.starts_with('#'))) {
      size = rest_.find_first_of("\r\n");
    } else if (rest_.starts_with("/*")) {
      const std::size_t end = rest_.find("*/", 2);
      if (end == std::string_view::npos) {
        out_ += take(end);
        return true;
      }
      size = end + 2;
    }
    for (const char c : take(size)) out_ += c == '\n' ? '\n' : ' ';
    return size > 0;
  }

  void take_token(char c) {
    if (c == '"' || (allows_all_ && c == '\'')) return take_string(c);
    if (allows_all_ && is_word_character(c)) return take_word();
    if (allows_all_) note_punctuation(c);
    out_ += take(1);
  }

  void note_punctuation(char c) {
    if (c == '[' || c == '{') open_ += c;
    if (c == ',') {
      if (open_.ends_with('[') && (last_ == '[' || last_ == ',')) out_ += "null";
      // `{,}` has no last value.
      last_comma_ = last_ == '{' ? std::string::npos : out_.size();
    }
    if ((c == ']' || c == '}') && !open_.empty()) {
      open_.pop_back();
      if (last_ == ',' && last_comma_ != std::string::npos) out_[last_comma_] = ' ';
    }
  }

  void take_string(char quote) {
    take(1);
    out_ += '"';
    std::size_t line_breaks = 0;
    while (!rest_.empty() && rest_.front() != quote) {
      const char c = take(1).front();
      if (c == '\\') {
        if (!allows_all_ || !rest_.starts_with('\'')) out_ += c;
        out_ += take(1);
      } else if (allows_all_ && (c == '"' || static_cast<unsigned char>(c) < ' ')) {
        out_ += fmt::format("\\u{:04x}", static_cast<int>(c));
        line_breaks += c == '\n' ? 1 : 0;
      } else {
        out_ += c;
      }
    }
    if (!take(1).empty()) out_.append(1, '"').append(line_breaks, '\n');
  }

  void take_word() {
    const bool is_name = open_.ends_with('{') && (last_ == '{' || last_ == ',');
    const auto continues = [&](char c) { return is_word_character(c) && (is_name || c != '#'); };
    std::string_view word = take(std::ranges::find_if_not(rest_, continues) - rest_.begin());
    if (is_name) {
      out_.append(1, '"').append(word).append(1, '"');
      return;
    }
    if (word.size() > 1 && (word[0] == '+' || word[0] == '-') && is_digit(word[1])) {
      if (word[0] == '-') out_ += '-';
      word.remove_prefix(1);
    }
    while (word.size() > 1 && word[0] == '0' && is_digit(word[1])) word.remove_prefix(1);
    const auto digits = static_cast<std::size_t>(std::ranges::find_if_not(word, is_digit) - word.begin());
    const std::string_view tail = word.substr(digits);
    const bool lacks_fraction = digits > 0 && tail.starts_with('.') && (tail.size() == 1 || !is_digit(tail[1]));
    out_.append(word.substr(0, digits)).append(lacks_fraction ? ".0" : "").append(tail.substr(lacks_fraction ? 1 : 0));
  }

  std::string_view rest_;
  bool allows_all_;
  std::string out_;
  std::string open_;                            ///< the `[` or `{` of each container that it is in
  char last_ = 0;                               ///< the first character of the last token
  std::size_t last_comma_ = std::string::npos;  ///< in `out_`
};

}  // namespace

std::string to_standard(std::string_view text, Leniency leniency) {
  return leniency == Leniency::none ? std::string(text) : Standardizer(text, leniency == Leniency::all).run();
}

}  // namespace sluice::json
