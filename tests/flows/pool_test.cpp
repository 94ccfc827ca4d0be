#include <atomic>
#include <chrono>
#include <memory>
#include <thread>
#include <vector>

#include <gmock/gmock.h>

#include <sluice/flows/sdk/pool.hpp>

namespace sluice {
namespace {

using namespace std::chrono_literals;

class Pools : public ::testing::Test {
 protected:
  struct Client {
    explicit Client(Pools& owner) : test(owner), number(++owner.opened_) { ++test.open_; }
    ~Client() { --test.open_; }

    Pools& test;
    int number;
    bool is_usable = true;
    bool is_clean = true;
  };
  using Loan = Pool<Client>::Loan;

  Pool<Client>::Hooks hooks() {
    return {.open =
                [this](const std::stop_token&) {
                  if (is_down_) throw Outage("it is down");
                  return std::make_unique<Client>(*this);
                },
            .is_usable = [](Client& client, const std::stop_token&) { return client.is_usable; },
            .reset = [](Client& client) { return client.is_clean; }};
  }

  /// Starts a thread that borrows, and returns once that waits. The thread then calls `use`, with null if it is
  /// stopped.
  static std::jthread start_waiting(Pool<Client>& pool, std::function<void(Loan)> use) {
    const auto is_waiting = std::make_shared<std::atomic<bool>>(false);
    std::jthread thread([&pool, is_waiting, use = std::move(use)](const std::stop_token& stop) {
      try {
        use(pool.borrow(stop, 1ms, [&] { return *is_waiting = true; }));
      } catch (const Stopped&) {
        use(nullptr);
      }
    });
    while (!*is_waiting) std::this_thread::sleep_for(1ms);
    return thread;
  }

  static void borrow_at_once(Pool<Client>& pool, std::size_t count) {
    std::vector<Loan> loans(count);
    for (Loan& loan : loans) loan = pool.borrow({});
  }

  bool comes_to_have_open(int count) const {
    for (int tries = 0; open_ != count && tries < 10'000; ++tries) std::this_thread::sleep_for(1ms);
    return open_ == count;
  }

  std::atomic<int> opened_ = 0;
  std::atomic<int> open_ = 0;
  bool is_down_ = false;
};

TEST_F(Pools, LendAnOwnersClientToNoOneElse) {
  Pool<Client> pool({.max_open = 2}, hooks());
  const auto number_for = [&](std::uint64_t owner) { return pool.borrow({}, std::nullopt, {}, owner)->number; };
  EXPECT_EQ(number_for(0), 1);
  EXPECT_EQ(number_for(7), 1);
  EXPECT_EQ(number_for(0), 2);
  EXPECT_EQ(number_for(7), 1);
  EXPECT_EQ(number_for(8), 2);
  EXPECT_EQ(number_for(0), 3);
  EXPECT_EQ(open_, 2);
  EXPECT_EQ(number_for(8), 2);
}

TEST_F(Pools, OpenOnDemandAndLendTheClientThatCameBackLast) {
  Pool<Client> pool({}, hooks());
  EXPECT_EQ(opened_, 0);
  Loan first = pool.borrow({});
  Loan second = pool.borrow({});
  second.reset();
  first.reset();
  EXPECT_EQ(pool.borrow({})->number, 1);
  EXPECT_EQ(open_, 2);
}

TEST_F(Pools, ReplaceAClientThatFailsItsCheckOrItsReset) {
  Pool<Client> pool({.max_open = 1}, hooks());
  pool.borrow({})->is_usable = false;
  EXPECT_EQ(open_, 1);
  pool.borrow({})->is_clean = false;
  EXPECT_EQ(open_, 0);
  EXPECT_EQ(pool.borrow({})->number, 3);
}

TEST_F(Pools, KeepTheirRoomWhenOpeningFails) {
  Pool<Client> pool({.max_open = 1}, hooks());
  is_down_ = true;
  EXPECT_THROW(pool.borrow({}), Outage);
  is_down_ = false;
  EXPECT_NE(pool.borrow({}, 0ms), nullptr);
}

TEST_F(Pools, EndAWaitAtItsTimeLimitOrAtAStop) {
  Pool<Client> pool({.max_open = 1}, hooks());
  Loan held = pool.borrow({});
  EXPECT_EQ(pool.borrow({}, 5ms), nullptr);
  bool is_stopped = false;
  start_waiting(pool, [&](const Loan& loan) { is_stopped = loan == nullptr; });
  EXPECT_TRUE(is_stopped);
  held.reset();
  EXPECT_NE(pool.borrow({}, 0ms), nullptr);
}

TEST_F(Pools, ServeThoseWhoWaitInTheirOrder) {
  Pool<Client> pool({.max_open = 1}, hooks());
  Loan held = pool.borrow({});
  std::vector<int> order;
  std::vector<std::jthread> threads(4);
  for (int index = 0; index < 4; ++index) {
    threads[index] = start_waiting(pool, [&order, index](const Loan&) { order.push_back(index); });
  }
  held.reset();
  held = pool.borrow({});
  EXPECT_THAT(order, ::testing::ElementsAre(0, 1, 2, 3));
}

TEST_F(Pools, NeverHaveMoreOpenThanTheirLimit) {
  Pool<Client> pool({.max_open = 3, .max_idle = 2, .idle_time = 50us, .closes_in_background = true}, hooks());
  std::vector<std::jthread> threads(8);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      for (int turn = 0; turn < 500; ++turn) {
        const Loan loan = pool.borrow({});
        loan->is_usable = turn % 7 != 0;
        ASSERT_LE(open_, 3);
      }
    });
  }
}

