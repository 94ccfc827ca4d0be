#pragma once

#include <csignal>
#include <cstdint>
#include <string>
#include <vector>

#include <arpa/inet.h>
#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <tests/support/process.hpp>

namespace sluice::testing {

/// Debian's ZooKeeper as a child process, on a free loopback port. It grants sessions from 0.2 to 60 seconds.
class ZooKeeperServer {
 public:
  ZooKeeperServer() : port_(free_port()) {
    directory_.write("zoo.cfg", fmt::format("dataDir={}\nclientPortAddress=127.0.0.1\nclientPort={}\ntickTime=100\n"
                                            "maxSessionTimeout=60000\nadmin.enableServer=false\npreAllocSize=1024\n",
                                            (directory_ / "data").string(), port_));
    start();
  }
  ZooKeeperServer(const ZooKeeperServer&) = delete;
  ZooKeeperServer& operator=(const ZooKeeperServer&) = delete;
  ~ZooKeeperServer() { kill(); }

  std::string hosts() const { return fmt::format("127.0.0.1:{}", port_); }

  /// With the data that it had. Returns when it serves.
  void start() {
    std::vector<std::string> arguments{"java",
                                       "-Xmx640m",
                                       "-XX:TieredStopAtLevel=1",
                                       "-XX:+UseSerialGC",
                                       "-XX:-UsePerfData",
                                       "-Dzookeeper.jmx.log4j.disable=true",
                                       "-cp",
                                       "/usr/share/java/zookeeper.jar:/usr/share/java/slf4j-nop.jar",
                                       "org.apache.zookeeper.server.ZooKeeperServerMain",
                                       directory_ / "zoo.cfg"};
    std::vector<char*> argv;
    argv.reserve(arguments.size() + 1);
    for (std::string& argument : arguments) argv.push_back(argument.data());
    argv.push_back(nullptr);
    id_ = fork();
    if (id_ < 0) throw std::system_error(errno, std::generic_category(), "cannot start ZooKeeper");
    if (id_ == 0) {
      // A test that crashes must not leave it behind.
      prctl(PR_SET_PDEATHSIG, SIGKILL);
      closefrom(STDERR_FILENO + 1);
      execvp(argv[0], argv.data());
      _exit(EXIT_FAILURE);
    }
    const auto has_ended = [this] {
      if (waitpid(id_, nullptr, WNOHANG) == id_) id_ = 0;
      return id_ == 0;
    };
    if (!eventually([&] { return has_ended() || serves(); }) || id_ == 0) {
      kill();
      throw std::runtime_error("ZooKeeper did not start: is Debian's package zookeeper installed?");
    }
  }

  void kill() {
    signal(SIGKILL);
    if (id_ > 0) waitpid(std::exchange(id_, 0), nullptr, 0);
  }

  void signal(int number) const {
    if (id_ > 0) ::kill(id_, number);
  }

 private:
  static sockaddr_in loopback(std::uint16_t port) {
    return {.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
  }

  static std::uint16_t free_port() {
    const int probe = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    sockaddr_in address = loopback(0);
    socklen_t size = sizeof address;
    auto* generic = reinterpret_cast<sockaddr*>(&address);
    const bool is_bound = bind(probe, generic, size) == 0 && getsockname(probe, generic, &size) == 0;
    close(probe);
    if (!is_bound) throw std::runtime_error("no loopback port is free");
    return ntohs(address.sin_port);
  }

  bool serves() const {
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
    const int probe = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    const timeval patience{.tv_sec = 1};
    setsockopt(probe, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    const sockaddr_in address = loopback(port_);
    std::string answer(64, '\0');
    if (connect(probe, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0 &&
        send(probe, "srvr", 4, MSG_NOSIGNAL) == 4) {
      recv(probe, answer.data(), answer.size(), MSG_WAITALL);
    }
    close(probe);
    return answer.starts_with("Zookeeper version");
  }

  ScratchDirectory directory_;
  std::uint16_t port_;
  pid_t id_ = 0;
};

}  // namespace sluice::testing
