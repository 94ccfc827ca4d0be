#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <system_error>
#include <utility>

#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <sluice/flows/modules/standard/programs/child_process.hpp>
#include <sluice/flows/sdk/files.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::standard_module {
namespace {

using os::Descriptor;
using os::millis_until;
using os::open_pipe;

constexpr std::size_t piece_bytes = 65536;
constexpr std::chrono::milliseconds grace{1000};

template <class Result>
Result require(Result result) {
  if (result < 0) throw Outage("cannot run a program: {}", std::generic_category().message(errno));
  return result;
}

/// A program that has stopped reading must not take down one that embeds the engine and has not ignored SIGPIPE.
ssize_t write_without_signal(int descriptor, std::string_view bytes) {
  sigset_t broken_pipe{};
  sigset_t before{};
  sigemptyset(&broken_pipe);
  sigaddset(&broken_pipe, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &broken_pipe, &before);
  const ssize_t written = write(descriptor, bytes.data(), bytes.size());
  const int code = errno;
  const timespec at_once{};
  sigtimedwait(&broken_pipe, nullptr, &at_once);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  errno = code;
  return written;
}

}  // namespace

struct ChildProcess::Parts {
  Parts() = default;
  Parts(const Parts&) = delete;
  Parts& operator=(const Parts&) = delete;

  ~Parts() {
    if (id == 0) return;
    // Its input stays open until it has ended, or it would mistake a part of the input for the whole.
    kill(-id, SIGTERM);
    pollfd end{exit.number(), POLLIN, 0};
    poll(&end, 1, static_cast<int>(grace.count()));
    kill(-id, SIGKILL);
    reap();
  }

  int reap() {
    int status = 0;
    const pid_t child = std::exchange(id, 0);
    if (os::retry_on_eintr([&] { return waitpid(child, &status, 0); }) < 0) return -1;
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  }

  void feed() {
    buffer.resize(piece_bytes);
    const ssize_t written = write_without_signal(input.number(), {buffer.data(), content.read(fed, buffer)});
    if (written < 0 && (errno == EAGAIN || errno == EINTR)) return;
    fed = written < 0 ? content.size() : fed + static_cast<std::uint64_t>(written);
    if (fed == content.size()) input.reset();
  }

  void drain(Descriptor& pipe, std::size_t most, const Receive& receive) {
    buffer.resize(most);
    const ssize_t count = require(os::retry_on_eintr([&] { return read(pipe.number(), buffer.data(), most); }));
    count == 0 ? pipe.reset() : receive({buffer.data(), static_cast<std::size_t>(count)});
  }

  /// All that the program wrote is in the pipe by now. Its own children may hold the pipe open for ever.
  void drain_the_rest(Descriptor& pipe, const Receive& receive) {
    int waiting = 0;
    if (pipe.number() >= 0) require(ioctl(pipe.number(), FIONREAD, &waiting));
    if (waiting > 0) drain(pipe, static_cast<std::size_t>(waiting), receive);
  }

  pid_t id = 0;
  std::optional<int> status;
  Deadline last_output;  ///< or the exit, if that was later
  Descriptor input;
  Descriptor output;
  Descriptor errors;
  Descriptor exit;
  Descriptor wake;
  Content content;
  std::uint64_t fed = 0;
  std::string buffer;
};

ChildProcess::ChildProcess(const LaunchOptions& launch, Content input) : parts_(std::make_unique<Parts>()) {
  Parts& parts = *parts_;
  parts.content = std::move(input);
  std::array<Descriptor, 3> theirs;
  open_pipe(theirs[0], parts.input);
  open_pipe(parts.output, theirs[1]);
  open_pipe(parts.errors, theirs[2]);
  require(fcntl(parts.input.number(), F_SETFL, O_NONBLOCK));
  parts.wake.reset(require(eventfd(0, EFD_CLOEXEC)));
  os::Program program{launch.arguments, launch.directory, launch.variables};
  program.variables.merge(os::own_variables());
  parts.id =
      os::spawn(program, {theirs[0].number(), theirs[1].number(), theirs.at(launch.merges_errors ? 1 : 2).number()});
  for (Descriptor& end : theirs) end.reset();  // which also leaves room for the next descriptor
  parts.exit = os::watch_exit(parts.id);
}

ChildProcess::~ChildProcess() = default;

bool ChildProcess::has_left_output_open() const { return parts_->output.number() >= 0; }

std::string output_left_open(const LaunchOptions& launch) {
  return fmt::format(
      "{} has ended, but a process that it started still holds its output, and what that prints from now on is lost; "
      "have the program wait for it, or redirect its output",
      quote(launch.arguments.front()));
}

std::optional<int> ChildProcess::exchange(const Receive& output, const Receive& errors, const std::stop_token& stop,
                                          Deadline deadline) {
  Parts& parts = *parts_;
  const std::stop_callback on_stop(stop, [&] { eventfd_write(parts.wake.number(), 1); });
  for (int millis = -1; millis != 0 && !stop.stop_requested();) {
    std::array<pollfd, 5> watched{{{parts.exit.number(), POLLIN, 0},
                                   {parts.input.number(), POLLOUT, 0},
                                   {parts.output.number(), POLLIN, 0},
                                   {parts.errors.number(), POLLIN, 0},
                                   {parts.wake.number(), POLLIN, 0}}};
    millis = millis_until(deadline);
    const int patience = parts.status ? millis_until(std::min(deadline, parts.last_output + grace)) : millis;
    require(os::retry_on_eintr([&] { return poll(watched.data(), watched.size(), patience); }));
    if (watched[0].revents != 0) {
      parts.status = require(parts.reap());
      parts.exit.reset();
      parts.input.reset();
      parts.last_output = std::chrono::steady_clock::now();
    } else if (watched[1].revents != 0) {
      parts.feed();
    }
    if (watched[2].revents != 0) parts.drain(parts.output, piece_bytes, output);
    if (watched[3].revents != 0) parts.drain(parts.errors, piece_bytes, errors);
    if (!parts.status) continue;
    if (watched[2].revents != 0) parts.last_output = std::chrono::steady_clock::now();
    const bool is_silent = std::chrono::steady_clock::now() - parts.last_output >= grace;
    if (parts.output.number() < 0 || is_silent) {
      parts.drain_the_rest(parts.errors, errors);
      return parts.status;
    }
  }
  return std::nullopt;
}

}  // namespace sluice::standard_module
