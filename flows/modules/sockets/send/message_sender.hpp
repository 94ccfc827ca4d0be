#pragma once

// The base of the sinks for TCP, TLS and UDP. It connects, joins the messages of many flowfiles into few writes, and
// routes the flowfiles once their messages have left. A derived class turns each flowfile into messages:
//
//     Composed compose(const FlowFile& flowfile, MessageOutput& output, Step& step) const override {
//       const std::string line = line_for(flowfile);
//       if (!is_valid(line)) return {invalid_, "it makes no valid message"};
//       output.add(line, options().protocol == Protocol::tcp ? "\n" : "");
//       return {success_};
//     }

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include <sluice/flows/modules/sockets/send/sender_options.hpp>
#include <sluice/flows/sdk/batch_sink.hpp>

namespace sluice::sockets_module {

/// Takes one flowfile's messages. Over UDP each is a datagram, and one that is too large for that throws Error. Over
/// TCP they follow each other with nothing added, so the caller frames them.
class MessageOutput {
 public:
  /// One message: `bytes` and then `suffix`.
  virtual void add(std::string_view bytes, std::string_view suffix) = 0;

  /// One message: the flowfile's content, of any size, and then `suffix`.
  virtual void add_content(const FlowFile& flowfile, std::string_view suffix) = 0;

 protected:
  ~MessageOutput() = default;
};

class MessageSender : public BatchSink {
 public:
  /// What becomes of a flowfile once its batch is sent.
  struct Composed {
    Relationship relationship;
    /// If not empty, why the flowfile was not sent. It is given to Step::explain().
    std::string reason;
    std::uint64_t count = 0;  ///< for annotate()
  };

  std::unique_ptr<Writer> make_writer(std::string_view task_id, Step& step) const final;
  Policy policy() const override;

  /// Adds the flowfile's messages to `output`. May be called from several threads at once. If it throws Error, this
  /// flowfile alone goes to `failure`, and those of its messages that have not yet left are taken back.
  virtual Composed compose(const FlowFile& flowfile, MessageOutput& output, Step& step) const = 0;

  /// Sets attributes on a flowfile that has been sent.
  virtual void annotate(FlowFile& /*flowfile*/, const Composed& /*composed*/) const {}

  const SenderOptions& options() const { return options_; }

 protected:
  explicit MessageSender(SenderOptions options) : options_(std::move(options)) {}

 private:
  SenderOptions options_;
};

}  // namespace sluice::sockets_module
