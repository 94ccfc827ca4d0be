#include <algorithm>
#include <array>
#include <string_view>

#include <fmt/core.h>

#include <sluice/flows/modules/mqtt/client/reason_codes.hpp>

namespace sluice::mqtt_module {
namespace {

struct Reason {
  std::uint8_t code;
  std::string_view text;
  bool blames_message = false;
};

constexpr std::string_view wrong_version = "it does not speak this MQTT Specification Version";
constexpr std::string_view wrong_client_id = "it does not accept the Client ID";
constexpr std::string_view wrong_password = "the Username or the Password is wrong";

constexpr auto reasons = std::to_array<Reason>({
    {0x01, wrong_version},
    {0x02, wrong_client_id},
    {0x03, "it is unavailable"},
    {0x04, wrong_password},
    {0x05, "not authorized"},
    {0x81, "a packet was malformed"},
    {0x82, "a protocol error"},
    {0x84, wrong_version},
    {0x85, wrong_client_id},
    {0x86, wrong_password},
    {0x87, "not authorized"},
    {0x88, "it is unavailable"},
    {0x89, "it is busy"},
    {0x8a, "the client is banned"},
    {0x8b, "it is shutting down"},
    {0x8d, "the keep-alive interval ran out"},
    {0x8e, "another client has connected with the same Client ID"},
    {0x8f, "it does not accept the topic filter"},
    {0x90, "it does not accept the topic", true},
    {0x91, "the packet identifier is in use"},
    {0x93, "too many messages are in flight"},
    {0x95, "the message is too large", true},
    {0x96, "messages come too fast"},
    {0x97, "a quota is used up"},
    {0x98, "an administrator's action"},
    {0x99, "it does not accept the payload's format", true},
    {0x9a, "it does not retain messages", true},
    {0x9b, "it does not support this QoS", true},
    {0x9c, "another server is to be used for now"},
    {0x9d, "the server has moved"},
    {0x9e, "it has no shared subscriptions, which a Group ID needs"},
    {0x9f, "connections come too fast"},
    {0xa0, "the connection has lasted as long as it may"},
    {0xa2, "it allows no wildcards in a topic filter"},
});

Reason find_reason(std::uint8_t code) {
  const auto* const found = std::ranges::find(reasons, code, &Reason::code);
  return found != reasons.end() ? *found : Reason{code, "it gives no reason"};
}

}  // namespace

bool blames_message(std::uint8_t code) { return find_reason(code).blames_message; }

std::string describe_reason(std::uint8_t code) { return fmt::format("{} (code {})", find_reason(code).text, code); }

}  // namespace sluice::mqtt_module
