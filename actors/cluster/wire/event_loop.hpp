#pragma once

// As much of Asio as the links need. A Timer, Watch or Lookup belongs to its loop's thread and must go before the
// loop does. It calls nothing once it is gone, and its own task may destroy it.

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include <sluice/actors/cluster/wire/sockets.hpp>
#include <sluice/flows/base/units.hpp>

namespace sluice::wire {

using Task = std::function<void()>;
using Failure = std::function<void(const std::string& reason)>;

/// A thread that runs tasks, and sleeps when it has none.
class EventLoop {
 public:
  /// `on_exception` is told what a task has thrown, and the loop goes on.
  EventLoop(const char* thread_name, Failure on_exception);
  ~EventLoop();

  /// From any thread. Tasks run in order.
  void post(Task task);

  /// Waits for the task at hand. No other runs afterwards, and what belonged to the thread is the caller's.
  void stop();

 private:
  friend class Timer;
  friend class Watch;
  friend class Lookup;

  struct State;
  std::unique_ptr<State> state_;
};

class Timer {
 public:
  explicit Timer(EventLoop& loop);

  /// In place of any earlier task.
  void start(Duration delay, Task task);

 private:
  struct State;
  std::shared_ptr<State> state_;
};

/// Runs a task once, when a socket is ready or has failed. The socket must outlive it. Throws Error.
class Watch {
 public:
  Watch(EventLoop& loop, const Socket& socket);

  void when_readable(Task task);
  void when_writable(Task task);

 private:
  struct State;
  std::shared_ptr<State> state_;
};

/// Finds a host's addresses, IPv4 first, without holding up the loop. Neither function is called by the constructor.
class Lookup {
 public:
  Lookup(EventLoop& loop, const HostPort& place, std::function<void(const std::vector<SocketAddress>&)> on_found,
         Failure on_failed);

  /// The first of them. Blocks, and throws Error.
  static SocketAddress first(const HostPort& place);

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace sluice::wire
