#pragma once

// The one seam to CAF. Each of the engine's actors is a plain class with an `on(Message)` for each of its messages,
// hosted by a CAF actor. That keeps CAF, which is slow to compile and about to change its API, in actor_group.cpp.

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <shared_mutex>
#include <string>
#include <utility>

#include <sluice/actors/host/activity_counter.hpp>
#include <sluice/flows/base/units.hpp>

namespace caf {
class actor_system;
}

namespace sluice::host {

class Simulation;

/// A call to an actor, on its way.
class Letter {
 public:
  virtual ~Letter() = default;
  virtual void deliver() = 0;

 private:
  friend class Mailbox;
  ActivityCounter::Token token_;  ///< outlives the message, so an idle flow holds nothing that was in a letter
};

class ActorGroup;

enum class Thread { pooled, dedicated };

/// Where an actor gets its letters, one at a time, and those of one sender in order.
class Mailbox {
 public:
  /// A timer cannot be cancelled, and in a system that outlives the engine it lingers until it is due.
  static constexpr Duration longest_timer = std::chrono::hours(1);

  Mailbox(ActorGroup& stage, Thread thread);
  Mailbox(const Mailbox&) = delete;
  Mailbox& operator=(const Mailbox&) = delete;

  ~Mailbox();

  /// Drops the letters that are still to come, as its end does. One that is in the actor's hands goes on.
  void close();

  void post(std::unique_ptr<Letter> letter);

  /// The flow may be idle while this one is on its way or being handled.
  void post_uncounted(std::unique_ptr<Letter> letter);

  /// The flow may be idle until this one is due. It comes early if `delay` is over `longest_timer`.
  void post_after(Duration delay, std::unique_ptr<Letter> letter);

 private:
  friend class ActorGroup;
  class Host;
  struct Shared;
  struct Handle;

  std::unique_ptr<Handle> handle_;
};

/// A way to send messages to an actor, from any thread.
template <class Actor>
class Address {
 public:
  Address() = default;
  Address(Actor& actor, Mailbox& mailbox) : actor_(&actor), mailbox_(&mailbox) {}

  explicit operator bool() const { return actor_ != nullptr; }

  template <class Message>
  void send(Message message) const {
    mailbox_->post(letter(std::move(message)));
  }
  template <class Message>
  void send_uncounted(Message message) const {
    mailbox_->post_uncounted(letter(std::move(message)));
  }
  template <class Message>
  void send_after(Duration delay, Message message) const {
    mailbox_->post_after(delay, letter(std::move(message)));
  }

 private:
  template <class Message>
  std::unique_ptr<Letter> letter(Message message) const {
    struct Call final : Letter {
      Call(Actor* to, Message what) : actor(to), message(std::move(what)) {}
      void deliver() override { actor->on(std::move(message)); }
      Actor* actor;
      Message message;
    };
    return std::make_unique<Call>(actor_, std::move(message));
  }

  Actor* actor_ = nullptr;
  Mailbox* mailbox_ = nullptr;
};

/// Where actors run: in the caller's system, in a simulation or, with neither, in a system of this many threads.
class ActorSystem {
 public:
  ActorSystem(caf::actor_system* outside, Simulation* simulation, std::size_t threads);
  ~ActorSystem();

 private:
  friend class ActorGroup;
  friend class Mailbox;
  struct Own;

  std::unique_ptr<Own> own_;
  caf::actor_system* system_;
  Simulation* simulation_;
};

/// CAF actors that end together. Thread-safe, except that one thread at a time closes it.
class ActorGroup {
 public:
  /// A longer wait would overflow the clock.
  static constexpr Duration longest_wait = std::chrono::years(100);

  /// An exception that escapes an actor ends all delivery, and is reported to `on_failed`.
  ActorGroup(const ActorSystem& system, std::function<void(const std::string& reason)> on_failed);
  ~ActorGroup();

  ActivityCounter& activity();

  /// See ActivityCounter::on_idle(). No call comes once the stage is closed.
  void on_idle(std::function<void()> notice);

  /// While the lock is held, no actor on the pool handles a letter.
  std::unique_lock<std::shared_mutex> suspend_all();

  /// The same as an exception from an actor.
  void fail(const std::string& reason);
  std::optional<std::string> failure() const;

  /// Waits until `done` holds or the stage is closed, and returns false if `timeout` passes first.
  /// Whoever makes it hold calls wake_waiters().
  bool wait_until(const std::function<bool()>& done, std::optional<Duration> timeout);
  void wake_waiters();

  /// Drops all letters, and calls `on_closed` from any thread when no actor runs any more.
  void begin_closing(std::function<void()> on_closed = {});

  /// The same, but waits.
  void close();

  /// Of the pool. A simulation counts as two.
  std::size_t threads() const;

  std::uint64_t deepest_mailbox() const;

 private:
  friend class Mailbox;

  bool wait(const std::function<bool()>& done, std::optional<Duration> timeout);

  const ActorSystem& system_;
  bool is_closing_ = false;
  std::shared_ptr<Mailbox::Shared> shared_;
};

}  // namespace sluice::host
