#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdint>
#include <string_view>
#include <system_error>

#include <fcntl.h>
#include <spawn.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <sluice/flows/base/spelling.hpp>
#include <sluice/flows/os/spawn.hpp>

namespace sluice::os {
namespace {

[[noreturn]] void fail() { throw Outage("cannot run a program: {}", std::generic_category().message(errno)); }

std::vector<std::string> assignments_of(const Program& program) {
  std::vector<std::string> all;
  for (const auto& [name, value] : program.variables) {
    if (name.find('=') != std::string::npos) throw LaunchError("{} is no name for a variable", quote(name));
    all.push_back(fmt::format("{}={}", name, value));
  }
  return all;
}

std::vector<char*> pointers_to(std::vector<std::string>& texts) {
  std::vector<char*> pointers;
  for (std::string& text : texts) {
    if (text.find('\0') != std::string::npos) throw Error("a program cannot be given text with a zero byte");
    pointers.push_back(text.data());
  }
  pointers.push_back(nullptr);
  return pointers;
}

}  // namespace

std::map<std::string, std::string> own_variables() {
  std::map<std::string, std::string> variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const std::size_t sign = text.find('=');
    if (sign != std::string_view::npos) variables.emplace(text.substr(0, sign), text.substr(sign + 1));
  }
  return variables;
}

pid_t spawn(const Program& program, const std::array<int, 3>& streams) {
  std::vector<std::string> arguments = program.arguments;
  std::vector<std::string> variables = assignments_of(program);
  const std::vector<char*> argument_list = pointers_to(arguments);
  const std::vector<char*> variable_list = pointers_to(variables);

  posix_spawn_file_actions_t actions{};
  int code = posix_spawn_file_actions_init(&actions);
  const auto then = [&](int result) { code = code != 0 ? code : result; };
  for (int number = 0; number < 3; ++number)
    then(posix_spawn_file_actions_adddup2(&actions, streams.at(number), number));
  // Not every library opens its files with O_CLOEXEC: LMDB does not.
  then(posix_spawn_file_actions_addclosefrom_np(&actions, 3));
  if (!program.directory.empty()) then(posix_spawn_file_actions_addchdir_np(&actions, program.directory.c_str()));

  // The engine blocks some signals and ignores others, and a program would inherit both.
  posix_spawnattr_t attributes{};
  sigset_t signals{};
  then(posix_spawnattr_init(&attributes));
  sigemptyset(&signals);
  then(posix_spawnattr_setsigmask(&attributes, &signals));
  sigfillset(&signals);
  then(posix_spawnattr_setsigdefault(&attributes, &signals));
  then(posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSID));

  pid_t id = 0;
  if (code == 0) {
    code = posix_spawnp(&id, argument_list[0], &actions, &attributes, argument_list.data(), variable_list.data());
  }
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (code == 0) return id;

  const std::string message =
      fmt::format("cannot start {}: {}", quote(program.arguments.front()), std::generic_category().message(code));
  if (code == EAGAIN || code == ENOMEM || code == EMFILE || code == ENFILE) throw Outage(message);
  if (code == E2BIG) throw Error(message);
  throw LaunchError(message);
}

void open_pipe(Descriptor& reading, Descriptor& writing) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) < 0) fail();
  reading.reset(ends[0]);
  writing.reset(ends[1]);
}

Descriptor watch_exit(pid_t child) {
  Descriptor exit(static_cast<int>(syscall(SYS_pidfd_open, child, 0)));
  if (exit.number() < 0) fail();
  return exit;
}

int millis_until(std::chrono::steady_clock::time_point deadline) {
  if (deadline == std::chrono::steady_clock::time_point::max()) return -1;
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - std::chrono::steady_clock::now());
  return static_cast<int>(std::clamp<std::int64_t>(left.count(), 0, INT32_MAX));
}

}  // namespace sluice::os
