#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include <gmock/gmock.h>
#include <spdlog/logger.h>
#include <spdlog/sinks/ringbuffer_sink.h>

#include <sluice/actors/cluster/wire/certificates.hpp>
#include <sluice/actors/cluster/wire/links.hpp>

#include "tests/support/process.hpp"
#include "tests/support/scratch_directory.hpp"

namespace sluice::testing {

/// An authority with the nodes a, b and c.
struct TestAuthority : ScratchDirectory {
  TestAuthority() {
    credentials.make_authority();
    for (const char* node : {"a", "b", "c"}) credentials.issue(node);
  }

  wire::CredentialsDirectory credentials{path()};
};

/// Links on loopback, and all that they have reported.
class LinkedNode {
 public:
  using Received = std::pair<std::string, std::string>;

  LinkedNode(const TestAuthority& authority, const std::string& name,
             std::chrono::milliseconds handshake_timeout = std::chrono::seconds(60))
      : options_{.node = name,
                 .credentials = authority.path(),
                 .listen = "127.0.0.1:0",
                 .logger = std::make_shared<spdlog::logger>(name, log_),
                 .on_message = [this](const std::string& from, std::string text) { take(from, std::move(text)); },
                 .on_linked = [this](const std::string& node) { greet(node); },
                 .handshake_timeout = handshake_timeout} {
    sender_ = &links_.emplace(options_);
    options_.listen = fmt::format("127.0.0.1:{}", links_->port());
  }

  /// On the same port, and with the same peers.
  void restart() {
    sender_ = &links_.emplace(options_);
    links_->set_peers(peers_);
  }

  void know(std::initializer_list<const LinkedNode*> others) {
    peers_.clear();
    for (const LinkedNode* other : others) peers_[other->name()] = other->address();
    links_->set_peers(peers_);
  }

  wire::Links* operator->() { return &*links_; }
  const std::string& name() const { return options_.node; }
  const std::string& address() const { return options_.listen; }
  bool is_linked_to(const LinkedNode& other) const { return links_->traffic()[other.name()].is_linked; }

  /// All but greetings.
  std::vector<Received> received() const {
    const std::lock_guard lock(mutex_);
    return received_;
  }

  bool receives(std::size_t count) const {
    return eventually([&] {
      const std::lock_guard lock(mutex_);
      return received_.size() >= count;
    });
  }

  /// Whether a message sent now is the next that the other takes.
  bool reaches(const LinkedNode& other) {
    const std::size_t before = other.received().size();
    links_->send(other.name(), "are you there");
    return other.receives(before + 1) && other.received()[before] == Received(name(), "are you there");
  }

  std::size_t lines_with(std::string_view text) const {
    return std::ranges::count_if(log_->last_formatted(),
                                 [&](const std::string& line) { return line.find(text) != std::string::npos; });
  }

  bool logs(std::string_view text) const {
    return eventually([&] { return lines_with(text) > 0; });
  }

  /// While the lock is held, the node takes nothing in.
  std::unique_lock<std::mutex> freeze() { return std::unique_lock(freezer_); }

  std::atomic<int> times_linked = 0;
  std::atomic<int> times_greeted = 0;

 private:
  /// Sent from on_linked.
  static constexpr const char* greeting = "greeting";

  void greet(const std::string& node) {
    ++times_linked;
    sender_.load()->send(node, greeting);
  }

  void take(const std::string& from, std::string text) {
    const std::scoped_lock lock(freezer_, mutex_);
    if (text == greeting) {
      ++times_greeted;
    } else {
      received_.emplace_back(from, std::move(text));
    }
  }

  std::mutex freezer_;
  mutable std::mutex mutex_;
  std::vector<Received> received_;
  std::shared_ptr<spdlog::sinks::ringbuffer_sink_mt> log_ = std::make_shared<spdlog::sinks::ringbuffer_sink_mt>(1000);
  std::map<std::string, std::string> peers_;
  wire::Links::Options options_;
  std::atomic<wire::Links*> sender_ = nullptr;  ///< for callbacks, which may run while `links_` is being emptied
  std::optional<wire::Links> links_;
};

/// Whether each has been linked that many times, and greeted over each link.
inline bool are_linked(const LinkedNode& one, const LinkedNode& other, int times = 1) {
  return eventually([&] { return one.times_greeted >= times && other.times_greeted >= times; });
}

/// Two nodes that are linked: a has dialled b.
class LinkedPair : public ::testing::Test {
 protected:
  void SetUp() override {
    b.know({&a});
    a.know({&b});
    ASSERT_TRUE(are_linked(a, b));
  }

  TestAuthority authority;
  LinkedNode a{authority, "a"};
  LinkedNode b{authority, "b"};
};

}  // namespace sluice::testing
