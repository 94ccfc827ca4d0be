#pragma once

// Tells when a consumer has taken all that waited in its session, which ends a scheduled run or a run with `--once`.
//
// MQTT has no way to ask. A broker that has nothing more falls silent, but a live topic never does. So the consumer
// also sends each round of acknowledgements between two pings. A broker with a backlog fills the freed places of its
// window at once, so messages arrive between the two answers. One that fills them later shows its backlog by the number
// of messages in a round. After several rounds with neither sign, the consumer is taking messages as they come.

#include <cstddef>
#include <cstdint>
#include <string_view>

#include <sluice/flows/modules/mqtt/client/connection.hpp>

namespace sluice::mqtt_module {

/// For one run on one connection. Not thread-safe.
class BacklogProbe {
 public:
  void begin_round(Connection& connection, std::string_view acknowledgements, const std::stop_token& stop) {
    const bool was_calm = is_answered(connection) && !shows_backlog_ && messages_ < usual_least_window;
    calm_rounds_ = was_calm ? calm_rounds_ + 1 : 0;
    messages_ = 0;
    shows_backlog_ = false;
    first_ping_ = connection.ping(stop);
    connection.send(acknowledgements, stop);
    last_ping_ = connection.ping(stop);
  }

  void note_message(const Connection& connection) {
    ++messages_;
    if (connection.pings_answered() >= first_ping_ && !is_answered(connection)) shows_backlog_ = true;
  }

  bool is_answered(const Connection& connection) const { return connection.pings_answered() >= last_ping_; }
  bool has_caught_up() const { return calm_rounds_ >= calm_rounds_needed; }

 private:
  static constexpr std::size_t usual_least_window = 10;
  static constexpr std::size_t calm_rounds_needed = 5;

  std::uint64_t first_ping_ = 0;
  std::uint64_t last_ping_ = 0;
  std::size_t messages_ = 0;
  bool shows_backlog_ = true;
  std::size_t calm_rounds_ = 0;
};

}  // namespace sluice::mqtt_module
