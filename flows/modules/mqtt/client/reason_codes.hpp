#pragma once

// The codes by which a broker says why it refuses something. MQTT 3 has them only in CONNACK and SUBACK.

#include <cstdint>
#include <string>

namespace sluice::mqtt_module {

namespace reason {
inline constexpr std::uint8_t unacceptable_version = 0x01;
inline constexpr std::uint8_t unsupported_version = 0x84;
inline constexpr std::uint8_t identifier_in_use = 0x91;
inline constexpr std::uint8_t quota_exceeded = 0x97;
}  // namespace reason

/// For the code of any packet but a CONNACK, in which all but zero refuse.
inline bool is_refusal(std::uint8_t code) { return code >= 0x80; }

/// Whether a DISCONNECT with this code objects to a message, and not to the client or the moment.
bool blames_message(std::uint8_t code);

/// Such as `not authorized (code 135)`.
std::string describe_reason(std::uint8_t code);

}  // namespace sluice::mqtt_module
