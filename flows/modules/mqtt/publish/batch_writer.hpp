#pragma once

// Publishes one batch of flowfiles for PublishMQTT, and remembers which of them failed.
//
// MQTT has no transactions, so a batch that the engine writes again repeats its messages. A flowfile that is at fault
// therefore fails in route(), and nothing is thrown for it.
//
// The exception is a broker that refuses a message by closing the connection, which is all that MQTT 3 can do. The
// engine then halves the batch. A flowfile fails if, written alone, it has the connection closed several times running
// at the same message.

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>

#include <sluice/flows/modules/mqtt/client/client_properties.hpp>
#include <sluice/flows/modules/mqtt/publish/publisher.hpp>
#include <sluice/flows/sdk/batch_sink.hpp>
#include <sluice/flows/sdk/messages/outgoing_messages.hpp>
#include <sluice/flows/sdk/pool.hpp>

namespace sluice::mqtt_module {

namespace property {
inline constexpr auto topic = "Topic";
inline constexpr auto retain = "Retain Message";
}  // namespace property

/// What to make of a flowfile. Immutable.
struct PublishSettings {
  explicit PublishSettings(Setup& setup);

  /// Throws Error if an expression gives a value that MQTT does not allow. The result may point into `topic_buffer`.
  Envelope envelope_for(const FlowFile& flowfile, std::string& topic_buffer) const;

  Expression topic;
  Expression qos;
  Expression retain;
  Framing framing;
  Relationship success;
};

class BatchWriter final : public BatchSink::Writer {
 public:
  /// Both must outlive it.
  BatchWriter(const PublishSettings& settings, Pool<Publisher>& publishers, Step& step);

  void begin(Step& step) override;
  void write(const FlowFile& flowfile, Step& step) override;
  void commit(Step& step) override;
  void rollback(Step& step) override;
  Relationship route(FlowFile& flowfile, std::size_t index, Step& step) override;

 private:
  struct Failure {
    std::uint64_t message = 0;  ///< the first that was not published
    std::string reason;
  };

  /// The flowfile that was last alone in a batch when the connection was closed.
  struct Suspect {
    Uuid flowfile;
    std::uint64_t message = 0;
    std::size_t closures = 0;
  };

  void publish_messages(const FlowFile& flowfile, Step& step);
  void note_failure(Publisher::Position position, std::string reason);
  void note_refusals();
  [[noreturn]] void blame(const ConnectionClosed& closed);
  bool has_several_messages() const { return settings_.framing.reader || !settings_.framing.demarcator.empty(); }

  const PublishSettings& settings_;
  Pool<Publisher>& publishers_;
  AttributeName failed_index_key_;
  messages::OutgoingMessages messages_;
  std::string topic_buffer_;

  Pool<Publisher>::Loan publisher_;  ///< from begin() to commit()
  std::string uri_;
  std::size_t written_ = 0;
  Uuid first_flowfile_;
  Publisher::Position position_;  ///< of the message that is being published
  std::map<std::size_t, Failure> failures_;
  Suspect suspect_;
};

}  // namespace sluice::mqtt_module
