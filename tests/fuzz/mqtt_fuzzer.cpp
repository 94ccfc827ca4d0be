// The input is what an MQTT broker sends, after a byte that chooses the version and one that chooses how much of a long
// packet is at hand. Each packet is tried with every reader.

#include <array>
#include <cstdlib>

#include <sluice/flows/modules/mqtt/client/packets.hpp>
#include <sluice/flows/modules/mqtt/client/topics.hpp>

#include "tests/fuzz/fuzz_target.hpp"

namespace sluice::fuzzing {
namespace {

using namespace mqtt_module;
using namespace std::string_view_literals;

constexpr std::array versions{Version::v3_1, Version::v3_1_1, Version::v5};
constexpr std::array<std::size_t, 2> body_limits{max_body_bytes, 16};

void require(bool condition) {
  if (!condition) std::abort();
}

/// What Sluice writes for the message must read as the same message.
void check_round_trip(Version version, const Message& message) {
  std::string bytes;
  write_publish_head(version, message.envelope, message.id, message.payload.size(), bytes);
  bytes.append(message.payload);
  require(bytes.size() == publish_bytes(version, message.envelope, message.payload.size()));

  const std::optional<FixedHeader> header = read_fixed_header(bytes);
  if (!header || header->header_bytes + header->body_bytes != bytes.size()) std::abort();
  const Message again =
      read_publish(version, {header->type, header->flags, std::string_view(bytes).substr(header->header_bytes)});
  require(again.envelope.topic == message.envelope.topic && again.envelope.qos == message.envelope.qos &&
          again.envelope.retain == message.envelope.retain && again.id == message.id &&
          again.payload == message.payload);
}

void check_message(Version version, const Packet& packet) {
  const Message message = read_publish(version, packet);
  require(message.payload.size() <= message.payload_bytes);
  require(message.payload_bytes - message.payload.size() <= packet.unread_bytes);
  require(packet.body.ends_with(message.payload));
  require(!topic_problem(message.envelope.topic).empty() || filter_problem(message.envelope.topic).empty());
  check_round_trip(version, message);
}

/// Outage is the right way to refuse a packet.
template <class Read>
void attempt(const Read& read) {
  try {
    read();
  } catch (const Outage&) {
    return;
  }
}

void read_packets(Version version, std::size_t body_limit, std::string_view input) {
  while (const std::optional<FixedHeader> header = read_fixed_header(input)) {
    require(header->header_bytes <= input.size() && header->body_bytes <= max_body_bytes);
    input.remove_prefix(header->header_bytes);
    // A copy, so that AddressSanitizer sees a read past its end.
    const std::string_view start = input.substr(0, std::min(header->body_bytes, body_limit));
    const std::vector<char> body(start.begin(), start.end());
    const Packet packet{header->type, header->flags, {body.data(), body.size()}, header->body_bytes - body.size()};
    input.remove_prefix(std::min(header->body_bytes, input.size()));

    attempt([&] { require(read_connack(version, packet).receive_maximum > 0); });
    attempt([&] { check_message(version, packet); });
    attempt([&] { read_acknowledgement(packet); });
    attempt([&] { read_suback(version, packet); });
    attempt([&] { read_disconnect(packet); });
  }
}

}  // namespace

std::vector<std::string> seeds() {
  constexpr std::string_view version_3 = "\x20\2\1\0\x90\3\0\1\1\x3b\x0b\0\4s/\xc3\xa9\0\7one\x62\2\0\7\xd0\0"sv;
  constexpr std::string_view version_5 =
      "\x20\x19\0\0\x16\x21\0\x14\x24\1\x27\0\0\4\0\x13\0\x3c\x26\0\1k\0\1v\x28\1"
      "\x90\4\0\1\0\2\x34\x1a\0\3s/t\0\7\x09\x26\0\2kk\0\2vvsome text\x40\3\0\1\x87\xe0\2\x8e\0"sv;
  std::vector<std::string> all;
  for (std::size_t limit = 0; limit < body_limits.size(); ++limit) {
    all.push_back(with_choice(1, with_choice(limit, version_3)));
    all.push_back(with_choice(2, with_choice(limit, version_5)));
  }
  return all;
}

void run(std::string_view input) {
  const Version version = versions.at(take_choice(input, versions.size()));
  const std::size_t body_limit = body_limits.at(take_choice(input, body_limits.size()));
  attempt([&] { read_packets(version, body_limit, input); });
}

}  // namespace sluice::fuzzing
