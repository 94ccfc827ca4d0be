#pragma once

// The actor that knows when the flow has settled, which is what ends `--once` and Engine::settle(). The flow has
// settled when it has fallen idle, the actors have been told so with Stalled, and it has fallen idle again without a
// new transaction. This actor also sends Start and Stop to the others, and tells the processors which paths an outage
// blocks.

#include <atomic>
#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include <sluice/actors/processors/processor_actor.hpp>

namespace sluice::engine {

class IdleDetector {
 public:
  struct Idle {};

  /// Asks for `on_settled` to be called with this ticket or a later one. With `flush`, the partial bins of merges are
  /// flushed first.
  struct Settle {
    std::uint64_t ticket;
    bool flush;
  };

  /// A processor has been unable to work for a while, or works again.
  struct Health {
    std::size_t node;
    bool is_down;
  };

  /// While the flow is paused, `on_paused` is called instead of `on_settled`, each time that it has settled.
  IdleDetector(runtime::Runtime& runtime, std::function<void(std::uint64_t ticket)> on_settled,
               std::function<void()> on_paused);

  const host::Address<IdleDetector>& address() const { return self_; }

  /// Call this before each Start, and then add() all processors in the order of Flow::nodes.
  void forget_processors();
  void add(const processors::ProcessorActor& processor);

  void on(host::Start);
  void on(host::Stop);
  void on(Idle);
  void on(Settle request);
  void on(Health health);

 private:
  bool flush_most_upstream();

  /// Sends the message to the processors that are waiting for a stall. Returns whether there are any.
  template <class Message>
  bool tell_waiting(Message message) const;

  runtime::Runtime& runtime_;
  host::Mailbox mailbox_{runtime_.actors, host::Thread::pooled};
  host::Address<IdleDetector> self_{*this, mailbox_};
  std::function<void(std::uint64_t)> on_settled_;
  std::function<void()> on_paused_;
  std::vector<const processors::ProcessorActor*> processors_;
  std::vector<bool> is_down_;

  std::optional<std::uint64_t> stalled_at_;  ///< the number of transactions at the last Stalled
  bool has_told_blocked_ = false;            ///< since then
  std::optional<Settle> request_;
  std::map<std::size_t, std::uint64_t> flushed_at_;  ///< by node, how many flowfiles it had taken then
};

}  // namespace sluice::engine
