#include <algorithm>
#include <condition_variable>
#include <csignal>
#include <mutex>
#include <set>
#include <thread>

#include <caf/actor_system.hpp>
#include <caf/actor_system_config.hpp>
#include <caf/allowed_unsafe_message_type.hpp>
#include <caf/event_based_actor.hpp>
#include <caf/logger.hpp>
#include <caf/scheduler/coordinator.hpp>
#include <caf/send.hpp>
#include <sched.h>

#include <sluice/actors/host/actor_group.hpp>
#include <sluice/actors/host/pool_policy.hpp>
#include <sluice/actors/host/simulation.hpp>
#include <sluice/flows/base/error.hpp>

namespace sluice::host {

/// What CAF carries. It never leaves the process.
struct Envelope {
  std::shared_ptr<Message> message;
  bool is_timer = false;
};

}  // namespace sluice::host

CAF_ALLOW_UNSAFE_MESSAGE_TYPE(sluice::host::Envelope)

namespace sluice::host {
namespace {

/// Keeps an actor with a full mailbox from starving the others on its thread.
constexpr int max_throughput = 16;

std::size_t usable_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : std::thread::hardware_concurrency();
}

/// A source or a sink, or a library or a thread that it uses, may write to a connection that the other side has closed.
/// The application may not be ignoring the signal for that.
void block_broken_pipe_signal() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
}

/// CAF leaves a reference to a system's logger with each thread that makes the system or spawns in it. The system's
/// destructor would wait for those of other threads, and drop its own twice once main() has returned.
void release_system_from_thread() { caf::logger::set_current_actor_system(nullptr); }

}  // namespace

/// What the mailboxes of a group share. A pending timer can keep it alive after the group has gone.
struct Mailbox::Shared {
  void fail(const std::string& reason) {
    {
      const std::lock_guard lock(mutex);
      if (closed.exchange(true)) return;
      failure = reason;
      changed.notify_all();
    }
    if (on_failed) on_failed(reason);
  }

  std::function<void(const std::string&)> on_failed;
  ActivityCounter activity;
  std::atomic<bool> closed = false;
  std::atomic<std::size_t> hosts = 0;
  std::atomic<std::int64_t> deepest = 0;
  std::shared_mutex suspension;

  std::mutex mutex;
  std::condition_variable changed;
  std::optional<std::string> failure;
  std::function<void()> on_closed;
  std::set<caf::actor> actors;
};

struct Mailbox::Handle {
  /// Outlives the mailbox.
  struct State {
    std::atomic<std::int64_t> depth = 0;
    std::atomic<bool> is_gone = false;
    std::mutex turn;  ///< held while a message is handled
  };

  std::shared_ptr<Shared> shared;
  Thread thread;
  std::shared_ptr<State> state = std::make_shared<State>();
  caf::actor actor;
};

class Mailbox::Host final : public caf::event_based_actor {
 public:
  Host(caf::actor_config& config, std::shared_ptr<Shared> shared, std::shared_ptr<Handle::State> state, Thread thread)
      : caf::event_based_actor(config), shared_(std::move(shared)), state_(std::move(state)), thread_(thread) {}

  caf::behavior make_behavior() override {
    if (getf(is_detached_flag)) block_broken_pipe_signal();
    set_default_handler(caf::drop);
    set_error_handler([](caf::error&) {});
    return {[this](Envelope& envelope) { open(envelope); }};
  }

  void on_exit() override {
    const std::lock_guard lock(shared_->mutex);
    if (shared_->hosts == 1 && shared_->on_closed) shared_->on_closed();
    --shared_->hosts;
    shared_->changed.notify_all();
  }

 private:
  void open(Envelope& envelope) {
    std::shared_lock not_suspended(shared_->suspension, std::defer_lock);
    if (thread_ != Thread::dedicated) not_suspended.lock();
    const std::lock_guard turn(state_->turn);
    const std::shared_ptr<Message> message = std::move(envelope.message);
    if (!envelope.is_timer) --state_->depth;
    if (shared_->closed || state_->is_gone) return;
    if (envelope.is_timer) message->token_ = ActivityCounter::Token(shared_->activity);
    try {
      message->deliver();
    } catch (const std::exception& error) {
      shared_->fail(error.what());
    } catch (...) {
      shared_->fail("an actor threw something that is not an exception");
    }
  }

  std::shared_ptr<Shared> shared_;
  std::shared_ptr<Handle::State> state_;
  Thread thread_;
};

Mailbox::Mailbox(ActorGroup& group, Thread thread) : handle_(std::make_unique<Handle>(Handle{group.shared_, thread})) {
  const ActorSystem& system = group.system_;
  Handle& handle = *handle_;
  const bool is_systems_thread = caf::logger::current_logger() == &system.system_->logger();
  // Actors that a simulation drives must not have threads.
  handle.actor = thread == Thread::dedicated && system.simulation_ == nullptr
                     ? system.system_->spawn<Host, caf::detached>(handle.shared, handle.state, thread)
                     : system.system_->spawn<Host>(handle.shared, handle.state, thread);
  if (!is_systems_thread) release_system_from_thread();
  const std::lock_guard lock(handle.shared->mutex);
  ++handle.shared->hosts;
  handle.shared->actors.insert(handle.actor);
}

Mailbox::~Mailbox() { close(); }

void Mailbox::close() {
  handle_->state->is_gone = true;
  std::unique_lock lock(handle_->shared->mutex);
  if (handle_->shared->actors.erase(handle_->actor) == 0) return;
  lock.unlock();
  caf::anon_send_exit(handle_->actor, caf::exit_reason::user_shutdown);
}

