#pragma once

#include <memory>
#include <random>
#include <string>

#include <gmock/gmock.h>
#include <tests/support/zookeeper.hpp>

#include <sluice/actors/cluster/coordination/member_session.hpp>
#include <sluice/flows/base/error.hpp>

namespace sluice::coordination {

using sluice::testing::eventually;

/// A test with a ZooKeeper of its own.
class Coordinated : public ::testing::Test {
 protected:
  ClusterAddress address() const { return {server.hosts(), "team/orders", "secret"}; }

  std::shared_ptr<ZooKeeper> connect(const ClusterAddress& to) const {
    auto zookeeper = std::make_shared<ZooKeeper>(to, std::chrono::seconds(30));
    zookeeper->await_connection(std::chrono::seconds(30));
    return zookeeper;
  }

  std::unique_ptr<MemberSession> unjoined(const std::string& name, Duration timeout = std::chrono::seconds(30)) const {
    return std::make_unique<MemberSession>(MemberSession::Options{address(), name, timeout, [] {}});
  }

  /// It stands for election.
  std::unique_ptr<MemberSession> member(const std::string& name, Duration timeout = std::chrono::seconds(30)) const {
    std::unique_ptr<MemberSession> session = unjoined(name, timeout);
    session->join("disk of " + name, {.directory_lock = "place of " + name});
    session->become_candidate();
    return session;
  }

  /// Waits until it is sure of one.
  static Term term_of(const MemberSession& session) {
    std::optional<PrimaryLease::Period> period;
    EXPECT_TRUE(eventually([&] { return (period = session.lease().period()).has_value(); }));
    return period.value_or(PrimaryLease::Period{}).term;
  }

  /// Bytes that cannot be compressed.
  std::string noise(std::size_t size) {
    std::string bytes(size, '\0');
    for (char& byte : bytes) byte = static_cast<char>(chance_());
    return bytes;
  }

  sluice::testing::ZooKeeperServer server;

 private:
  std::minstd_rand chance_{std::random_device()()};
};

}  // namespace sluice::coordination
