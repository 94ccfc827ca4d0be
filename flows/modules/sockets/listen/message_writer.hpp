#pragma once

// Writes the content of one poll's messages, and joins them if Max Batch Size asks for that.

#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include <sluice/flows/modules/sockets/listen/block_queue.hpp>
#include <sluice/flows/modules/sockets/listen/listener_options.hpp>
#include <sluice/flows/sdk/step.hpp>

namespace sluice::sockets_module {

class MessageWriter {
 public:
  using Deliver = std::function<void(const Peer&, std::span<const ReceivedMessage>)>;

  MessageWriter(const ListenerOptions& options, Step& step, Deliver deliver);

  void write(const BlockQueue::Part& part);

  /// Delivers the batches that are not full.
  void finish();

 private:
  struct OpenBatch {
    std::shared_ptr<const Peer> peer;
    std::string text;
    std::size_t count = 0;
    std::uint64_t position = 0;
    Ending ending = Ending::complete;  ///< unless one of its messages has another
  };

  void join(const std::shared_ptr<const Peer>& peer, const Block& block, std::span<const Block::Frame> frames);
  void close(OpenBatch& batch);

  const ListenerOptions& options_;
  Step& step_;
  Deliver deliver_;
  std::vector<ReceivedMessage> messages_;
  /// By the sender's host, and the subject and issuer of its certificate.
  std::map<std::tuple<std::string, std::string, std::string>, OpenBatch, std::less<>> batches_;
};

}  // namespace sluice::sockets_module
