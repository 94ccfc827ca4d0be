#pragma once

// What the listeners and the senders share.

#include <cstdint>
#include <string>
#include <string_view>

#include <sluice/flows/sdk/setup.hpp>

namespace sluice::sockets_module {

enum class Protocol { tcp, udp };

/// `tcp` or `udp`, as in a transit URI.
constexpr std::string_view scheme_of(Protocol protocol) { return protocol == Protocol::tcp ? "tcp" : "udp"; }

/// Refuses a number that is above 65535 or below `lowest`.
std::uint16_t read_port(Setup& setup, std::string_view property, std::uint16_t lowest);

/// Replaces `\n`, `\r` and `\t` by the characters that they stand for, as NiFi does in a delimiter.
std::string unescape_delimiter(std::string_view text);

}  // namespace sluice::sockets_module
