#pragma once

// Looks topics up before messages are sent to them. A topic that cannot be used then fails only its own flowfiles, and
// not the transaction that they would have shared with others.

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>

#include <sluice/flows/modules/kafka/client/client.hpp>

namespace sluice::kafka_module::publishing {

using Clock = std::chrono::steady_clock;

/// Sleeps briefly, between two questions to a broker. Throws Stopped.
void pause_before_retry(const std::stop_token& stop);

/// A topic as one client knows it.
struct Topic {
  TopicHandle handle;
  std::uint32_t partitions = 0;
  Clock::time_point checked;
  std::uint64_t next_in_turn = 0;  ///< for the round robin
};

/// Asks the brokers, each time for at most `limit`. A broker may create the topic in answer, so a missing one is asked
/// for until `patience` has passed. Throws Refusal if it is missing, forbidden or invalid.
Topic look_up_topic(const Client& client, const std::string& name, Duration limit, Duration patience,
                    const std::stop_token& stop);

/// Remembers the answers for one task. Not thread-safe.
class TopicDirectory {
 public:
  explicit TopicDirectory(Duration metadata_wait) : metadata_wait_(metadata_wait) {}

  /// Lets answers that have grown old expire. Reading the clock for each message would slow small ones down.
  void begin_batch() { batch_began_ = Clock::now(); }

  /// Throws Error if the topic cannot be used. The result is valid until the next call.
  Topic& find(std::string_view name, const Client& client, const std::stop_token& stop);

  /// Makes find() throw `reason` for a few seconds.
  void note_refused(const std::string& name, std::string reason);

  /// librdkafka never forgets a topic, so the client should be replaced once this is true.
  bool is_crowded() const;

  /// Call it before the client is destroyed.
  void forget_client();

 private:
  struct Problem {
    std::string reason;
    Clock::time_point until;
  };

  Topic& ask(const std::string& name, const Client& client, const std::stop_token& stop);

  Duration metadata_wait_;
  std::map<std::string, Topic, std::less<>> topics_;
  std::map<std::string, Problem, std::less<>> problems_;
  std::size_t names_asked_ = 0;
  Clock::time_point batch_began_;
  /// Until then the brokers are taken not to create topics, since they have just failed to.
  Clock::time_point impatient_until_;
};

}  // namespace sluice::kafka_module::publishing
