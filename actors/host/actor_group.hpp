#pragma once

// The seam between the engine and CAF. Each of the engine's actors is a plain class with an `on()` overload for each
// type of message. It owns a Mailbox, which is a CAF actor that calls those overloads, and others send to it through an
// Address. So CAF's headers, which are slow to compile and differ between its versions, stay in actor_group.cpp.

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

/// A message of any type, bound to the actor that is to handle it.
class Message {
 public:
  virtual ~Message() = default;
  virtual void deliver() = 0;

 private:
  friend class Mailbox;
  ActivityCounter::Token token_;  ///< outlives the body, so no message holds flowfiles when the flow is idle
};

class ActorGroup;

/// An actor that may block needs a dedicated thread. A spare one is on the pool, and lets all others go first.
enum class Thread { pooled, dedicated, spare };

/// Hands an actor its messages one at a time. The messages of one sender arrive in the order in which they were sent.
class Mailbox {
 public:
  /// A timer cannot be cancelled, and in a system that outlives the engine it lingers until it is due.
  static constexpr Duration longest_timer = std::chrono::hours(1);

  Mailbox(ActorGroup& group, Thread thread);
  Mailbox(const Mailbox&) = delete;
  Mailbox& operator=(const Mailbox&) = delete;

  ~Mailbox();

  /// Drops all messages that have not been delivered, as the destructor does. A message that is being handled finishes.
  void close();

  /// For another actor on the pool. While it holds the lock, it may call this mailbox's actor as if it were handling
  /// one of that actor's messages. It does not get the lock if that actor is busy or has messages waiting.
  std::unique_lock<std::mutex> try_take_turn();

  void post(std::unique_ptr<Message> message);

  /// Like post(), but the message does not keep the flow from being idle.
  void post_uncounted(std::unique_ptr<Message> message);

  /// Sets a timer, which does not keep the flow from being idle. It fires early if `delay` is over `longest_timer`.
  void post_after(Duration delay, std::unique_ptr<Message> message);

 private:
  friend class ActorGroup;
  class Host;
  struct Shared;
  struct Handle;

  std::unique_ptr<Handle> handle_;
};

/// Sends messages to an actor, from any thread. It does not own the actor, which must outlive all sends.
template <class Actor>
class Address {
 public:
  Address() = default;
  Address(Actor& actor, Mailbox& mailbox) : actor_(&actor), mailbox_(&mailbox) {}

  explicit operator bool() const { return actor_ != nullptr; }

  template <class Body>
  void send(Body body) const {
    mailbox_->post(wrap(std::move(body)));
  }
  template <class Body>
  void send_uncounted(Body body) const {
    mailbox_->post_uncounted(wrap(std::move(body)));
  }
  template <class Body>
  void send_after(Duration delay, Body body) const {
    mailbox_->post_after(delay, wrap(std::move(body)));
  }

 private:
  template <class Body>
  std::unique_ptr<Message> wrap(Body body) const {
    struct Call final : Message {
      Call(Actor* to, Body what) : actor(to), body(std::move(what)) {}
      void deliver() override { actor->on(std::move(body)); }
      Actor* actor;
      Body body;
    };
    return std::make_unique<Call>(actor_, std::move(body));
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

  /// See ActivityCounter::on_idle(). The callback is not called once the group is closed.
  void on_idle(std::function<void()> callback);

  /// While the returned lock is held, no actor on the thread pool handles a message. Dedicated threads go on.
  std::unique_lock<std::shared_mutex> suspend_all();

  /// Has the same effect as an exception from an actor.
  void fail(const std::string& reason);
  std::optional<std::string> failure() const;

  /// Waits until `done` returns true or the group is closed, and returns false if `timeout` passes first. Whoever
  /// changes what `done` reads must call wake_waiters(). In a simulation, this runs the actors meanwhile.
  bool wait_until(const std::function<bool()>& done, std::optional<Duration> timeout);
  void wake_waiters();

  /// Drops all messages, and calls `on_closed` from any thread when no actor runs any more.
  void begin_closing(std::function<void()> on_closed = {});

  /// Like begin_closing(), but waits until no actor runs.
  void close();

  /// The size of the thread pool. A simulation counts as two threads.
  std::size_t threads() const;

  /// See Simulation::share_runs().
  bool simulates_sharing() const;

  std::uint64_t deepest_mailbox() const;

 private:
  friend class Mailbox;

  bool wait(const std::function<bool()>& done, std::optional<Duration> timeout);

  const ActorSystem& system_;
  bool is_closing_ = false;
  std::shared_ptr<Mailbox::Shared> shared_;
};

}  // namespace sluice::host
