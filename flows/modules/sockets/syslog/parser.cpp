#include <algorithm>
#include <array>

#include <fmt/core.h>

#include <sluice/flows/modules/sockets/syslog/parser.hpp>
#include <sluice/flows/sdk/charsets.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::sockets_module {
namespace {

constexpr auto is_digit = [](char c) { return c >= '0' && c <= '9'; };
constexpr auto is_upper = [](char c) { return c >= 'A' && c <= 'Z'; };
constexpr auto is_lower = [](char c) { return c >= 'a' && c <= 'z'; };
constexpr auto is_word = [](char c) { return is_lower(c) || is_digit(c) || is_upper(c) || c == '_'; };
constexpr auto is_blank = [](char c) { return c == ' ' || c == '\t'; };
constexpr auto is_visible = [](char c) { return c > ' ' && c <= '~'; };
constexpr auto is_structured_name = [](char c) { return is_visible(c) && c != '=' && c != ']' && c != '"'; };
constexpr auto is_escapable = [](char c) { return c == '"' || c == '\\' || c == ']'; };

/// The numbers up to the facility of priority 999, each in three digits.
constexpr auto padded_numbers = [] {
  std::array<std::array<char, 3>, 125> numbers{};
  for (std::size_t number = 0; number < numbers.size(); ++number) {
    numbers[number] = {static_cast<char>('0' + number / 100), static_cast<char>('0' + number / 10 % 10),
                       static_cast<char>('0' + number % 10)};
  }
  return numbers;
}();

std::string_view digits_of(unsigned number) {
  return std::string_view(padded_numbers.at(number).data(), 3).substr(number < 10 ? 2 : number < 100 ? 1 : 0);
}

/// The text that is still to be parsed. A take...() that fails takes nothing.
struct Cursor {
  bool take(char c) {
    if (!rest.starts_with(c)) return false;
    rest.remove_prefix(1);
    return true;
  }

  template <class Test>
  std::string_view take_while(Test test, std::size_t most = std::string_view::npos) {
    const std::size_t limit = std::min(most, rest.size());
    std::size_t size = 0;
    while (size < limit && test(rest[size])) ++size;
    const std::string_view taken = rest.substr(0, size);
    rest.remove_prefix(size);
    return taken;
  }

  bool take_blank() { return !take_while(is_blank, 1).empty(); }

  /// In `layout`, `0` stands for any digit.
  bool take_layout(std::string_view layout) {
    const auto fits = [](char wanted, char c) { return wanted == '0' ? is_digit(c) : c == wanted; };
    if (!std::ranges::equal(layout, rest.substr(0, layout.size()), fits)) return false;
    rest.remove_prefix(layout.size());
    return true;
  }

  /// Takes what `parse` takes, if that returns true.
  template <class Parse>
  bool take_as(std::string_view& taken, Parse parse) {
    Cursor trial = *this;
    if (!parse(trial)) return false;
    taken = rest.substr(0, rest.size() - trial.rest.size());
    rest = trial.rest;
    return true;
  }

  SyslogSyntaxError expected(std::string_view what) const { return {what, rest}; }

