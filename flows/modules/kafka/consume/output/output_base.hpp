#pragma once

// What the processing strategies share: sending one message as a flowfile, and finding the messages that may share one.

#include <memory>
#include <string>
#include <string_view>

#include <sluice/flows/modules/kafka/consume/output/message_attributes.hpp>

namespace sluice::kafka_module {

inline constexpr auto parse_failure_relationship = "parse failure";
inline constexpr auto separate_by_key_property = "Separate By Key";

/// The arguments of make_message_output().
struct OutputSetup {
  Setup& setup;
  std::shared_ptr<const ConnectionService> connection;
  bool commits_offsets;
};

class OutputBase : public MessageOutput {
 protected:
  explicit OutputBase(const OutputSetup& output);

  /// Sets the transit URI for the flowfiles that are sent next.
  void name_topic(const rd_kafka_message_t& message, Step& step) const;

  /// Sends the message to `parse failure`, with its bytes and as many of its attributes as it can have.
  void fail(const rd_kafka_message_t& message, std::string_view reason, Step& step);

  MessageAttributes& attributes() { return attributes_; }
  Relationship success() const { return success_; }

 private:
  std::shared_ptr<const ConnectionService> connection_;
  MessageAttributes attributes_;
  Relationship success_;
  Relationship parse_failure_;
};

/// The base of the strategies that put many messages into a flowfile.
class BundlingOutput : public OutputBase {
 public:
  void send(Messages messages, Step& step) final;
  bool bundles() const final { return true; }

 protected:
  explicit BundlingOutput(const OutputSetup& output);

  /// Gets one or more consecutive messages of a partition, or with `Separate By Key` of one key in it, whose selected
  /// headers are the same.
  virtual void send_alike(Messages messages, Step& step) = 0;

  /// Sets the attributes of a flowfile that holds these messages, and sends it to `success`.
  void send_bundle(FlowFile& bundle, Messages messages, std::uint64_t count, Step& step);

 private:
  void send_sequence(Messages messages, Step& step);

  bool separates_keys_;
};

}  // namespace sluice::kafka_module
