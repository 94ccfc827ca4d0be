#include <string>

#include <gmock/gmock.h>

#include <sluice/flows/sdk/spilling_list.hpp>

namespace sluice {
namespace {

/// Some are empty, and one is larger than the memory limit.
std::string item(std::size_t index) {
  return std::string(index == 2000 ? 3'000'000 : index % 7 * 301, static_cast<char>(index));
}

TEST(SpillingLists, GiveTheirItemsBackAsOftenAsAsked) {
  SpillingList list;
  for (std::size_t index = 0; index < 5000; ++index) {
    list.append(item(index));
    if (index % 2 == 1) {
      ASSERT_EQ(list.next(), item(index / 2));
    }
  }
  list.rewind();
  for (std::size_t index = 0; index < 5000; ++index) ASSERT_EQ(list.next(), item(index));
  EXPECT_EQ(list.next(), std::nullopt);
  list.clear();
  list.append("again");
  EXPECT_EQ(list.next(), "again");
}

}  // namespace
}  // namespace sluice
