#include <random>

#include <fcntl.h>

#include <sluice/actors/cluster/wire/channel.hpp>
#include <sluice/flows/base/error.hpp>

#include "tests/actors/cluster/wire/linked_nodes.hpp"

namespace sluice::testing {
namespace {

using namespace std::chrono_literals;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

std::set<int> open_descriptors() {
  std::set<int> open;
  for (int descriptor = 0; descriptor < 1024; ++descriptor) {
    if (fcntl(descriptor, F_GETFD) >= 0) open.insert(descriptor);
  }
  return open;
}

TEST_F(LinkedPair, MessagesOfAnySizeArriveWholeAndInOrderBothWays) {
  std::mt19937 random(std::random_device{}());
  std::string noise(3 << 20, '\0');
  std::ranges::generate(noise, [&] { return static_cast<char>(random()); });
  std::vector<std::size_t> sizes{0, 1, 127, 128, 16384, 131072, 2 << 20, 0, 1 << 20};
  for (std::size_t size = 0; size < 2000; ++size) sizes.push_back(size);

  std::vector<LinkedNode::Received> from_a;
  std::vector<LinkedNode::Received> from_b;
  for (const std::size_t size : sizes) {
    a->send("b", from_a.emplace_back("a", noise.substr(from_a.size(), size)).second);
    b->send("a", from_b.emplace_back("b", noise.substr(from_b.size() + 7, size)).second);
  }
  ASSERT_TRUE(b.receives(sizes.size()) && a.receives(sizes.size()));
  EXPECT_TRUE(b.received() == from_a);
  EXPECT_TRUE(a.received() == from_b);
}

TEST_F(LinkedPair, TrafficIsCountedAlikeAtBothEnds) {
  a->send("b", std::string(100'000, 'x'));
  ASSERT_TRUE(b.receives(1));
  EXPECT_TRUE(eventually([&] {
    const std::uint64_t sent = a->traffic()["b"].bytes_sent;
    return sent > 100'000 && sent < 104'000 && sent == b->traffic()["a"].bytes_received;
  }));
  EXPECT_EQ(a->traffic()["b"].messages_sent, 2);
  EXPECT_EQ(b->traffic()["a"].messages_received, 2);
}

TEST_F(LinkedPair, EitherSideMayRestartAgainAndAgainAndNothingLeaks) {
  const std::size_t descriptors = open_descriptors().size();
  for (int round = 1; round <= 40; ++round) {
    (round % 2 == 0 ? a : b).restart();
    ASSERT_TRUE(are_linked(a, b, round + 1)) << round;
    ASSERT_TRUE(a.reaches(b) && b.reaches(a)) << round;
  }
  EXPECT_TRUE(eventually([&] { return open_descriptors().size() <= descriptors; }));
}

TEST_F(LinkedPair, AResetByEitherSideMakesANewLinkAndKeepsTheOrder) {
  const std::size_t descriptors = open_descriptors().size();
  {
    const std::jthread sender([&](const std::stop_token& stop) {
      for (int number = 0; !stop.stop_requested(); ++number) {
        a->send("b", fmt::format("{:09}{:2000}", number, ""));
        if (number % 10 == 0) std::this_thread::sleep_for(1ms);
      }
    });
    for (int round = 1; round <= 20; ++round) {
      (round % 2 == 0 ? a : b)->reset(round % 2 == 0 ? "b" : "a");
      ASSERT_TRUE(are_linked(a, b, round + 1)) << round;
      ASSERT_TRUE(b.receives(b.received().size() + 1));
    }
  }
  const auto received = b.received();
  EXPECT_TRUE(std::ranges::adjacent_find(received, std::greater_equal()) == received.end());
  EXPECT_TRUE(eventually([&] { return open_descriptors().size() <= descriptors; }));
}

TEST_F(LinkedPair, WhatWaitsForAFrozenPeerIsBoundedAndArrivesWhenItThaws) {
  std::uint64_t taken = 0;
  {
    const auto frozen = b.freeze();
    for (int count = 0; count < 200; ++count) {
      a->send("b", std::string(1 << 20, 'x'));
      std::this_thread::sleep_for(1ms);
    }
    const wire::Links::Traffic traffic = a->traffic()["b"];
    taken = traffic.messages_sent - 1;
    EXPECT_EQ(taken + traffic.messages_dropped, 200);
    EXPECT_GE(taken, 32);
    EXPECT_LE((taken << 20U) - traffic.bytes_sent, wire::Links::most_waiting_bytes + (4U << 20U));
    EXPECT_GT(traffic.messages_dropped, 100);
  }
  ASSERT_TRUE(b.receives(taken));
  EXPECT_TRUE(a.reaches(b));
  EXPECT_EQ(a.times_linked, 1);
}

TEST_F(LinkedPair, ABacklogForAFrozenPeerHoldsUpNeitherAResetNorAStop) {
  const auto fill = [&] {
    const std::uint64_t dropped = a->traffic()["b"].messages_dropped;
    return eventually([&] {
      a->send("b", std::string(1 << 20, 'x'));
      return a->traffic()["b"].messages_dropped > dropped;
    });
  };
  for (const bool restarts : {false, true}) {
    {
      const auto frozen = b.freeze();
      ASSERT_TRUE(fill());
      if (restarts) {
        a.restart();
      } else {
        a->reset("b");
      }
      ASSERT_TRUE(eventually([&] { return !a.is_linked_to(b); }));
    }
    ASSERT_TRUE(are_linked(a, b, restarts ? 3 : 2));
    EXPECT_TRUE(a.reaches(b));
  }
}

TEST_F(LinkedPair, AMessageOverTheLimitIsDroppedAndTheLinkStays) {
  a->send("b", std::string(wire::Links::largest_message_bytes + 1, 'x'));
  EXPECT_EQ(a.lines_with("too large"), 1);
  EXPECT_TRUE(a.reaches(b));
}

TEST_F(LinkedPair, APeerThatIsNoLongerNamedIsCutOffUntilItIsNamedAgain) {
  b.know({});
  ASSERT_TRUE(a.logs("it did not let us in"));
  a->send("b", "lost");
  EXPECT_FALSE(a.is_linked_to(b) || b.is_linked_to(a));
  b.know({&a});
  ASSERT_TRUE(are_linked(a, b, 2));
  EXPECT_THAT(b.received(), ::testing::IsEmpty());
}

TEST_F(LinkedPair, APeerIsFollowedToANewAddressGivenByName) {
  LinkedNode moved(authority, "b");
  moved.know({&a});
  a->set_peers({{"b", fmt::format("localhost:{}", moved->port())}});
  ASSERT_TRUE(eventually([&] { return moved.times_greeted == 1 && !b.is_linked_to(a); }));
  EXPECT_TRUE(a.reaches(moved));
}

TEST_F(LinkedPair, ARevokedDialerIsCutOffAndComesBackRenewedWithoutARestart) {
  b->set_revoked({authority.credentials.verify("a").serial});
  ASSERT_TRUE(b.logs("refused a client from 127.0.0.1 on the cluster's port: certificate"));
  EXPECT_FALSE(b.is_linked_to(a));
  EXPECT_EQ(a.times_linked, 1);
  authority.credentials.issue("a");
  ASSERT_TRUE(are_linked(a, b, 2));
  EXPECT_TRUE(a.reaches(b));
}

TEST_F(LinkedPair, ARevokedAcceptorIsCutOffAndComesBackRenewedWithoutARestart) {
  a->set_revoked({authority.credentials.verify("b").serial});
  ASSERT_TRUE(a.logs("will keep trying: certificate"));
  EXPECT_FALSE(a.is_linked_to(b));
  EXPECT_EQ(b.times_linked, 1);
  authority.credentials.issue("b");
  ASSERT_TRUE(are_linked(a, b, 2));
  EXPECT_TRUE(b.reaches(a));
}

TEST_F(LinkedPair, TheLastGoodFilesServeWhileTheyAreMissingOrBroken) {
  std::filesystem::remove(authority / "a.key");
  authority.write("b.pem", "nonsense");
  a->reset("b");
  ASSERT_TRUE(are_linked(a, b, 2));
  EXPECT_EQ(a.lines_with("a.key is missing"), 1);
  EXPECT_EQ(b.lines_with("b.pem holds no certificate"), 1);
}

TEST_F(LinkedPair, ALinkEndsWhenACertificateExpires) {
  authority.credentials.issue("a", 3s);
  a->reset("b");
  EXPECT_TRUE(b.logs("its certificate has expired"));
  EXPECT_FALSE(b.is_linked_to(a));
}

TEST(Links, NodesThatStartTogetherLinkOnceAndKnowWhoSpeaks) {
  const TestAuthority authority;
  for (int round = 0; round < 10; ++round) {
    LinkedNode a(authority, "a");
    LinkedNode b(authority, "b");
    LinkedNode c(authority, "c");
    for (LinkedNode* node : {&a, &b, &c}) node->know({&a, &b, &c});
    ASSERT_TRUE(are_linked(a, b, 2) && are_linked(b, c, 2));
    EXPECT_TRUE(a.reaches(b) && a.reaches(c) && b.reaches(a) && b.reaches(c) && c.reaches(a) && c.reaches(b));
    EXPECT_EQ(a.times_linked + b.times_linked + c.times_linked, 6);
  }
}

TEST(Links, ADialerRefusesAnotherNodeThanTheOneItWanted) {
  const TestAuthority authority;
  LinkedNode a(authority, "a");
  LinkedNode c(authority, "c");
  c.know({&a});
  a->set_peers({{"b", c.address()}});
  EXPECT_TRUE(a.logs("the node there has the certificate of \"c\""));
  EXPECT_EQ(a.times_linked + c.times_linked, 0);
}

TEST(Links, ADialerRefusesANodeOfAnotherCluster) {
  const TestAuthority ours;
  const TestAuthority theirs;
  LinkedNode a(ours, "a");
  LinkedNode b(theirs, "b");
  b.know({&a});
  a.know({&b});
  EXPECT_TRUE(a.logs("its certificate is not of this cluster's authority"));
  EXPECT_EQ(a.times_linked + b.times_linked, 0);
}

TEST(Links, AChannelThatEndsAsItBeginsLeavesNoSocket) {
  const std::set<int> before = open_descriptors();
  {
    wire::ChannelSystem system;
    for (int round = 0; round < 200; ++round) {
      auto [near, far] = wire::socket_pair();
      const wire::Channel channel(system, std::move(far), round % 2 == 0 ? wire::Side::dialer : wire::Side::acceptor,
                                  {.on_fault = [](const std::string&) {}});
    }
  }
  EXPECT_EQ(open_descriptors(), before);
}

TEST(Links, NoDescriptorPassesToAChildProcess) {
  const TestAuthority authority;
  const std::set<int> before = open_descriptors();
  LinkedNode a(authority, "a");
  LinkedNode b(authority, "b");
  b.know({&a});
  a.know({&b});
  ASSERT_TRUE(are_linked(a, b));
  for (const int descriptor : open_descriptors()) {
    EXPECT_TRUE(before.contains(descriptor) || (fcntl(descriptor, F_GETFD) & FD_CLOEXEC) != 0) << descriptor;
  }
}

TEST_F(LinkedPair, AStartThatCannotWorkSaysWhy) {
  const auto starting = [&](const std::string& node, const std::string& listen) {
    return [=, this] { const wire::Links links({.node = node, .credentials = authority.path(), .listen = listen}); };
  };
  EXPECT_THAT(starting("c", a.address()), ThrowsMessage<Error>(HasSubstr("Address already in use")));
  EXPECT_THAT(starting("c", "127.0.0.1"), ThrowsMessage<Error>(HasSubstr("is not HOST:PORT")));
  EXPECT_THAT(starting("d", "127.0.0.1:0"), ThrowsMessage<Error>(HasSubstr("d.pem is missing")));
}

}  // namespace
}  // namespace sluice::testing
