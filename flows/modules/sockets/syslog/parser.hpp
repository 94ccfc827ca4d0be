#pragma once

// The two parsers of syslog messages. They take UTF-8, copy nothing, and give views of it.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/flows/sdk/text.hpp>

namespace sluice::sockets_module {

/// A body of this size fits an attribute even if each byte becomes three in UTF-8.
inline constexpr ByteSize max_syslog_message_size = mebibytes(16);

/// The parts that both formats have. One that is missing or nil is empty.
struct SyslogMessage {
  std::string_view priority;  ///< one to three digits
  unsigned priority_value = 0;
  std::string_view version;
  std::string_view timestamp;
  std::string_view hostname;
  std::string_view body;

  /// Both are decimal digits, and last as long as the program.
  std::string_view severity() const;
  std::string_view facility() const;
};

/// In RFC 5424's structured data, `[origin ip="192.0.2.1"]` is an element with one parameter. It gives two items: one
/// for the element, and one for the parameter.
struct StructuredItem {
  std::string_view element;
  bool is_parameter = false;
  std::string_view name;
  std::string_view value;  ///< with its escapes: see unescape_parameter()

  /// For a parameter that comes again later under the same element and name: which of them it is, from 1. Else zero.
  std::uint32_t repeat = 0;
};

/// The most elements and parameters that one message may have.
inline constexpr std::size_t max_structured_items = 1000;

/// An element's name is compared and copied for each of its parameters, so a longer one would cost far more than its
/// message.
inline constexpr std::size_t max_element_name_bytes = 1024;

struct Rfc5424Message : SyslogMessage {
  std::string_view app_name;
  std::string_view process_id;
  std::string_view message_id;
};

/// Where a text stops being a message.
struct SyslogSyntaxError {
  std::string_view expected;
  std::string_view rest;    ///< of the text
  std::string_view advice;  ///< may be empty

  /// `expected a host name, but found "..."`, and then the advice.
  std::string text() const;
};

/// Parses `<PRIORITY>[VERSION] TIMESTAMP HOSTNAME BODY`, with the timestamp of RFC 3164 or that of RFC 5424. All that
/// follows the host name is the body. A byte order mark before the message, and line ends after it, are left out.
std::optional<SyslogSyntaxError> parse_syslog(std::string_view text, SyslogMessage& message);

/// Parses a message of RFC 5424, and replaces what `items` holds by its structured data. The body has no byte order
/// mark, and no white space at its ends.
std::optional<SyslogSyntaxError> parse_rfc5424(std::string_view text, Rfc5424Message& message,
                                               std::vector<StructuredItem>& items);

/// A parameter's value without the backslash of each `\"`, `\\` and `\]`. If it has any, the result is in `buffer`.
std::string_view unescape_parameter(std::string_view value, std::string& buffer);

/// Whether the text has a CR or an LF.
bool has_line_break(std::string_view text);

}  // namespace sluice::sockets_module
