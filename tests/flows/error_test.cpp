#include <cerrno>

#include <gmock/gmock.h>

#include <sluice/flows/base/error.hpp>
#include <sluice/flows/model/no_room.hpp>
#include <sluice/flows/os/file_system.hpp>

namespace sluice {
namespace {

using ::testing::StartsWith;
using ::testing::StrEq;
using ::testing::ThrowsMessage;

template <class Thrown>
auto through_a_handler_of_errors(const Thrown& thrown) {
  return [thrown] {
    try {
      throw Thrown(thrown);
    } catch (const Error&) {
      return;
    }
  };
}

TEST(Exceptions, AHandlerOfErrorsLetsOutagesAndStopsThrough) {
  EXPECT_THROW(through_a_handler_of_errors(Outage("no {}", "server"))(), Outage);
  EXPECT_THROW(through_a_handler_of_errors(Stopped())(), Stopped);
  EXPECT_NO_THROW(through_a_handler_of_errors(Error("bad"))());
}

TEST(Exceptions, ADerivedTypeKeepsItsMessage) {
  EXPECT_THAT([] { throw FileError("open", "x", ENOENT); }, ThrowsMessage<Exception>(StartsWith("cannot open x: ")));
  EXPECT_THAT(through_a_handler_of_errors(NoRoom("full", {})), ThrowsMessage<std::runtime_error>(StrEq("full")));
}

}  // namespace
}  // namespace sluice
