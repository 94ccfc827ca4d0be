// Unlike the other tests, this file is optimised as the product is.

#include <optional>
#include <stdexcept>

#include <gtest/gtest.h>

namespace sluice {
namespace {

std::optional<long> refuse() { throw std::runtime_error("refused"); }
long value_of(std::optional<long> value) { return value.value_or(0); }

// The compiler cannot see through these.
auto* volatile const refusing = refuse;
auto* volatile const reading = value_of;

TEST(Compiler, KeepsAValueWhoseReplacementThrew) {
  for (long round = 1; round < 100; ++round) {
    std::optional<long> value = round;
    try {
      value = refusing();
    } catch (const std::runtime_error& error) {
      EXPECT_STREQ(error.what(), "refused");
    }
    ASSERT_EQ(reading(value), round);
  }
}

}  // namespace
}  // namespace sluice
