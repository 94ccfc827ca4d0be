#include <gtest/gtest.h>

#include <sluice/actors/metrics/statistics.hpp>
#include <sluice/actors/metrics/trouble.hpp>

namespace sluice::testing {
namespace {

Trouble trouble_of(const std::string& cause, const std::string& public_part) {
  return troubles_in(
             {.processors = {{.name = "p", .is_running = true, .troubles = {cause}, .public_troubles = {public_part}}}})
      .at(0);
}

TEST(Troubles, ShowOnlyTheirPublicPartToThoseWhoMayNotSeeData) {
  const Trouble trouble = trouble_of("http://private answered 503", "the server answered 503");
  EXPECT_EQ(trouble.text(), R"("p" cannot finish some of its work: http://private answered 503)");
  EXPECT_EQ(trouble.public_text(), R"("p" cannot finish some of its work: the server answered 503)");
}

TEST(Troubles, DoNotTakeAFilesNameForAnHttpStatus) {
  EXPECT_EQ(trouble_of("cannot read 'calls answered 123.csv': Permission denied", "").public_text(),
            R"("p" cannot finish some of its work: Permission denied)");
}

}  // namespace
}  // namespace sluice::testing
