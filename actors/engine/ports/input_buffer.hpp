#pragma once

// The buffer between the application's threads and the listener of an input port. It lasts as long as the engine, while
// listeners are replaced after failures and reloads.

#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <sluice/actors/engine/input_port.hpp>

namespace sluice::engine {

/// Thread-safe.
class InputBuffer : public std::enable_shared_from_this<InputBuffer> {
  struct Send;

 public:
  /// The flowfiles that one run of the listener has taken. If it is destroyed before commit(), their sends fail.
  class Claim {
   public:
    explicit Claim(std::shared_ptr<InputBuffer> buffer) : buffer_(std::move(buffer)) {}
    Claim(const Claim&) = delete;
    Claim& operator=(const Claim&) = delete;
    ~Claim() { fail("a commit failed"); }

    /// Takes the oldest waiting flowfiles until they fill `room`, and at least one if there is any.
    std::vector<Input> take(const Load& room);

    void commit();
    void fail(const std::string& reason);

   private:
    std::shared_ptr<InputBuffer> buffer_;
    std::vector<std::pair<std::shared_ptr<Send>, std::size_t>> parts_;
  };

  /// See InputPort::try_send(). With no timeout it waits for as long as it takes.
  bool offer(std::vector<Input>& inputs, InputPort::OnDurable on_durable, std::optional<Duration> timeout);

  /// It accepts sends while it holds less than this.
  void set_limit(const Load& limit);

  /// `wake` is called whenever there is input, until detach() by the same listener.
  void attach(const void* listener, std::function<void()> wake);
  void detach(const void* listener);

  bool has_input() const;

  // Each of these calls its function once: at once if the condition holds, and otherwise on the thread that makes it
  // hold. The function must not block or call the buffer.

  /// The condition is that offer() would not wait.
  void when_ready(std::function<void()> call);

  /// The condition is that close() has been called, and every send has ended.
  void when_closed(std::function<void()> call);

  /// Refuses further sends, and waits up to `grace` for the listener to take those in the buffer.
  void stop_accepting(Duration grace);

  /// Fails all sends that have not ended, and returns how many.
  std::size_t close();

 private:
  struct Send {
    std::vector<Input> inputs;
    InputPort::OnDurable on_durable;
    std::size_t taken = 0;
    std::size_t committed = 0;
  };
  using Sends = std::vector<std::shared_ptr<Send>>;

  // These two need `mutex_`.
  bool is_ready() const { return is_stopping_ || (load_.count < limit_.count && load_.bytes < limit_.bytes); }
  void announce_change();

  void end(const Sends& sends, const std::exception_ptr& failure);

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::shared_ptr<Send>> waiting_;
  std::set<std::shared_ptr<Send>> unfinished_;
  Load load_;  ///< of what is not yet taken
  Load limit_;
  const void* listener_ = nullptr;
  std::function<void()> wake_;
  bool is_stopping_ = false;
  bool is_closed_ = false;
  std::vector<std::function<void()>> when_ready_;
  std::vector<std::function<void()>> when_closed_;
};

}  // namespace sluice::engine
