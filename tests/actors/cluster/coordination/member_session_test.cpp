#include <tests/actors/cluster/coordination/coordinated.hpp>

#include <sluice/actors/cluster/coordination/cluster_observer.hpp>
#include <sluice/actors/cluster/coordination/znodes.hpp>

namespace sluice::coordination {
namespace {

using namespace std::chrono_literals;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;
using Kind = ZooKeeper::Operation::Kind;
using Members = Coordinated;

TEST_F(Members, KeepThePrimaryUntilItStopsOrDrains) {
  auto a = member("a");
  EXPECT_EQ(a->snapshot()->member_list.term, (Term{1, 1}));
  EXPECT_EQ(a->snapshot()->member_list.cache_owner, 1);
  const auto b = member("b");
  EXPECT_EQ(term_of(*a), (Term{1, 1}));
  EXPECT_FALSE(b->lease().period());

  const auto stopped = std::chrono::steady_clock::now();
  a.reset();
  EXPECT_EQ(term_of(*b), (Term{2, 2}));
  EXPECT_LT(std::chrono::steady_clock::now() - stopped, 15s) << "it waited for the session to expire";
  EXPECT_TRUE(testing::eventually([&] { return b->snapshot()->infos.at(1).has_stopped; }));

  a = member("a");
  EXPECT_EQ(a->snapshot()->member_list.term, (Term{2, 2}));
  ClusterObserver observer(address());
  observer.registry().start_drain("b");
  ASSERT_TRUE(testing::eventually([&] { return !b->lease().period(); }));
  EXPECT_FALSE(a->lease().period()) << "b has not yet said that its processors have stopped";
  EXPECT_THROW(observer.registry().depart(2, "all"), Error);
  b->resign({2, 2});
  EXPECT_EQ(term_of(*a), (Term{3, 1}));

  observer.registry().depart(2, "all");
  ASSERT_TRUE(testing::eventually([&] { return a->snapshot()->drain_records.contains(2); }));
  EXPECT_EQ(a->snapshot()->view().members.at(2).departure->drain_record, "all");
}

TEST_F(Members, JoinAClusterOfFormat1OnlyWhenItsNodesHaveStopped) {
  auto old = member("a");
  ClusterObserver observer(address());
  observer.registry().update_members([](ClusterSnapshot& now, auto&) { return now.member_list.format = 1, true; });
  observer.registry().revoke({"01"});
  EXPECT_THAT([&] { unjoined("b")->join("disk of b", {}, [] { return true; }); },
              ThrowsMessage<Outage>(HasSubstr("the node a runs an older version")));

  old.reset();
  EXPECT_EQ(member("b")->snapshot()->member_list.format, MemberList::current_format);
}

TEST_F(Members, TakeTheirOwnPlaceAtOnceButNotACopysOrAnothers) {
  const auto old = member("a", 2s);
  EXPECT_THAT([&] { unjoined("a")->join("another disk", {}); }, ThrowsMessage<Error>(HasSubstr("forget a")));
  EXPECT_THAT([&] { unjoined("a", 1s)->join("disk of a", {.directory_lock = "elsewhere"}); },
              ThrowsMessage<Error>(HasSubstr("a copy")));
  EXPECT_THAT([&] { ClusterObserver(address()).registry().forget("a"); },
              ThrowsMessage<Error>(HasSubstr("is running")));

  const auto restarted = member("a");
  EXPECT_GT(term_of(*restarted), (Term{1, 1}));
  EXPECT_EQ(restarted->snapshot()->member_list.members.size(), 1);
  ASSERT_TRUE(testing::eventually([&] { return !old->expulsion().empty(); }));
  EXPECT_FALSE(old->lease().period());
}

TEST_F(Members, LoseTheLeaseWithoutZooKeeperAndComeBackUnaided) {
  const auto a = member("a", 1s);
  const auto b = member("b", 1s);
  const auto has_one_primary = [&] { return a->lease().period().has_value() != b->lease().period().has_value(); };
  ASSERT_TRUE(testing::eventually(has_one_primary));

  server.signal(SIGSTOP);
  std::this_thread::sleep_for(1s);
  EXPECT_FALSE(a->lease().period());
  EXPECT_FALSE(b->lease().period());
  ASSERT_TRUE(testing::eventually([&] { return !a->trouble().empty(); }));
  server.signal(SIGCONT);
  ASSERT_TRUE(testing::eventually(has_one_primary));

  const Term before = a->snapshot()->member_list.term;
  const std::weak_ptr<ZooKeeper> session_of_a = a->session();
  const std::weak_ptr<ZooKeeper> session_of_b = b->session();
  server.kill();
  ASSERT_TRUE(testing::eventually([&] { return session_of_a.expired() && session_of_b.expired(); }));
  server.start();
  ASSERT_TRUE(testing::eventually([&] {
    return has_one_primary() && a->trouble().empty() && b->trouble().empty() && a->snapshot()->live.size() == 2 &&
           a->snapshot()->member_list.term > before;
  }));
  EXPECT_EQ(a->snapshot()->member_list.members.size(), 2);
}

TEST_F(Members, ShareZnodesThatAreClosedToOthers) {
  const auto a = member("a");
  ASSERT_TRUE(ClusterRegistry(*a->session()).publish_flow(0, "flow"));
  const auto stranger = connect({server.hosts(), address().name, "another secret"});
  const auto refused = ThrowsMessage<Error>(HasSubstr("refuses access"));
  for (const std::string& path : {std::string(), znodes::member_list, znodes::term, znodes::primary, znodes::flow,
                                  znodes::state, znodes::of(znodes::infos, 1), znodes::of(znodes::live, 1)}) {
    EXPECT_THAT([&] { stranger->read(path); }, refused) << path;
    EXPECT_THAT([&] { stranger->children(path); }, refused) << path;
    for (const ZooKeeper::Operation& step :
         {ZooKeeper::Operation{Kind::set, path}, {Kind::remove, path}, {Kind::create, path + "/x"}}) {
      EXPECT_THAT([&] { std::ignore = stranger->commit({step}); }, refused) << path;
    }
  }

  const auto neighbour = connect({server.hosts(), "team/invoices", "another secret"});
  ClusterRegistry(*neighbour).create();
  EXPECT_TRUE(ClusterRegistry(*neighbour).exists());
  EXPECT_THAT([&] { ClusterObserver({server.hosts(), "team", "secret"}); },
              ThrowsMessage<Error>(HasSubstr("did not make")));
}

TEST_F(Members, AreLetInOnSessionsThatBeganWhileZooKeeperWasDown) {
  ClusterRegistry(*connect(address())).create();
  server.kill();
  std::vector<std::unique_ptr<ZooKeeper>> sessions(40);
  for (auto& session : sessions) session = std::make_unique<ZooKeeper>(address(), 10s);
  server.start();
  for (const auto& session : sessions) {
    session->await_connection(60s);
    EXPECT_TRUE(ClusterRegistry(*session).exists());
  }
}

TEST_F(Members, PublishAFlowOnlyOverTheLatestVersion) {
  const auto a = member("a");
  const auto zookeeper = connect(address());
  const ClusterRegistry registry(*zookeeper);
  EXPECT_FALSE(registry.flow());
  EXPECT_FALSE(registry.publish_flow(1, "too soon"));
  EXPECT_TRUE(registry.publish_flow(0, "first"));
  EXPECT_FALSE(registry.publish_flow(0, "also first"));
  const std::string large(5'000'000, ' ');
  EXPECT_TRUE(registry.publish_flow(1, large));
  EXPECT_FALSE(registry.publish_flow(1, "stale"));
  EXPECT_THAT([&] { std::ignore = registry.publish_flow(2, noise(1'100'000)); },
              ThrowsMessage<Error>(HasSubstr("compressed")));
  EXPECT_EQ(registry.flow()->version, 2);
  EXPECT_TRUE(registry.flow()->bytes == large);
  EXPECT_TRUE(testing::eventually([&] { return a->snapshot()->flow_version == 2; }));
}

}  // namespace
}  // namespace sluice::coordination
