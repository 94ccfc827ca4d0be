#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <system_error>
#include <utility>

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/timerfd.h>
#include <sys/un.h>
#include <sys/wait.h>

#include <sluice/flows/modules/script/host/crash_report.hpp>
#include <sluice/flows/modules/script/host/launch.hpp>
#include <sluice/flows/modules/script/host/worker_process.hpp>
#include <sluice/flows/sdk/files.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::script_module {
namespace {

using namespace std::chrono_literals;

constexpr Duration start_limit = 2min;
constexpr Duration exit_limit = 5s;
constexpr std::size_t output_bytes = 65536;

/// Its arguments are the worker's process group and directory.
constexpr const char* guard_script = R"(read -r _; kill -KILL "-$1"; rm -rf -- "$2")";

std::string last_error() { return std::generic_category().message(errno); }

std::filesystem::path make_private_directory() {
  std::string problem;
  auto variables = os::own_variables();
  for (const std::string& parent : {variables["TMPDIR"], std::string("/tmp"), std::string("/dev/shm")}) {
    std::string path = parent + "/sluice-worker-XXXXXX";
    const bool fits = path.size() + 1 + std::string_view(socket_name).size() < sizeof(sockaddr_un::sun_path) - 1;
    if (!parent.starts_with('/') || !fits) continue;
    if (mkdtemp(path.data()) != nullptr) return path;
    if (problem.empty()) problem = fmt::format("{}: {}", parent, last_error());
  }
  throw Error("no directory for its socket can be made in {}; set TMPDIR", problem);
}

int reap(pid_t child) {
  int status = 0;
  return os::retry_on_eintr([&] { return waitpid(child, &status, 0); }) < 0 ? -1 : status;
}

/// Drops the oldest lines if there is too much, and returns how many bytes they had.
std::size_t keep_latest(std::string& lines) {
  if (lines.size() <= output_bytes) return 0;
  const std::size_t dropped = lines.find('\n', lines.size() - output_bytes * 3 / 4) + 1;
  lines.erase(0, dropped);
  return dropped;
}

}  // namespace

WorkerProcess::WorkerProcess(WorkerKind kind, const WorkerSettings& settings) : kind_(kind) {
  try {
    start(settings);
  } catch (const std::exception& error) {
    clean_up();
    throw Outage("{} cannot start: {}", title_of(kind), error.what());
  }
}

WorkerProcess::~WorkerProcess() {
  signal_group(SIGKILL, "it is no longer needed");
  monitor_.join();
}

void WorkerProcess::start(const WorkerSettings& settings) {
  directory_ = make_private_directory();
  os::Descriptor its_input;
  os::Descriptor its_output;
  os::open_pipe(its_input, input_);
  os::open_pipe(output_, its_output);
  timer_.reset(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK));
  if (timer_.number() < 0) throw Error(last_error());
  id_ = os::spawn(worker_command(kind_, settings, directory_),
                  {its_input.number(), its_output.number(), its_output.number()});
  exit_ = os::watch_exit(id_);
  const rlimit no_core_file{0, 0};
  prlimit(id_, RLIMIT_CORE, &no_core_file, nullptr);
  start_guard();
  monitor_ = std::thread([this] { monitor(); });
}

void WorkerProcess::start_guard() {
  // A container may have no shell. The worker then still ends with its standard input, unless it is stuck.
  if (access("/bin/sh", X_OK) != 0) return;
  os::Descriptor its_input;
  os::open_pipe(its_input, guard_input_);
  const os::Descriptor nowhere(open("/dev/null", O_WRONLY | O_CLOEXEC));
  guard_ = os::spawn({.arguments = {"/bin/sh", "-c", guard_script, "sluice-guard", std::to_string(id_), directory_},
                      .directory = "/",
                      .variables = {{"PATH", "/usr/bin:/bin"}}},
                     {its_input.number(), nowhere.number(), nowhere.number()});
}

void WorkerProcess::monitor() {
  for (;;) {
    std::array<pollfd, 3> watched{
        {{exit_.number(), POLLIN, 0}, {output_.number(), POLLIN, 0}, {timer_.number(), POLLIN, 0}}};
    if (poll(watched.data(), watched.size(), -1) < 0) continue;
    if (watched[1].revents != 0) read_output();
    if (watched[0].revents != 0) break;
    if (watched[2].revents == 0) continue;
    const std::scoped_lock lock(mutex_);
    std::uint64_t expiries = 0;
    if (read(timer_.number(), &expiries, sizeof expiries) < 0) continue;  // kill_after() has just taken it back
    kill_reason_ = "it was idle";
    ::kill(-id_, SIGKILL);
  }
  // Its children may hold the pipe open, so this takes only what is there.
  if (int waiting = 0; ioctl(output_.number(), FIONREAD, &waiting) == 0 && waiting > 0) read_output();
  clean_up();
}

void WorkerProcess::read_output() {
  std::string text(output_bytes, '\0');
  const ssize_t count = os::retry_on_eintr([&] { return read(output_.number(), text.data(), text.size()); });
  if (count <= 0) return output_.reset();
  const std::scoped_lock lock(mutex_);
  unfinished_line_.append(text, 0, static_cast<std::size_t>(count));
  if (unfinished_line_.size() > output_bytes) unfinished_line_ += '\n';
  std::string lines = unfinished_line_.substr(0, unfinished_line_.rfind('\n') + 1);
  unfinished_line_.erase(0, lines.size());
  if (const std::size_t ready = is_ready_ ? std::string::npos : ('\n' + lines).find("\nready\n");
      ready != std::string::npos) {
    lines.erase(ready, std::string_view("ready\n").size());
    is_ready_ = true;
    changed_.notify_all();
  }
  keep_output(lines);
}

