#pragma once

// The base of the listeners for TCP, TLS and UDP. It receives, cuts the input into messages and writes their content. A
// derived class makes the flowfiles:
//
//     void deliver(const Peer& peer, std::span<const ReceivedMessage> messages, Step& step) override {
//       for (const ReceivedMessage& message : messages) {
//         FlowFile& flowfile = create(message, step);
//         flowfile.set(sender_key, peer.address.host);
//         send_or_fail(flowfile, message, peer, success_, failure_, step);
//       }
//     }

#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include <sluice/flows/modules/sockets/listen/listener_options.hpp>
#include <sluice/flows/modules/sockets/listen/received_message.hpp>
#include <sluice/flows/sdk/draining_listener.hpp>
#include <sluice/flows/sdk/step.hpp>

namespace sluice::sockets_module {

class MessageListener : public DrainingListener {
 public:
  ~MessageListener() override;

  void check(Environment& environment) const final;
  void open(EngineCallbacks engine) final;
  void start(Step& step) final;
  Next poll(Step& step) final;
  bool drain(Step& step) final;
  void stop() final;
  bool survives_errors() const final { return true; }
  bool keeps_state() const final { return false; }

 protected:
  explicit MessageListener(ListenerOptions options);

  /// Sends flowfiles for all the messages, whatever room there is. They come from one peer, in their order, and are
  /// valid only during the call. The transit URI is set. It must not throw for a bad message: after any exception it is
  /// given all the messages of that poll again.
  virtual void deliver(const Peer& peer, std::span<const ReceivedMessage> messages, Step& step) = 0;

  /// A new flowfile with the message as its content. It is valid until the next call, which reuses its buffers.
  FlowFile& create(const ReceivedMessage& message, Step& step);

  /// For Step::send_failed(): what is wrong with a flawed message, where it came from, and what to do.
  std::string flaw_of(const ReceivedMessage& message, const Peer& peer) const;

  /// Sends the message's flowfile to `success`, or if the message is flawed to `failure`, with the reason.
  void send_or_fail(const FlowFile& flowfile, const ReceivedMessage& message, const Peer& peer, Relationship success,
                    Relationship failure, Step& step) const {
    message.is_flawed() ? step.send_failed(flowfile, failure, flaw_of(message, peer)) : step.send(flowfile, success);
  }

  const ListenerOptions& options() const { return options_; }

  /// The port that it listens on, as text for an attribute. Valid in deliver().
  const std::string& port_text() const { return port_text_; }

 private:
  struct State;

  void listen(Step& step);
  /// Returns whether more may be waiting.
  bool take_input(Step& step, bool is_draining);

  ListenerOptions options_;
  std::uint16_t port_ = 0;
  std::string port_text_;
  std::unique_ptr<State> state_;
};

}  // namespace sluice::sockets_module
