#pragma once

// The Asio side of a Network. Only network.cpp and tls_connection.cpp include this, since Asio is slow to compile.

#include <string>
#include <thread>

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>

#include <sluice/actors/cluster/wire/network.hpp>

namespace sluice::wire {

namespace asio = boost::asio;
using ErrorCode = boost::system::error_code;
using IoExecutor = asio::io_context::executor_type;

/// An `io_context` with the one thread that runs it.
class IoThread : public asio::io_context {
 public:
  IoThread(const std::string& name, OnFailure on_exception);
  ~IoThread() { join(); }

  /// Stops the context, and waits for the handler that is running.
  void join();

  /// Runs the handlers that are queued, and then does the same.
  void finish();

  /// Destroys the handlers that have not run.
  using asio::io_context::shutdown;

 private:
  asio::executor_work_guard<IoExecutor> work_{get_executor()};
  std::thread thread_;
};

struct Network::Threads {
  IoThread control;
  IoThread data;
  bool has_stopped = false;  ///< written only when both threads have ended
};

/// Throws Error with the code's message, unless it means success.
void require(const ErrorCode& code);

/// Sets the options of a TCP socket that is or will be connected: no delay, keep-alive probes, and close-on-exec.
void set_connection_options(int socket);

}  // namespace sluice::wire
