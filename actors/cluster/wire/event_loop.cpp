#include <algorithm>
#include <cstring>
#include <thread>

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/posix/basic_stream_descriptor.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <pthread.h>

#include <sluice/actors/cluster/wire/event_loop.hpp>
#include <sluice/flows/base/error.hpp>

namespace sluice::wire {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;
using Code = boost::system::error_code;
using Executor = asio::io_context::executor_type;
using Resolver = asio::ip::basic_resolver<tcp, Executor>;
using Descriptor = asio::posix::basic_stream_descriptor<Executor>;
using Clock = std::chrono::steady_clock;

SocketAddress address_of(const tcp::endpoint& endpoint) {
  SocketAddress address{.size = static_cast<socklen_t>(endpoint.size())};
  std::memcpy(&address.bytes, endpoint.data(), endpoint.size());
  return address;
}

std::vector<SocketAddress> addresses_in(const Resolver::results_type& results) {
  std::vector<SocketAddress> addresses;
  for (const bool is_v4 : {true, false}) {
    for (const auto& result : results) {
      if (result.endpoint().address().is_v4() == is_v4) addresses.push_back(address_of(result.endpoint()));
    }
  }
  return addresses;
}

}  // namespace

struct EventLoop::State {
  asio::io_context io{1};
  asio::executor_work_guard<Executor> work{io.get_executor()};
  std::thread thread;
};

EventLoop::EventLoop(const char* thread_name, Failure on_exception) : state_(std::make_unique<State>()) {
  state_->thread = std::thread([&io = state_->io, on_exception = std::move(on_exception)] {
    while (!io.stopped()) {
      try {
        io.run();
      } catch (const std::exception& error) {
        on_exception(error.what());
      }
    }
  });
  pthread_setname_np(state_->thread.native_handle(), thread_name);
}

EventLoop::~EventLoop() { stop(); }

void EventLoop::post(Task task) { asio::post(state_->io, std::move(task)); }

void EventLoop::stop() {
  state_->io.stop();
  if (state_->thread.joinable()) state_->thread.join();
}

struct Timer::State {
  explicit State(asio::io_context& io) : timer(io) {}

  asio::basic_waitable_timer<Clock, asio::wait_traits<Clock>, Executor> timer;
  std::uint64_t starts = 0;  ///< Asio cannot call off a wait that is already over
};

Timer::Timer(EventLoop& loop) : state_(std::make_shared<State>(loop.state_->io)) {}

void Timer::start(Duration delay, Task task) {
  state_->timer.expires_after(delay);
  state_->timer.async_wait([weak = std::weak_ptr(state_), start = ++state_->starts, task = std::move(task)](Code) {
    if (const auto state = weak.lock(); state && state->starts == start) task();
  });
}

struct Watch::State {
  explicit State(asio::io_context& io) : descriptor(io) {}
  ~State() { descriptor.release(); }

  static void wait(const std::shared_ptr<State>& state, Descriptor::wait_type event, Task task) {
    state->descriptor.async_wait(event, [weak = std::weak_ptr(state), task = std::move(task)](Code) {
      if (!weak.expired()) task();
    });
  }

  Descriptor descriptor;
};

Watch::Watch(EventLoop& loop, const Socket& socket) : state_(std::make_shared<State>(loop.state_->io)) {
  Code code;
  if (state_->descriptor.assign(socket.descriptor(), code)) throw Error(code.message());
}

void Watch::when_readable(Task task) { State::wait(state_, Descriptor::wait_read, std::move(task)); }
void Watch::when_writable(Task task) { State::wait(state_, Descriptor::wait_write, std::move(task)); }

struct Lookup::State {
  explicit State(asio::io_context& io) : resolver(io) {}

  Resolver resolver;
};

Lookup::Lookup(EventLoop& loop, const HostPort& place, std::function<void(const std::vector<SocketAddress>&)> on_found,
               Failure on_failed)
    : state_(std::make_shared<State>(loop.state_->io)) {
  const std::weak_ptr weak = state_;
  Code is_name;
  // Asio looks names up one at a time, and a number need not wait behind them.
  if (const asio::ip::address number = asio::ip::make_address(place.host, is_name); !is_name) {
    loop.post([weak, address = address_of({number, place.port}), on_found = std::move(on_found)] {
      if (!weak.expired()) on_found({address});
    });
    return;
  }
  state_->resolver.async_resolve(place.host, std::to_string(place.port), Resolver::numeric_service,
                                 [weak, on_found = std::move(on_found), on_failed = std::move(on_failed)](
                                     Code code, const Resolver::results_type& results) {
                                   if (weak.expired()) return;
                                   if (code || results.empty()) return on_failed(code.message());
                                   on_found(addresses_in(results));
                                 });
}

SocketAddress Lookup::first(const HostPort& place) {
  asio::io_context io;
  Code code;
  const auto results = Resolver(io).resolve(place.host, std::to_string(place.port), Resolver::numeric_service, code);
  if (code || results.empty()) throw Error(code.message());
  return addresses_in(results).front();
}

}  // namespace sluice::wire