  std::string_view rest;
};

bool take_priority(Cursor& cursor, SyslogMessage& message) {
  Cursor trial = cursor;
  if (!trial.take('<')) return false;
  message.priority = trial.take_while(is_digit, 3);
  if (message.priority.empty() || !trial.take('>')) return false;
  for (const char digit : message.priority) message.priority_value = message.priority_value * 10 + (digit - '0');
  cursor = trial;
  return true;
}

/// `Mar  1 01:02:03`
bool pass_bsd_time(Cursor& cursor) {
  return cursor.take_while(is_upper, 1).size() == 1 && cursor.take_while(is_lower, 2).size() == 2 &&
         !cursor.take_while(is_blank, 2).empty() && !cursor.take_while(is_digit, 2).empty() && cursor.take_blank() &&
         cursor.take_layout("00:00:00");
}

/// `2024-02-29T13:05:09.123`
bool pass_iso_local_time(Cursor& cursor) {
  return cursor.take_layout("0000-00-00T00:00:00") && (!cursor.take('.') || !cursor.take_while(is_digit, 6).empty());
}

bool pass_offset(Cursor& cursor) {
  return cursor.take('Z') || cursor.take_layout("+00:00") || cursor.take_layout("-00:00");
}

enum class TimeStyle { none, bsd, iso };

TimeStyle take_any_timestamp(Cursor& cursor, std::string_view& timestamp) {
  if (cursor.take_as(timestamp, pass_bsd_time)) return TimeStyle::bsd;
  const auto pass_iso_time = [](Cursor& trial) {
    if (!pass_iso_local_time(trial)) return false;
    pass_offset(trial);
    return true;
  };
  return cursor.take_as(timestamp, pass_iso_time) || cursor.take('-') ? TimeStyle::iso : TimeStyle::none;
}

SyslogSyntaxError missing_priority(Cursor cursor) {
  SyslogSyntaxError error = cursor.expected("a priority such as <13>");
  std::string_view timestamp;
  take_any_timestamp(cursor, timestamp);
  if (!timestamp.empty()) {
    error.advice =
        "a syslog daemon leaves the priority out of files such as /var/log/syslog: have it write whole messages, as "
        "rsyslog's template RSYSLOG_SyslogProtocol23Format does, or take the lines apart with ExtractText";
  }
  return error;
}

/// A digit after the priority is the version, unless it is the first of the year.
TimeStyle take_version_and_timestamp(Cursor& cursor, SyslogMessage& message) {
  if (const TimeStyle style = take_any_timestamp(cursor, message.timestamp); style != TimeStyle::none) return style;
  Cursor trial = cursor;
  message.version = trial.take_while(is_digit, 1);
  trial.take_blank();
  const TimeStyle style = take_any_timestamp(trial, message.timestamp);
  if (style != TimeStyle::none) cursor = trial;
  return style;
}

bool is_ipv6_address(std::string_view text) {
  const std::string_view address = text.substr(0, text.find('%'));
  return std::ranges::count(address, ':') >= 2 &&
         address.find_first_not_of("0123456789abcdefABCDEF:.") == std::string_view::npos;
}

bool is_host_name(std::string_view text, TimeStyle style) {
  const auto is_allowed = [style](char c) {
    return is_word(c) || c == '.' || c == '-' || c == '@' ||
           (style == TimeStyle::bsd && (c == ':' || c == '(' || c == ')' || c == '|'));
  };
  return !text.empty() && is_word(text.front()) && text.back() != ':' && std::ranges::all_of(text, is_allowed);
}

/// Takes the host name and the blank after it. A sender that has no host name goes straight on with its tag, such as
/// `cron[12]:`, which is the start of the body.
bool take_host_name(Cursor& cursor, TimeStyle style, std::string_view& hostname) {
  Cursor trial = cursor;
  const std::string_view word = trial.take_while(is_visible);
  if (!trial.take_blank()) return false;
  if (is_host_name(word, style) || is_ipv6_address(word)) {
    hostname = word;
  } else if (word != "-" || style != TimeStyle::iso) {
    return word.ends_with(':') && is_word(word.front());
  }
  cursor = trial;
  return true;
}

/// Takes a space and a field of RFC 5424's header.
bool take_header_field(Cursor& cursor, std::string_view& field) {
  if (!cursor.take(' ')) return false;
  const std::string_view word = cursor.take_while(is_visible);
  if (word != "-") field = word;
  return !word.empty();
}

bool pass_parameter_value(Cursor& cursor) {
  while (true) {
    cursor.take_while([](char c) { return !is_escapable(c); });
    if (!cursor.take('\\')) return true;
    cursor.take_while(is_escapable, 1);
  }
}

std::optional<SyslogSyntaxError> take_structured_data(Cursor& cursor, std::vector<StructuredItem>& items) {
  if (cursor.take('-')) return std::nullopt;
  if (!cursor.rest.starts_with('[')) return cursor.expected("structured data or -");
  static_assert(max_structured_items == 1000 && max_element_name_bytes == 1024);
  const auto too_many = [&] { return cursor.expected("at most 1,000 elements and parameters of structured data"); };
  while (cursor.take('[')) {
    if (items.size() == max_structured_items) return too_many();
    const Cursor start = cursor;
    const std::string_view element = cursor.take_while(is_structured_name);
    if (element.size() > max_element_name_bytes) return start.expected("an element's name of at most 1,024 bytes");
    items.push_back({element});
    while (cursor.take(' ')) {
      if (items.size() == max_structured_items) return too_many();
      StructuredItem item{element, true, cursor.take_while(is_structured_name)};
      if (!cursor.take_layout("=\"")) return cursor.expected("=\" after a parameter's name");
      cursor.take_as(item.value, pass_parameter_value);
      if (!cursor.take('"')) return cursor.expected("the quote that ends a value, in which ] must be written \\]");
      items.push_back(item);
    }
    if (!cursor.take(']')) return cursor.expected("] at the end of an element");
  }
  return std::nullopt;
}

void number_repeats(std::vector<StructuredItem>& items) {
  for (auto item = items.begin(); item != items.end(); ++item) {
    if (!item->is_parameter) continue;
    const auto is_same = [&](const StructuredItem& other) {
      return other.is_parameter && other.name == item->name && other.element == item->element;
    };
    if (std::none_of(item + 1, items.end(), is_same)) continue;
    item->repeat = static_cast<std::uint32_t>(std::count_if(items.begin(), item + 1, is_same));
  }
}

}  // namespace

