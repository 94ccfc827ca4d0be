#pragma once

// The base of the listeners for TCP, TLS and UDP. It receives, cuts the input into messages and writes their content. A
// derived class makes the flowfiles:
//
//     void deliver(const Peer& peer, std::span<const ReceivedMessage> messages, Step& step) override {
//       for (const ReceivedMessage& message : messages) {
//         FlowFile flowfile = step.create();
//         flowfile.set_content(message.content);
//         flowfile.set(sender_key, peer.address.host);
//         if (message.is_flawed()) {
//           step.send_failed(flowfile, failure_, flaw_of(message, peer));
//         } else {
//           step.send(flowfile, success_);
//         }
//       }
//     }

#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include <sluice/flows/modules/sockets/listen/listener_options.hpp>
#include <sluice/flows/modules/sockets/listen/received_message.hpp>
#include <sluice/flows/sdk/step.hpp>

namespace sluice::sockets_module {

class MessageListener : public Listener {
 public:
  ~MessageListener() override;

  void open(EngineCallbacks engine) final;
  Next poll(Step& step) final;

 protected:
  explicit MessageListener(ListenerOptions options);

  /// Sends flowfiles for all the messages, whatever room there is. They come from one peer, in their order, and are
  /// valid only during the call. The transit URI is set. It must not throw for a bad message: after any exception it is
  /// given all the messages of that poll again.
  virtual void deliver(const Peer& peer, std::span<const ReceivedMessage> messages, Step& step) = 0;

  /// For Step::send_failed(): what is wrong with a flawed message, where it came from, and what to do.
  std::string flaw_of(const ReceivedMessage& message, const Peer& peer) const;

  const ListenerOptions& options() const { return options_; }

  /// The port that it listens on, as text for an attribute. Valid in deliver().
  const std::string& port_text() const { return port_text_; }

 private:
  struct State;

  ListenerOptions options_;
  std::string port_text_;
  std::unique_ptr<State> state_;
};

}  // namespace sluice::sockets_module