std::unique_lock<std::mutex> Mailbox::try_take_turn() {
  Handle::State& state = *handle_->state;
  std::unique_lock turn(state.turn, std::try_to_lock);
  if (turn && (state.depth > 0 || state.is_gone)) turn.unlock();
  return turn;
}

void Mailbox::post(std::unique_ptr<Message> message) {
  message->token_ = ActivityCounter::Token(handle_->shared->activity);
  post_uncounted(std::move(message));
}

void Mailbox::post_uncounted(std::unique_ptr<Message> message) {
  Shared& shared = *handle_->shared;
  if (shared.closed) return;
  const std::int64_t depth = ++handle_->state->depth;
  if (depth > shared.deepest.load(std::memory_order_relaxed)) shared.deepest = depth;
  PoolPolicy::is_receiver_spare = handle_->thread == Thread::spare;
  caf::anon_send(handle_->actor, Envelope{std::move(message)});
  PoolPolicy::is_receiver_spare = false;
}

void Mailbox::post_after(Duration delay, std::unique_ptr<Message> message) {
  if (handle_->shared->closed) return;
  caf::actor_clock& clock = handle_->actor->home_system().clock();
  clock.schedule_message(
      clock.now() + std::clamp(delay, Duration::zero(), longest_timer),
      caf::actor_cast<caf::strong_actor_ptr>(handle_->actor),
      caf::make_mailbox_element(nullptr, caf::make_message_id(), {}, Envelope{std::move(message), true}));
}

struct ActorSystem::Own {
  struct Config : caf::actor_system_config {
    explicit Config(std::size_t threads) {
      load<caf::scheduler::coordinator<PoolPolicy>>();
      set("scheduler.max-threads", threads == 0 ? usable_cores() : threads);
      set("scheduler.max-throughput", max_throughput);
    }
  };

  explicit Own(std::size_t threads) : config(threads) { release_system_from_thread(); }

  Config config;
  caf::actor_system system{config};
};

ActorSystem::ActorSystem(caf::actor_system* outside, Simulation* simulation, std::size_t threads)
    : own_(outside == nullptr && simulation == nullptr ? std::make_unique<Own>(threads) : nullptr),
      system_(simulation != nullptr ? &simulation->actor_system()
              : own_                ? &own_->system
                                    : outside),
      simulation_(simulation) {}

ActorSystem::~ActorSystem() = default;

ActorGroup::ActorGroup(const ActorSystem& system, std::function<void(const std::string&)> on_failed)
    : system_(system), shared_(std::make_shared<Mailbox::Shared>()) {
  shared_->on_failed = std::move(on_failed);
}

ActorGroup::~ActorGroup() { close(); }

void ActorGroup::on_idle(std::function<void()> callback) {
  shared_->activity.on_idle([shared = shared_.get(), callback = std::move(callback)] {
    if (!shared->closed) callback();
  });
}

std::size_t ActorGroup::threads() const {
  return system_.simulation_ != nullptr ? 2 : std::max<std::size_t>(system_.system_->scheduler().num_workers(), 1);
}

bool ActorGroup::simulates_sharing() const {
  return system_.simulation_ != nullptr && system_.simulation_->shares_runs();
}

ActivityCounter& ActorGroup::activity() { return shared_->activity; }
std::unique_lock<std::shared_mutex> ActorGroup::suspend_all() { return std::unique_lock(shared_->suspension); }
void ActorGroup::fail(const std::string& reason) { shared_->fail(reason); }
std::uint64_t ActorGroup::deepest_mailbox() const { return static_cast<std::uint64_t>(shared_->deepest.load()); }

std::optional<std::string> ActorGroup::failure() const {
  const std::lock_guard lock(shared_->mutex);
  return shared_->failure;
}

bool ActorGroup::wait(const std::function<bool()>& done, std::optional<Duration> timeout) {
  if (Simulation* simulation = system_.simulation_) {
    const auto start = std::chrono::steady_clock::now();
    while (!done()) {
      if (!(simulation->step() || simulation->fire_timer())) return false;
      if (timeout && std::chrono::steady_clock::now() - start > *timeout) return false;
    }
    return true;
  }
  std::unique_lock lock(shared_->mutex);
  if (timeout) return shared_->changed.wait_for(lock, std::min(*timeout, longest_wait), done);
  shared_->changed.wait(lock, done);
  return true;
}

bool ActorGroup::wait_until(const std::function<bool()>& done, std::optional<Duration> timeout) {
  return wait([&] { return shared_->closed || done(); }, timeout);
}

void ActorGroup::wake_waiters() {
  const std::lock_guard lock(shared_->mutex);
  shared_->changed.notify_all();
}

void ActorGroup::begin_closing(std::function<void()> on_closed) {
  if (std::exchange(is_closing_, true)) return;
  std::set<caf::actor> actors;
  {
    const std::lock_guard lock(shared_->mutex);
    shared_->closed = true;
    shared_->on_closed = std::move(on_closed);
    actors.swap(shared_->actors);
    shared_->changed.notify_all();
  }
  for (const caf::actor& actor : actors) caf::anon_send_exit(actor, caf::exit_reason::user_shutdown);
}

void ActorGroup::close() {
  begin_closing();
  wait([&] { return shared_->hosts == 0; }, std::nullopt);
}

}  // namespace sluice::host