TEST_F(Pools, FollowALimitThatChanges) {
  Pool<Client> pool({.max_open = 1}, hooks());
  const Loan held = pool.borrow({});
  Loan second;
  std::jthread waiter = start_waiting(pool, [&](Loan loan) { second = std::move(loan); });
  pool.set_max_open(2);
  waiter.join();
  EXPECT_EQ(open_, 2);
  pool.set_max_open(1);
  second.reset();
  EXPECT_EQ(open_, 1);
}

TEST_F(Pools, CloseWhatIsIdleOrOldBeyondTheirLimits) {
  Pool<Client> few_idle({.max_idle = 1}, hooks());
  borrow_at_once(few_idle, 2);
  EXPECT_EQ(open_, 1);
  for (const PoolLimits& limits : {PoolLimits{.idle_time = 1ms}, PoolLimits{.lifetime = 1ms}}) {
    Pool<Client> pool(limits, hooks());
    const int number = pool.borrow({})->number;
    std::this_thread::sleep_for(2ms);
    EXPECT_EQ(pool.borrow({})->number, number + 1);
  }
}

TEST_F(Pools, CloseSurplusClientsInTheBackground) {
  Pool<Client> pool({.min_idle = 1, .surplus_idle_time = 1ms, .closes_in_background = true}, hooks());
  borrow_at_once(pool, 3);
  EXPECT_TRUE(comes_to_have_open(1));
  std::this_thread::sleep_for(10ms);
  EXPECT_EQ(open_, 1);
}

TEST_F(Pools, StopThoseWhoWaitWhenClosedAndCanBeUsedAgain) {
  Pool<Client> pool({.max_open = 1}, hooks());
  Loan held = pool.borrow({});
  bool is_stopped = false;
  std::jthread waiter = start_waiting(pool, [&](const Loan& loan) { is_stopped = loan == nullptr; });
  pool.close();
  waiter.join();
  EXPECT_TRUE(is_stopped);
  held.reset();
  EXPECT_EQ(open_, 0);
  EXPECT_EQ(pool.borrow({})->number, 2);
  pool.close();
  EXPECT_EQ(open_, 0);
}

TEST_F(Pools, MayBeOutlivedByALoan) {
  Loan held = Pool<Client>({.closes_in_background = true}, hooks()).borrow({});
  EXPECT_EQ(open_, 1);
  held.reset();
  EXPECT_EQ(open_, 0);
}

}  // namespace
}  // namespace sluice
