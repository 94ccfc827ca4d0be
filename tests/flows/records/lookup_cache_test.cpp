#include <chrono>
#include <string>

#include <gmock/gmock.h>

#include <sluice/flows/sdk/records/lookup_cache.hpp>

namespace sluice::records {
namespace {

TEST(LookupCaches, ForgetTheKeyThatWasUsedLongestAgo) {
  LookupCache cache(2, mebibytes(1));
  cache.put("a", "1");
  cache.put("b", "2");
  EXPECT_EQ(cache.find("a"), "1");
  cache.put("c", "3");
  EXPECT_EQ(cache.find("b"), std::nullopt);
  cache.put("c", "");
  EXPECT_EQ(cache.find("a"), "1");
  EXPECT_EQ(cache.find("c"), "");
}

TEST(LookupCaches, KeepWithinTheirSize) {
  LookupCache cache(100, kibibytes(10));
  for (const char* key : {"a", "b", "c"}) cache.put(key, std::string(4000, 'x'));
  cache.put("too large", std::string(20'000, 'x'));
  EXPECT_EQ(cache.find("a"), std::nullopt);
  EXPECT_EQ(cache.find("too large"), std::nullopt);
  EXPECT_NE(cache.find("b"), std::nullopt);
}

TEST(LookupCaches, GiveNoAnswerThatHasExpired) {
  const TimePoint expiry(std::chrono::seconds(5));
  LookupCache cache(1, mebibytes(1));
  cache.put("a", "1", expiry);
  EXPECT_EQ(cache.find("a", expiry - Duration(1)), "1");
  EXPECT_EQ(cache.find("a", expiry), std::nullopt);
}

}  // namespace
}  // namespace sluice::records