std::string_view SyslogMessage::severity() const { return digits_of(priority_value % 8); }
std::string_view SyslogMessage::facility() const { return digits_of(priority_value / 8); }

std::string SyslogSyntaxError::text() const {
  return fmt::format("expected {}, but found {}{}{}", expected, rest.empty() ? "the end" : quote(rest),
                     advice.empty() ? "" : "; ", advice);
}

std::optional<SyslogSyntaxError> parse_syslog(std::string_view text, SyslogMessage& message) {
  message = {};
  while (text.ends_with('\n') || text.ends_with('\r')) text.remove_suffix(1);
  Cursor cursor{codecs::without_bom(text)};
  if (!take_priority(cursor, message)) return missing_priority(cursor);
  const TimeStyle style = take_version_and_timestamp(cursor, message);
  if (style == TimeStyle::none) return cursor.expected("a timestamp such as Feb 29 13:05:09 or 2024-02-29T13:05:09Z");
  if (!cursor.take_blank()) return cursor.expected("a space after the timestamp");
  if (!take_host_name(cursor, style, message.hostname)) return cursor.expected("a host name and a space");
  message.body = cursor.rest;
  return std::nullopt;
}

std::optional<SyslogSyntaxError> parse_rfc5424(std::string_view text, Rfc5424Message& message,
                                               std::vector<StructuredItem>& items) {
  message = {};
  items.clear();
  Cursor cursor{codecs::without_bom(text)};
  if (!take_priority(cursor, message)) return missing_priority(cursor);
  const auto pass_version = [](Cursor& trial) {
    return !trial.take('0') && !trial.take_while(is_digit, 3).empty() && trial.rest.starts_with(' ');
  };
  if (!cursor.take_as(message.version, pass_version)) return cursor.expected("a version such as 1, and a space");
  cursor.take(' ');
  const auto pass_time = [](Cursor& trial) { return pass_iso_local_time(trial) && pass_offset(trial); };
  if (!cursor.take('-') && !cursor.take_as(message.timestamp, pass_time))
    return cursor.expected("a timestamp such as 2024-02-29T13:05:09.123456Z, or -");
  if (!take_header_field(cursor, message.hostname)) return cursor.expected("a space and a host name or -");
  if (!take_header_field(cursor, message.app_name)) return cursor.expected("a space and an application's name or -");
  if (!take_header_field(cursor, message.process_id)) return cursor.expected("a space and a process id or -");
  if (!take_header_field(cursor, message.message_id)) return cursor.expected("a space and a message id or -");
  if (!cursor.take(' ')) return cursor.expected("a space and structured data or -");
  if (const auto error = take_structured_data(cursor, items)) return error;
  number_repeats(items);
  message.body = trim(codecs::without_bom(trim(cursor.rest)));
  return std::nullopt;
}

std::string_view unescape_parameter(std::string_view value, std::string& buffer) {
  if (value.find('\\') == std::string_view::npos) return value;
  buffer.clear();
  for (std::size_t at = 0; at < value.size(); ++at) {
    if (value[at] == '\\' && at + 1 < value.size() && is_escapable(value[at + 1])) ++at;
    buffer.push_back(value[at]);
  }
  return buffer;
}

bool has_line_break(std::string_view text) {
  return text.find('\n') != std::string_view::npos || text.find('\r') != std::string_view::npos;
}

}  // namespace sluice::sockets_module
