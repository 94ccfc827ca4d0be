#include <array>
#include <cerrno>
#include <span>

#include <sys/socket.h>

#include <sluice/flows/modules/parquet/channel.hpp>

namespace sluice::parquet_module {
namespace {

/// A payload this small goes in one call with its header, so that the other process wakes only once.
constexpr std::size_t small_payload_bytes = std::size_t{64} << 10U;

void send_all(int socket, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t sent = send(socket, bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR) throw ChannelClosed();
    if (sent > 0) bytes.remove_prefix(static_cast<std::size_t>(sent));
  }
}

void receive_all(int socket, std::span<char> buffer) {
  while (!buffer.empty()) {
    const ssize_t received = recv(socket, buffer.data(), buffer.size(), MSG_WAITALL);
    if (received == 0 || (received < 0 && errno != EINTR)) throw ChannelClosed();
    if (received > 0) buffer = buffer.subspan(static_cast<std::size_t>(received));
  }
}

}  // namespace

void send_message(int socket, MessageKind kind, std::string_view payload) {
  std::string start;
  put_number(static_cast<std::uint64_t>(kind), start);
  put_number(payload.size(), start);
  if (payload.size() <= small_payload_bytes) return send_all(socket, start.append(payload));
  send_all(socket, start);
  send_all(socket, payload);
}

MessageKind receive_message(int socket, std::string& payload) {
  std::array<char, 2 * sizeof(std::uint64_t)> buffer{};
  receive_all(socket, buffer);
  std::string_view header(buffer.data(), buffer.size());
  const auto kind = static_cast<MessageKind>(take_number(header));
  const std::uint64_t size = take_number(header);
  if (kind > MessageKind::error || size > max_message_bytes) throw ChannelClosed();
  payload.resize(size);
  receive_all(socket, payload);
  return kind;
}

}  // namespace sluice::parquet_module
