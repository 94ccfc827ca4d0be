#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include <sluice/flows/modules/sockets/send/idle_link.hpp>
#include <sluice/flows/modules/sockets/send/message_sender.hpp>
#include <sluice/flows/sdk/byte_buffer.hpp>

namespace sluice::sockets_module {
namespace {

/// A batch usually fits the buffer whole, so that nothing has left if the batch is given up before its commit.
constexpr ByteSize batch_bytes = mebibytes(4);
constexpr std::size_t buffer_bytes = mebibytes(6).bytes;
constexpr std::size_t piece_bytes = mebibytes(1).bytes;

/// What IPv4 allows.
constexpr std::size_t max_datagram_bytes = 65507;

class MessageBatchWriter final : public BatchSink::Writer, private MessageOutput {
 public:
  explicit MessageBatchWriter(const MessageSender& sender)
      : sender_(sender),
        options_(sender.options()),
        transit_uri_(fmt::format("{}://{}", scheme_of(options_.protocol), options_.address.text())),
        idle_link_(options_.idle_expiration) {}

  void begin(Step& /*step*/) override {
    results_.clear();
    buffer_.clear();
    ends_.clear();
  }

  bool accepts(const FlowFile& /*flowfile*/, Step& /*step*/) override { return !options_.connects_per_flowfile; }

  // An Error must not reach the engine, which would have the batch's earlier flowfiles sent again.
  void write(const FlowFile& flowfile, Step& step) override {
    step_ = &step;
    flowfile_start_ = {buffer_.size(), ends_.size()};
    has_sent_part_ = false;
    try {
      results_.push_back({sender_.compose(flowfile, *this, step)});
    } catch (const Error& error) {
      buffer_.truncate(flowfile_start_.bytes);
      ends_.resize(flowfile_start_.messages);
      results_.push_back({{.reason = error.what()}, true});
      // What follows must not be taken for the rest of it.
      if (has_sent_part_ && link_) std::exchange(link_, nullptr)->confirm(true, step);
    }
  }

  void commit(Step& step) override {
    if (!ends_.empty()) flush(step);
    if (!link_) return;
    link_->confirm(options_.connects_per_flowfile, step);
    if (options_.connects_per_flowfile) link_.reset();
    idle_link_.put(std::move(link_));
  }

  void rollback(Step& /*step*/) override {
    // UDP's link remembers that it was refused, so it must not expire before the next try.
    if (options_.protocol == Protocol::tcp) link_.reset();
  }

  Relationship route(FlowFile& flowfile, std::size_t index, Step& step) override {
    const auto& [composed, has_failed] = results_.at(index);
    const bool is_sent = !has_failed && composed.reason.empty();
    step.set_transit_uri(is_sent ? std::string_view(transit_uri_) : std::string_view());
    if (has_failed) return step.fail(composed.reason);
    if (!is_sent) return step.explain(composed.relationship, composed.reason);
    sender_.annotate(flowfile, composed);
    return composed.relationship;
  }

 private:
  struct Result {
    MessageSender::Composed composed;
    bool has_failed = false;
  };

  struct Mark {
    std::size_t bytes = 0;
    std::size_t messages = 0;
  };

  void add(std::string_view bytes, std::string_view suffix) override {
    make_room(bytes.size() + suffix.size());
    buffer_.append(bytes, suffix);
    ends_.push_back(buffer_.size());
  }

  void add_content(const FlowFile& flowfile, std::string_view suffix) override {
    check_size(flowfile.size() + suffix.size());
    if (flowfile.size() <= piece_bytes) return add(step_->read(flowfile), suffix);
    const Content content = flowfile.content();
    for (std::uint64_t offset = 0; offset < content.size(); offset += piece_bytes) {
      const std::size_t size = std::min<std::uint64_t>(piece_bytes, content.size() - offset);
      make_room(size);
      content.read(offset, {buffer_.extend(size), size});
    }
    add({}, suffix);
  }

  void check_size(std::uint64_t size) const {
    if (options_.protocol == Protocol::udp && size > max_datagram_bytes) {
      throw Error("the message has {} bytes, and a datagram holds at most {}; split it, or use TCP", size,
                  max_datagram_bytes);
    }
  }

  void make_room(std::size_t size) {
    check_size(size);
    if (buffer_.empty() || buffer_.size() + ends_.size() * sizeof(std::size_t) + size <= buffer_bytes) return;
    has_sent_part_ = has_sent_part_ || (options_.protocol == Protocol::tcp && buffer_.size() > flowfile_start_.bytes);
    flush(*step_);
    flowfile_start_ = {};
  }

  void flush(Step& step) {
    if (!link_) connect(step);
    link_->send(buffer_.view(), ends_, step);
    buffer_.clear();
    ends_.clear();
  }

  void connect(Step& step) {
    link_ = idle_link_.take();
    if (link_ && link_->is_usable()) return;
    link_.reset();
    link_ = options_.protocol == Protocol::udp ? connect_over_udp(options_) : connect_over_tcp(options_, tls(), step);
  }

  /// Renewed key files are read for the next connection, but not for each of many.
  std::shared_ptr<ssl_ctx_st> tls() {
    const auto now = std::chrono::steady_clock::now();
    if (!options_.tls || (tls_ && now < tls_loaded_ + std::chrono::seconds(10))) return tls_;
    try {
      tls_ = net::client_context(options_.tls->load());
    } catch (const Error& error) {
      throw Outage(error.what());
    }
    tls_loaded_ = now;
    return tls_;
  }

  const MessageSender& sender_;
  const SenderOptions& options_;
  const std::string transit_uri_;
  std::shared_ptr<ssl_ctx_st> tls_;
  std::chrono::steady_clock::time_point tls_loaded_;
  IdleLink idle_link_;
  std::unique_ptr<Link> link_;  ///< during a batch, and for UDP after a failed one

  std::vector<Result> results_;
  ByteBuffer buffer_;
  std::vector<std::size_t> ends_;  ///< of the messages in `buffer_`

  // During write().
  Step* step_ = nullptr;
  Mark flowfile_start_;
  bool has_sent_part_ = false;  ///< over TCP
};

}  // namespace

std::unique_ptr<BatchSink::Writer> MessageSender::make_writer(std::string_view /*task_id*/, Step& /*step*/) const {
  return std::make_unique<MessageBatchWriter>(*this);
}

BatchSink::Policy MessageSender::policy() const { return {.bytes = batch_bytes}; }

}  // namespace sluice::sockets_module
