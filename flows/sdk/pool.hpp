#pragma once

// A pool of clients, such as connections to a server, for a service that lends them to its processors.
//
//     Pool<Client> pool({.max_open = 4}, {.open = [](const std::stop_token& stop) { return connect(stop); }});
//     const Pool<Client>::Loan client = pool.borrow(step.stop_token());
//
// It opens a client only when one is needed, and lends the one that was returned last, so that the others can expire.
// All times are real, since they concern a server. Thread-safe.

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <iterator>
#include <limits>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <thread>
#include <utility>
#include <vector>

#include <sluice/flows/base/error.hpp>
#include <sluice/flows/base/units.hpp>

namespace sluice {

struct PoolLimits {
  static constexpr std::size_t unlimited = std::numeric_limits<std::size_t>::max();

  std::size_t max_open = 8;  ///< lent and idle together
  std::size_t max_idle = unlimited;
  std::size_t min_idle = 0;  ///< how many `surplus_idle_time` spares. None is opened for its sake

  /// An idle client is closed after `idle_time`, or after `surplus_idle_time` while more than `min_idle` are idle.
  std::optional<Duration> idle_time;
  std::optional<Duration> surplus_idle_time;
  /// Counts from its opening. A client is never taken from its borrower.
  std::optional<Duration> lifetime;

  /// Whether a thread, which sleeps until then, closes a client when it expires. Otherwise the next borrow() does.
  bool closes_in_background = false;
};

template <class Client>
class Pool {
 public:
  /// Destroying it returns the client. It may outlive the pool.
  using Loan = std::unique_ptr<Client, std::function<void(Client*)>>;

  /// These may block, and are called from several threads at once. A client is closed by its destructor.
  struct Hooks {
    std::function<std::unique_ptr<Client>(const std::stop_token&)> open;
    /// Asked before an idle client is lent. If it says no, the client is closed and replaced. May be null.
    std::function<bool(Client&, const std::stop_token&)> is_usable;
    /// Cleans a client that is returned, and says whether to keep it. It must not throw. May be null.
    std::function<bool(Client&)> reset;
  };

  Pool(PoolLimits limits, Hooks hooks) : state_(std::make_shared<State>(limits, std::move(hooks))) {}
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;
  ~Pool() { close(); }

  /// Waits while all clients are lent, behind those who came earlier. Returns null after `timeout`, unless
  /// `keeps_waiting` then says to wait as long again, in the same place in the line. Throws Stopped, or what a hook
  /// throws.
  ///
  /// A borrower that changes a client's state gives an `owner` other than zero. That client is then lent only to the
  /// same owner, and is closed if another borrower needs its place.
  Loan borrow(const std::stop_token& stop, std::optional<Duration> timeout = std::nullopt,
              const std::function<bool()>& keeps_waiting = {}, std::uint64_t owner = 0) {
    if (stop.stop_requested()) throw Stopped();
    State& state = *state_;
    Lock lock(state.mutex);
    const std::uint64_t generation = state.generation;
    if (!state.await_turn(lock, stop, timeout, keeps_waiting)) return nullptr;
    ++state.in_use;
    if (state.limits.closes_in_background && !closer_.joinable()) {
      closer_ = std::jthread([&state](const std::stop_token& end) { state.close_when_expired(end); });
    }
    try {
      Entry entry = state.take_or_open(lock, stop, owner);
      std::function<void(Client*)> give_back = [shared = state_, opened = entry.opened, owner,
                                                generation](Client* client) {
        shared->give_back({std::unique_ptr<Client>(client), opened, owner}, generation);
      };
      return Loan(entry.client.release(), std::move(give_back));
    } catch (...) {
      if (!lock.owns_lock()) lock.lock();
      state.release();
      throw;
    }
  }

  /// Clients beyond a lower limit are closed as they are returned.
  void set_max_open(std::size_t count) {
    const Lock lock(state_->mutex);
    state_->limits.max_open = count;
    state_->turn.notify_all();
  }

  /// Closes the idle clients now, and the lent ones when they are returned. Those who wait get Stopped. A later
  /// borrow() opens a new client, so a service may be started again.
  void close() {
    std::vector<Entry> idle;
    std::jthread closer;
    const Lock lock(state_->mutex);
    ++state_->generation;
    idle.swap(state_->idle);
    closer.swap(closer_);
    state_->turn.notify_all();
  }

 private:
  using Clock = std::chrono::steady_clock;
  using Lock = std::unique_lock<std::mutex>;

  struct Entry {
    std::unique_ptr<Client> client;
    Clock::time_point opened;
    std::uint64_t owner = 0;
    Clock::time_point returned;
  };

  /// What the loans share with the pool. No hook and no client's destructor runs under its mutex.
  struct State {
    State(PoolLimits given_limits, Hooks given_hooks) : limits(given_limits), hooks(std::move(given_hooks)) {}

