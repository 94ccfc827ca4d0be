#include <tests/actors/cluster/coordination/coordinated.hpp>

#include <sluice/actors/cluster/coordination/state_writer.hpp>
#include <sluice/actors/cluster/coordination/znodes.hpp>

namespace sluice::coordination {
namespace {

using namespace std::chrono_literals;
using Verdicts = std::map<std::uint64_t, bool>;
using ClusterState = Coordinated;

TEST_F(ClusterState, IsFencedByTheTermAndTellsLaterWhatWasKept) {
  auto a = member("a");
  const auto zookeeper = connect(address());
  SharedState state;
  const Term first = term_of(*a);
  EXPECT_EQ(state.store(*zookeeper, first, {{1, {{"x", "1"}, {"y", "1"}}}, {2, {{"y", std::nullopt}}}}),
            (Verdicts{{1, true}, {2, true}}));

  a.reset();
  a = member("a");
  const Term second = term_of(*a);
  ASSERT_GT(second, first);
  EXPECT_EQ(state.store(*zookeeper, first, {{3, {{"x", "late"}}}}), (Verdicts{{3, false}}));
  EXPECT_EQ(state.store(*zookeeper, first, {{4, {{"x", noise(700'000)}}}}), (Verdicts{{4, false}}));
  EXPECT_EQ(SharedState().store(*zookeeper, second, {{5, {{"x", "5"}}}}), (Verdicts{{5, true}}));

  EXPECT_EQ(SharedState().store(*zookeeper, first, {{1, {{"x", "1"}}}, {3, {{"x", "late"}}}}),
            (Verdicts{{1, true}, {3, false}}));
  EXPECT_EQ(state.read(*zookeeper), (cluster::StateRecords{{"x", "5"}}));
  EXPECT_TRUE(zookeeper->children(znodes::state).empty());
}

TEST_F(ClusterState, HoldsManyRecordsInBoundedRoom) {
  const auto a = member("a");
  const Term term = term_of(*a);
  const auto zookeeper = connect(address());
  SharedState state;
  cluster::StateRecords expected;
  std::uint64_t number = 0;
  const auto rewrite = [&](int first, int count) {
    cluster::StateChanges changes;
    for (int key = first; key < first + count; ++key)
      changes[std::to_string(key)] = expected[std::to_string(key)] = noise(200);
    ASSERT_TRUE(state.store(*zookeeper, term, {{++number, changes}}).begin()->second);
    state.compact(*zookeeper, term);
  };
  rewrite(0, 100'000);
  const std::size_t pieces = zookeeper->children(znodes::state).size();
  for (int round = 0; round < 100; ++round) rewrite(7, 1);
  EXPECT_EQ(zookeeper->children(znodes::state).size(), pieces);
  for (int round = 0; round < 3; ++round) rewrite(0, 40'000);
  EXPECT_LE(zookeeper->children(znodes::state).size(), pieces + 1);

  expected.erase("99999");
  state.store(*zookeeper, term, {{++number, {{"99999", std::nullopt}}}});
  EXPECT_TRUE(SharedState().read(*zookeeper) == expected);
}

TEST_F(ClusterState, HasJustWhatWasAnsweredAsKeptThroughRestartsAndExpiry) {
  const auto a = member("a", 1s);
  std::mutex mutex;
  Verdicts results;
  StateWriter state_writer([&] { return a->session(); });
  state_writer.start([&](std::uint64_t number, bool is_stored) {
    const std::lock_guard lock(mutex);
    results[number] = is_stored;
  });

  std::atomic<std::uint64_t> asked = 0;
  std::jthread writer([&](std::stop_token stop) {
    for (; !stop.stop_requested(); std::this_thread::sleep_for(10ms)) {
      const std::uint64_t number = ++asked;
      state_writer.store(a->snapshot()->member_list.term, number,
                         {{std::to_string(number), noise(number % 10 == 0 ? 20'000 : 10)}});
    }
  });
  const auto goes_on = [&] {
    term_of(*a);
    const std::uint64_t after = asked;
    return testing::eventually([&] {
      const std::lock_guard lock(mutex);
      return !results.empty() && results.rbegin()->first > after && results.rbegin()->second;
    });
  };
  ASSERT_TRUE(goes_on());
  server.kill();
  server.start();
  ASSERT_TRUE(goes_on());
  const Term before = a->snapshot()->member_list.term;
  server.signal(SIGSTOP);
  std::this_thread::sleep_for(4s);
  server.signal(SIGCONT);
  ASSERT_TRUE(testing::eventually([&] { return a->snapshot()->member_list.term > before; }));
  ASSERT_TRUE(goes_on());
  writer = {};

  cluster::StateRecords records;
  ASSERT_TRUE(testing::eventually([&] {
    try {
      records = state_writer.read();
      return true;
    } catch (const Outage&) {
      return false;
    }
  }));
  ASSERT_EQ(results.size(), asked);
  for (const auto& [number, is_stored] : results)
    EXPECT_EQ(records.contains(std::to_string(number)), is_stored) << number;
}

}  // namespace
}  // namespace sluice::coordination