void WorkerProcess::keep_output(std::string_view text) {
  if (text.empty()) return;
  keep_latest(recent_output_.append(text));
  dropped_bytes_ += keep_latest(new_output_.append(text));
  has_new_output_ = true;
}

void WorkerProcess::clean_up() {
  const std::scoped_lock lock(mutex_);
  // Until the worker is reaped, no other group can get its number. So the guard goes first.
  if (id_ != 0) ::kill(-id_, SIGKILL);
  if (!unfinished_line_.empty()) keep_output(std::exchange(unfinished_line_, {}) + '\n');
  if (id_ != 0) place_ = place_of_crash(kind_, recent_output_, directory_);
  std::error_code ignored;
  if (!directory_.empty()) std::filesystem::remove_all(directory_, ignored);
  if (guard_ != 0) {
    ::kill(guard_, SIGKILL);
    reap(guard_);
  }
  const int status = id_ != 0 ? reap(std::exchange(id_, 0)) : -1;
  was_killed_ = status >= 0 && WIFSIGNALED(status) && (WTERMSIG(status) == SIGKILL || WTERMSIG(status) == SIGTERM);
  how_it_ended_ = describe_exit(status) + (place_.empty() && !was_killed_ ? last_output(recent_output_) : place_);
  ended_at_ = Clock::now();
  changed_.notify_all();
}

void WorkerProcess::wait_until_ready(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  if (!changed_.wait_for(lock, stop, start_limit, [&] { return is_ready_ || ended_at_; })) {
    if (stop.stop_requested()) throw Stopped();
    lock.unlock();
    kill(fmt::format("it was not ready after {}", to_text(start_limit)));
    lock.lock();
  }
  if (!is_ready_) {
    throw Outage("{} cannot start: {}", title_of(kind_), kill_reason_.empty() ? "it " + how_it_ended_ : kill_reason_);
  }
}

os::Descriptor WorkerProcess::connect() {
  os::Descriptor connection(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (connection.number() < 0) throw Outage("cannot connect to {}: {}", title_of(kind_), last_error());
  // This limits the wait while the worker's backlog is full.
  const timeval limit{.tv_sec = 10, .tv_usec = 0};
  setsockopt(connection.number(), SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit);
  sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
  (directory_ / socket_name).string().copy(address.sun_path, sizeof address.sun_path - 1);
  if (os::retry_on_eintr([&] {
        return ::connect(connection.number(), reinterpret_cast<const sockaddr*>(&address), sizeof address);
      }) < 0) {
    const std::string problem = fmt::format("cannot connect to {}: {}", title_of(kind_), last_error());
    kill("it took no connection");
    throw Outage(problem);
  }
  const int buffer_bytes = 1 << 20;
  setsockopt(connection.number(), SOL_SOCKET, SO_SNDBUF, &buffer_bytes, sizeof buffer_bytes);
  fcntl(connection.number(), F_SETFL, O_NONBLOCK);
  return connection;
}

bool WorkerProcess::has_ended() const {
  const std::scoped_lock lock(mutex_);
  return ended_at_ || !kill_reason_.empty();
}

std::optional<WorkerProcess::Clock::time_point> WorkerProcess::failed_start() const {
  const std::scoped_lock lock(mutex_);
  return is_ready_ ? std::nullopt : ended_at_;
}

void WorkerProcess::signal_group(int signal, std::string reason) {
  const std::scoped_lock lock(mutex_);
  if (id_ == 0) return;
  if (kill_reason_.empty()) kill_reason_ = std::move(reason);
  ::kill(-id_, signal);
}

bool WorkerProcess::wait_for_end(Duration limit) {
  std::unique_lock lock(mutex_);
  return changed_.wait_for(lock, limit, [&] { return ended_at_.has_value(); });
}

void WorkerProcess::kill(std::string reason) {
  signal_group(SIGKILL, std::move(reason));
  wait_for_end(exit_limit);
}

std::string WorkerProcess::kill_silent(std::string reason) {
  if (kind_ == WorkerKind::python) {
    signal_group(SIGABRT, reason);  // faulthandler then prints where it is
    wait_for_end(2s);
  }
  kill(std::move(reason));
  const std::scoped_lock lock(mutex_);
  return place_;
}

WorkerEnded WorkerProcess::explain_end() {
  if (!wait_for_end(exit_limit)) {
    kill("it closed a connection");
    const std::scoped_lock lock(mutex_);
    return {WorkerEnded::Cause::ended,
            fmt::format("{} closed its connection{}", title_of(kind_), last_output(recent_output_))};
  }
  const std::scoped_lock lock(mutex_);
  if (kill_reason_.empty())
    return {WorkerEnded::Cause::ended, fmt::format("{} {}", title_of(kind_), how_it_ended_), was_killed_};
  return {WorkerEnded::Cause::other_channel,
          fmt::format("{} was restarted, because {}", title_of(kind_), kill_reason_)};
}

void WorkerProcess::kill_after(Duration delay) {
  const std::scoped_lock lock(mutex_);
  const itimerspec once{.it_interval = {}, .it_value = {.tv_sec = delay / 1s, .tv_nsec = (delay % 1s).count()}};
  timerfd_settime(timer_.number(), 0, &once, nullptr);
}

void WorkerProcess::add_output(std::string_view line) {
  const std::scoped_lock lock(mutex_);
  keep_output(std::string(line) + '\n');
}

std::string WorkerProcess::take_output() {
  if (!has_new_output_) return {};
  const std::scoped_lock lock(mutex_);
  has_new_output_ = false;
  const std::uint64_t dropped = std::exchange(dropped_bytes_, 0);
  return (dropped > 0 ? fmt::format("({} bytes are left out)\n", dropped) : "") + std::exchange(new_output_, {});
}

}  // namespace sluice::script_module
