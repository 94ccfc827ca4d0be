#pragma once

// The source behind ConsumeMQTT. Each poll takes a batch of packets, and sends the answers to them after its commit:
//
//   the broker sends   the poll commits                        and then answers
//   PUBLISH, QoS 1     the flowfile                            PUBACK
//   PUBLISH, QoS 2     the flowfile, and the packet's id       PUBREC
//   PUBREL             that the id is free for a new message   PUBCOMP
//
// The only way to give messages back is to end the connection, so that follows any poll that is undone.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include <sluice/flows/modules/mqtt/consume/backlog_probe.hpp>
#include <sluice/flows/modules/mqtt/consume/message_output.hpp>
#include <sluice/flows/modules/mqtt/consume/subscription.hpp>

namespace sluice::mqtt_module {

namespace property {
inline constexpr auto window = "Max Queue Size";
}  // namespace property

class Consumer final : public Source {
 public:
  explicit Consumer(Setup& setup);

  Next poll(Step& step) override;
  void stop() override { disconnect(); }

  /// It remembers which broker works, and that the session has its subscription.
  bool survives_errors() const override { return true; }

 private:
  /// What one poll has taken.
  struct Taken {
    std::size_t messages = 0;
    std::uint64_t bytes = 0;
    std::size_t answers = 0;
    std::string answer_packets;
    bool is_full = false;
    Connection::Clock::time_point began = Connection::Clock::now();
    Connection::Clock::time_point gathers_until;

    bool is_empty() const { return messages == 0 && answers == 0; }
  };

  void disconnect();
  Taken take_batch(Step& step);
  bool is_answer_owed() const;
  std::optional<Packet> first_packet(Taken& taken, Step& step);
  std::optional<Packet> further_packet(const Taken& taken);
  void take(const Packet& packet, Taken& taken, Step& step);
  void answer_after_commit(Taken& taken, Step& step);

  std::size_t window_;
  Subscription subscription_;
  std::unique_ptr<MessageOutput> output_;

  std::shared_ptr<Connection> connection_;
  std::optional<BacklogProbe> probe_;  ///< in a run that ends when the backlog is taken
  std::size_t unsent_answers_ = 0;
  std::size_t expected_answers_ = 0;  ///< how many places in the broker's window were freed last
  bool awaits_commit_ = false;
  bool was_undone_ = false;
};

}  // namespace sluice::mqtt_module
