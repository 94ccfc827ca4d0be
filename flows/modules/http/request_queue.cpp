#include <sluice/flows/modules/http/request_queue.hpp>
#include <sluice/flows/sdk/http.hpp>
#include <sluice/flows/sdk/step.hpp>

namespace sluice::http_module {

Content ReceivedRequest::store_body(Step& step) const {
  return small_body.empty() ? large_body : step.store(small_body);
}

class RequestQueue::Spool final : public http::BodyReceiver {
 public:
  Spool(RequestQueue& queue, http::Request request, const BodyRules& rules)
      : queue_(queue), rules_(rules), received_{std::move(request)} {
    if (rules.coding != http::Coding::identity) {
      decoder_.emplace(rules.coding, rules.max_expansion);
      // They would no longer be true of the flowfile's content.
      for (const char* name : {"Content-Encoding", "Content-Length"})
        http::remove_header(received_.request.headers, name);
    }
    limit(received_.request.length.value_or(0));
  }

  void write(std::string_view bytes) override {
    if (!decoder_) return keep(bytes);
    decode([&] { decoder_->write(bytes, [this](std::string_view plain) { keep(plain); }); });
  }

  void finish(std::shared_ptr<http::Reply> reply) override {
    if (decoder_) decode([&] { decoder_->finish([this](std::string_view plain) { keep(plain); }); });
    if (writer_) {
      received_.large_body = writer_->finish();
      writer_->flush();
      writer_.reset();
    }
    received_.reply = std::move(reply);
    {
      const std::lock_guard lock(queue_.mutex_);
      queue_.waiting_.push_back(std::move(received_));
    }
    queue_.callbacks_.wake();
  }

 private:
  template <class Work>
  static void decode(Work work) {
    try {
      work();
    } catch (const http::RequestError&) {
      throw;
    } catch (const http::ExpansionError& error) {
      throw http::RequestError(413, error.what());
    } catch (const Error& error) {
      throw http::RequestError(400, error.what());
    }
  }

  void limit(std::uint64_t size) const {
    if (rules_.max_size && size > rules_.max_size->bytes) {
      throw http::RequestError(413, fmt::format("such a request may have at most {}", to_text(*rules_.max_size)));
    }
  }

  void keep(std::string_view bytes) {
    limit(size_ += bytes.size());
    if (size_ <= rules_.memory.bytes) {
      received_.small_body += bytes;
      return;
    }
    if (!writer_) {
      writer_ = queue_.callbacks_.new_writer();
      writer_->write(std::exchange(received_.small_body, {}));
    }
    writer_->write(bytes);
  }

  RequestQueue& queue_;
  BodyRules rules_;
  ReceivedRequest received_;
  std::uint64_t size_ = 0;
  std::optional<http::BodyDecoder> decoder_;
  std::unique_ptr<ContentWriter> writer_;
};

// EngineCallbacks::is_open() asks the file system for its free space, which costs more than a small request. So one
// answer serves for a burst, until take() has made the queues longer.
bool RequestQueue::is_open() {
  const auto now = std::chrono::steady_clock::now();
  if (now < open_until_.load()) return true;
  if (!callbacks_.is_open()) return false;
  open_until_ = now + std::chrono::milliseconds(1);
  return true;
}

std::unique_ptr<http::BodyReceiver> RequestQueue::receive(http::Request request, const BodyRules& rules) {
  if (rules.coding == http::Coding::other_compression || rules.coding == http::Coding::unknown) {
    throw http::RequestError(415, "the Content-Encoding must be either gzip or deflate, or be left out",
                             {{"Accept-Encoding", "gzip, deflate"}});
  }
  if (!is_open()) throw http::RequestError(503, "the flow has no room just now; try again later");
  return std::make_unique<Spool>(*this, std::move(request), rules);
}

std::deque<ReceivedRequest> RequestQueue::take(std::size_t most) {
  open_until_.store({});
  std::deque<ReceivedRequest> taken;
  const std::lock_guard lock(mutex_);
  for (; !waiting_.empty() && taken.size() < most; waiting_.pop_front()) taken.push_back(std::move(waiting_.front()));
  if (!waiting_.empty()) callbacks_.wake();
  return taken;
}

}  // namespace sluice::http_module
