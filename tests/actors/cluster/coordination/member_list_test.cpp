#include <gmock/gmock.h>

#include <sluice/actors/cluster/coordination/member_list.hpp>
#include <sluice/actors/cluster/coordination/state_head.hpp>
#include <sluice/actors/cluster/coordination/zookeeper.hpp>
#include <sluice/flows/base/error.hpp>

namespace sluice::coordination {
namespace {

using ::testing::HasSubstr;

auto refused(const char* reason) { return ::testing::ThrowsMessage<Error>(HasSubstr(reason)); }

/// The first is the primary.
MemberList three_members() {
  MemberList member_list;
  for (const std::string name : {"a", "b", "c"}) member_list.admit(name, "disk of " + name);
  member_list.elect(1);
  return member_list;
}

TEST(MemberList, TiesANameToADirectoryUntilItsMemberLeaves) {
  MemberList member_list = three_members();
  EXPECT_EQ(member_list.admit("b", "disk of b"), 2);
  EXPECT_THAT([&] { member_list.admit("b", "new disk"); }, refused("sluice cluster forget b"));
  EXPECT_THAT([&] { member_list.admit("d", "disk of b"); }, refused("belongs to the node b"));

  member_list.forget(2, {1, 3});
  EXPECT_EQ(member_list.admit("b", "new disk"), 4);
  EXPECT_EQ(member_list.admit("d", "disk of b"), 5);
  EXPECT_EQ(MemberList::decode(member_list.encode()).named("b"), 4);
}

TEST(MemberList, TakesTheCurrentFormatOnlyWhenNoOlderNodeRuns) {
  std::string bytes = three_members().encode();
  bytes[0] = 1;
  MemberList member_list = MemberList::decode(bytes);
  EXPECT_THAT(([&] { member_list.upgrade("a", {1, 3}); }),
              ::testing::ThrowsMessage<Outage>(HasSubstr("c runs an older")));
  EXPECT_EQ(member_list.encode(), bytes);

  member_list.upgrade("a", {1});
  member_list.upgrade("b", {1, 3});
  EXPECT_EQ(member_list.encode(), three_members().encode());
  bytes[0] = 3;
  EXPECT_THAT([&] { MemberList::decode(bytes); }, refused("newer version"));
}

TEST(MemberList, DrainsOneMemberAtATimeToOneThatRuns) {
  MemberList member_list = three_members();
  EXPECT_THAT([&] { member_list.start_drain(1, {1}); }, refused("last node"));
  member_list.start_drain(1, {1, 3});
  member_list.start_drain(1, {1, 2});
  EXPECT_EQ(member_list.members.at(1).drains_to, 3);
  EXPECT_THAT([&] { member_list.start_drain(2, {1, 2, 3}); }, refused("a is draining"));

  EXPECT_THAT([&] { member_list.depart(1); }, refused("another node is the primary"));
  member_list.elect(2);
  member_list.depart(1);
  const cluster::Departure departure = *MemberList::decode(member_list.encode()).members.at(1).departure;
  EXPECT_EQ(departure.drain_target, 3);
  EXPECT_EQ(departure.term, (Term{2, 2}));
  EXPECT_EQ(member_list.cache_owner, 1);
}

TEST(MemberList, MovesTheTermOffAMemberThatIsForgotten) {
  MemberList member_list = three_members();
  EXPECT_THAT([&] { member_list.forget(1, {1}); }, refused("is running"));
  member_list.forget(1, {});
  EXPECT_EQ(member_list.term, (Term{2, 2}));
  EXPECT_EQ(member_list.members.at(1).departure->term, member_list.term);
  member_list.forget(2, {});
  EXPECT_THAT([&] { member_list.forget(3, {}); }, refused("no node would stay"));
}

TEST(MemberList, PassesADrainOnWhenItsTargetIsForgotten) {
  MemberList member_list = three_members();
  member_list.start_drain(2, {1, 2, 3});
  member_list.forget(1, {2, 3});
  member_list.depart(2);
  EXPECT_EQ(member_list.members.at(2).drains_to, 1);
  EXPECT_EQ(member_list.members.at(2).departure->drain_target, 3);
}

TEST(StateHead, RemembersTheLatestGapsInAMembersNumbers) {
  StateHead head;
  for (std::uint32_t term = 1; term <= 100; ++term) head.mark_stored({term, 1}, std::uint64_t{10} * term);
  head = StateHead::decode(head.encode());
  EXPECT_TRUE(head.has_stored(1, 10));
  EXPECT_TRUE(head.has_stored(1, 990));
  EXPECT_FALSE(head.has_stored(1, 991));
  EXPECT_FALSE(head.has_stored(2, 990));
  EXPECT_LT(head.encode().size(), 100);
}

TEST(ClusterAddress, IsHostsAndThenAName) {
  const ClusterAddress address = ClusterAddress::parse("one:2181,two:2181/team/orders");
  EXPECT_EQ(address.hosts, "one:2181,two:2181");
  EXPECT_EQ(address.name, "team/orders");
  for (const char* text : {"", "one:2181", "one/a", "one:0/a", "one:1,/a", "one:1/", "one:1/a/", "one:1/a/../b",
                           "one:1/a b", "one:1/zookeeper/a"}) {
    EXPECT_THROW(ClusterAddress::parse(text), Error) << text;
  }
}

}  // namespace
}  // namespace sluice::coordination
