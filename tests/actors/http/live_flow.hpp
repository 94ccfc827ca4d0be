#pragma once

// A flow on the real engine with its sources running, and a client that can say anything to it.

#include <array>
#include <mutex>

#include <gmock/gmock.h>
#include <netinet/in.h>
#include <spdlog/logger.h>
#include <spdlog/sinks/ringbuffer_sink.h>
#include <sys/socket.h>
#include <tests/support/process.hpp>

#include <sluice/actors/engine/engine.hpp>
#include <sluice/config/load/flow_file.hpp>
#include <sluice/flows/net/http/content_coding.hpp>

namespace sluice::testing {

/// Waits for a listener to say in the log which port it has.
inline std::uint16_t listening_port(const std::function<std::string()>& log, const std::string& processor = "listen") {
  const std::string mark = processor + ": listening on 127.0.0.1 port ";
  if (!eventually([&] { return log().find(mark) != std::string::npos; })) throw std::runtime_error(log());
  const std::string text = log();
  return static_cast<std::uint16_t>(std::stoi(text.substr(text.find(mark) + mark.size())));
}

class LiveFlow {
 public:
  explicit LiveFlow(const std::string& json, bool allows_loose_ends = true)
      : engine(parse_flow(json, {.allow_loose_ends = allows_loose_ends}),
               {.data_directory = directory_ / "data",
                .logger = std::make_shared<spdlog::logger>("test", log_),
                .observer = [this](const Passage& passage) { observe(passage); }}) {}

  std::string log() const {
    std::string text;
    for (const std::string& line : log_->last_formatted()) text += line;
    return text;
  }

  std::uint16_t port() const {
    return listening_port([this] { return log(); });
  }

  /// Waits until at least `count` have passed `processor.relationship`.
  std::vector<Input> passed(const std::string& way, std::size_t count = 0) {
    std::vector<Input> seen;
    const auto has_enough = [&] {
      const std::lock_guard lock(mutex_);
      return passed_[way].size() >= count && (seen = passed_[way], true);
    };
    if (!eventually(has_enough, std::chrono::seconds(30)))
      throw std::runtime_error("too few passed " + way + "\n" + log());
    return seen;
  }

 private:
  void observe(const Passage& passage) {
    const std::lock_guard lock(mutex_);
    auto& seen = passed_[fmt::format("{}.{}", passage.processor, passage.relationship)];
    for (const FlowFile& flowfile : passage.batch.flowfiles()) {
      seen.push_back({flowfile.attributes(), flowfile.content().text()});
    }
  }

  ScratchDirectory directory_;
  std::shared_ptr<spdlog::sinks::ringbuffer_sink_mt> log_ = std::make_shared<spdlog::sinks::ringbuffer_sink_mt>(200);
  std::mutex mutex_;
  std::map<std::string, std::vector<Input>> passed_;

 public:
  Engine engine;  ///< last, since it uses the rest
};

struct Answer {
  int status = 0;  ///< zero if the connection closed first
  std::string head;
  std::string body;
};

/// A connection to a port of 127.0.0.1.
class Socket {
 public:
  explicit Socket(std::uint16_t port) : descriptor_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
    const timeval patience{.tv_sec = 30};
    setsockopt(descriptor_, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    const sockaddr_in address{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
    if (connect(descriptor_, reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
      throw std::system_error(errno, std::generic_category(), "cannot connect");
    }
  }
  Socket(const Socket&) = delete;
  Socket& operator=(const Socket&) = delete;
  ~Socket() { close(descriptor_); }

  /// Returns false once the other end has closed.
  bool say(std::string_view bytes) const {
    return send(descriptor_, bytes.data(), bytes.size(), MSG_NOSIGNAL) == static_cast<ssize_t>(bytes.size());
  }

  Answer answer() {
    while (input_.find("\r\n\r\n") == std::string::npos) {
      if (!receive()) return {};
    }
    Answer answer{std::stoi(input_.substr(9)), take(input_.find("\r\n\r\n") + 4)};
    const std::size_t header = answer.head.find("Content-Length: ");
    const std::size_t length = header == std::string::npos ? 0 : std::stoul(answer.head.substr(header + 16));
    while (input_.size() < length && receive()) {
    }
    answer.body = take(length);
    return answer;
  }

  Answer ask(std::string_view request) {
    say(request);
    return answer();
  }

 private:
  bool receive() {
    std::array<char, 65536> buffer;
    const ssize_t size = recv(descriptor_, buffer.data(), buffer.size(), 0);
    if (size < 0 && errno == EAGAIN) throw std::runtime_error("the server neither answers nor closes");
    if (size > 0) input_.append(buffer.data(), static_cast<std::size_t>(size));
    return size > 0;
  }

  std::string take(std::size_t size) {
    std::string taken = input_.substr(0, size);
    input_.erase(0, size);
    return taken;
  }

  int descriptor_;
  std::string input_;
};

/// Each of `headers` ends in a line break.
inline std::string post(std::string_view body, std::string_view headers = "",
                        std::string_view path = "/contentListener") {
  return fmt::format("POST {} HTTP/1.1\r\nHost: here:81\r\n{}Content-Length: {}\r\n\r\n{}", path, headers, body.size(),
                     body);
}

inline std::string gzip_of(std::string_view plain) {
  const http::Pull pull = http::gzipped([&](std::span<char> buffer) {
    const std::size_t size = plain.copy(buffer.data(), buffer.size());
    plain.remove_prefix(size);
    return size;
  });
  std::string packed;
  std::array<char, 4096> buffer;
  while (const std::size_t size = pull(buffer)) packed.append(buffer.data(), size);
  return packed;
}

/// Text in which a lost or repeated piece shows.
inline std::string numbers(std::size_t size) {
  std::string text;
  for (std::size_t number = 0; text.size() < size; ++number) text += std::to_string(number * 7919) + " ";
  return text;
}

/// Why the flow does not start.
inline std::string refusal_of(const std::string& json) {
  try {
    const LiveFlow flow(json);
  } catch (const Error& error) {
    return error.what();
  }
  return "it started";
}

}  // namespace sluice::testing