    bool await_turn(Lock& lock, const std::stop_token& stop, std::optional<Duration> timeout,
                    const std::function<bool()>& keeps_waiting) {
      if (line.empty() && in_use < limits.max_open) return true;
      const auto place = line.insert(line.end(), generation);
      const auto leave = [&](Lock* held) {
        if (!held->owns_lock()) held->lock();
        line.erase(place);
        turn.notify_all();
      };
      const std::unique_ptr<Lock, decltype(leave)> leaves_at_exit(&lock, leave);
      const auto is_over = [&] { return *place != generation || (place == line.begin() && in_use < limits.max_open); };
      while (!(timeout ? turn.wait_for(lock, stop, *timeout, is_over) : turn.wait(lock, stop, is_over))) {
        if (stop.stop_requested()) throw Stopped();
        lock.unlock();
        if (!keeps_waiting || !keeps_waiting()) return false;
        lock.lock();
      }
      if (*place != generation) throw Stopped();
      return true;
    }

    /// Returns with the lock released.
    Entry take_or_open(Lock& lock, const std::stop_token& stop, std::uint64_t owner) {
      for (close_expired(lock);; lock.lock()) {
        auto found = std::ranges::find(idle.rbegin(), idle.rend(), owner, &Entry::owner);
        if (found == idle.rend()) found = std::ranges::find(idle.rbegin(), idle.rend(), 0U, &Entry::owner);
        if (found == idle.rend()) break;
        Entry entry = std::move(*found);
        idle.erase(std::prev(found.base()));
        lock.unlock();
        if (!hooks.is_usable || hooks.is_usable(*entry.client, stop)) return entry;
      }
      std::unique_ptr<Client> displaced;
      if (!idle.empty() && (in_use + idle.size() > limits.max_open || idle.size() >= limits.max_idle)) {
        displaced = std::move(idle.front().client);
        idle.erase(idle.begin());
      }
      lock.unlock();
      displaced.reset();
      return {hooks.open(stop), Clock::now()};
    }

    void give_back(Entry entry, std::uint64_t lent_in) {
      const bool is_clean = !hooks.reset || hooks.reset(*entry.client);
      entry.returned = Clock::now();
      Lock lock(mutex);
      const bool is_too_old = limits.lifetime && entry.returned - entry.opened >= *limits.lifetime;
      const bool has_room = idle.size() < limits.max_idle && in_use + idle.size() <= limits.max_open;
      if (is_clean && !is_too_old && has_room && lent_in == generation) {
        idle.push_back(std::move(entry));
        if (limits.closes_in_background && first_expiry().first < closer_wakes) expiry.notify_all();
      } else {
        lock.unlock();
        entry.client.reset();
        lock.lock();
      }
      release();
    }

    void release() {
      --in_use;
      if (!line.empty()) turn.notify_all();
    }

    /// The time, which is the clock's last if none expires, and the index in `idle`.
    std::pair<Clock::time_point, std::size_t> first_expiry() const {
      std::pair first(Clock::time_point::max(), std::size_t{0});
      for (std::size_t index = 0; index < idle.size(); ++index) {
        const auto consider = [&](Clock::time_point start, std::optional<Duration> limit) {
          if (limit) first = std::min(first, {start + *limit, index});
        };
        consider(idle[index].opened, limits.lifetime);
        consider(idle[index].returned, limits.idle_time);
        if (idle.size() > limits.min_idle) consider(idle[index].returned, limits.surplus_idle_time);
      }
      return first;
    }

    void close_expired(Lock& lock) {
      for (auto first = first_expiry(); first.first <= Clock::now(); first = first_expiry()) {
        std::unique_ptr<Client> client = std::move(idle[first.second].client);
        idle.erase(idle.begin() + static_cast<std::ptrdiff_t>(first.second));
        ++in_use;
        lock.unlock();
        client.reset();
        lock.lock();
        release();
      }
    }

    void close_when_expired(const std::stop_token& end) {
      for (Lock lock(mutex); !end.stop_requested(); close_expired(lock)) {
        const Clock::time_point time = first_expiry().first;
        const auto is_sooner = [&] { return first_expiry().first < time; };
        closer_wakes = time;
        if (time == Clock::time_point::max()) {
          expiry.wait(lock, end, is_sooner);
        } else {
          expiry.wait_until(lock, end, time, is_sooner);
        }
      }
    }

    PoolLimits limits;
    const Hooks hooks;
    std::mutex mutex;
    std::condition_variable_any turn;
    std::condition_variable_any expiry;
    std::vector<Entry> idle;         ///< in the order of their return
    std::size_t in_use = 0;          ///< lent, or being opened, checked or closed
    std::uint64_t generation = 0;    ///< how often the pool has been closed
    std::list<std::uint64_t> line;   ///< for each borrower that waits, the generation in which it came
    Clock::time_point closer_wakes;  ///< when the background thread next looks
  };

  const std::shared_ptr<State> state_;
  std::jthread closer_;  ///< guarded by the state's mutex
};

}  // namespace sluice
