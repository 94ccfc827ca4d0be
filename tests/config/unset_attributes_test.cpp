#include <gmock/gmock.h>
#include <tests/support/flow_problems.hpp>

#include <sluice/config/json/json.hpp>
#include <sluice/config/load/flow_file.hpp>

namespace sluice {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

std::vector<std::string> problems_reading(std::string_view source, std::string_view expression) {
  const std::string flow = fmt::format(R"json({{"processors": {{"in": {},
    "find": {{"type": "ExtractText", "terminate": ["unmatched"], "properties": {{"id": "(.)"}}}},
    "use": {{"type": "UpdateAttribute", "terminate": ["success"], "properties": {{"x": "{}"}}}}}},
    "connections": [{{"from": "in", "on": "success", "to": "find"}},
                    {{"from": "find", "on": "matched", "to": "use"}}]}})json",
                                       source, expression);
  return testing::texts_of(check_flow(parse_json(flow), "f", {}).problems);
}

TEST(UnsetAttributes, AreWarnedOfUnlessSomethingMaySetThem) {
  const auto* const file = R"({"type": "GetFile", "properties": {"Input Directory": "in"}})";
  const auto* const listener = R"({"type": "ListenHTTP", "properties": {"Listening Port": 8080}})";
  EXPECT_THAT(problems_reading(file, "${filname}"),
              ElementsAre(HasSubstr(R"(property "x": nothing in the flow sets the attribute "filname")")));
  EXPECT_THAT(problems_reading(file, "${filename} ${file.owner} ${id.1} ${other:replaceNull('a')} ${PATH}"), IsEmpty());
  EXPECT_THAT(problems_reading(listener, "${filname}"), IsEmpty());
}

}  // namespace
}  // namespace sluice
