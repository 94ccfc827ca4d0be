#pragma once

// The parts of an HTTP message that clients and servers have in common.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/flows/base/units.hpp>

namespace sluice::http {

struct Header {
  std::string name;
  std::string value;
};

using Headers = std::vector<Header>;

/// The first value under that name in any letter case, or null.
const std::string* find_header(const Headers& headers, std::string_view name);

/// The same, but empty if there is none.
std::string_view header_text(const Headers& headers, std::string_view name);

void remove_header(Headers& headers, std::string_view name);

/// With the values of each name, in any letter case, joined under its first spelling.
Headers join_repeated_headers(const Headers& headers);

/// Whether it can be a method or the name of a header.
bool is_token(std::string_view text);

/// Throws Error if the header would not stay one header on the wire. The message never shows the value.
void check_header(const Header& header);

/// Whether the header says where a message ends, which only the code that writes the message can know.
bool is_framing(std::string_view name);

/// Of `text/plain; charset="UTF-8"`: whether it is `text/plain`, and `UTF-8` for `charset`.
bool has_media_type(std::string_view value, std::string_view type);
std::optional<std::string> header_parameter(std::string_view value, std::string_view name);

/// Bytes from the wire as valid UTF-8.
std::string as_valid_utf8(std::string_view bytes);

/// With each `%41` as its byte. A `%` that begins no escape stays.
std::string percent_decoded(std::string_view text);

/// Such as `Sun, 06 Nov 1994 08:49:37 GMT`.
std::string date_text(TimePoint time);

}  // namespace sluice::http
