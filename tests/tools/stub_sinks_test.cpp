#include <filesystem>
#include <string>

#include <boost/algorithm/string/replace.hpp>
#include <gmock/gmock.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <tests/support/process.hpp>

#include <sluice/flows/os/descriptor.hpp>

namespace sluice::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::HasSubstr;

const std::string all_passed = "1 passed, 0 failed\n";

class StubSinks : public ::testing::Test {
 protected:
  /// Runs one test, given as the members of its object, in which OUTSIDE is a directory that is not the test's own.
  std::string verdict(std::string members, bool is_live = false) {
    boost::replace_all(members, "OUTSIDE", outside.path().string());
    const std::string file = scratch.write("t.json", R"({"tests": [{)" + members + "}]}");
    return (is_live ? run_sluice({"test", "--live", file}) : run_sluice({"test", file})).out;
  }

  static std::string put_file(const std::string& directory) {
    return R"("parameters": {"own": "#{test.directory}"}, "flow": {"parameters": {"own": ""}, "processors": {
      "p": {"type": "PutFile", "properties": {"Directory": ")" +
           directory + R"("}}}},
      "inputs": [{"to": "p", "content": "x", "attributes": {"filename": "a", "place": "OUTSIDE/new"}}],
      "expect": {"p.success": [{"content": "x"}]})";
  }

  ScratchDirectory scratch;
  ScratchDirectory outside;
};

TEST_F(StubSinks, PutFileWritesNothingOutsideTheTestDirectory) {
  for (const char* directory : {"OUTSIDE", "OUTSIDE/new", "${place}", "#{own}/../../../../../../../..OUTSIDE",
                                "OUTSIDE/new/../../../../../../../..#{own}"}) {
    EXPECT_EQ(verdict(put_file(directory)), all_passed) << directory;
    EXPECT_TRUE(fs::is_empty(outside.path())) << directory;
  }
}

TEST_F(StubSinks, PutFileFollowsNoLinkOutOfTheTestDirectory) {
  EXPECT_EQ(verdict(R"("parameters": {"own": "#{test.directory}"}, "live": ["link"], "stepwise": true,
    "flow": {"parameters": {"own": ""}, "processors": {
      "link": {"type": "ExecuteStreamCommand", "terminate": "original",
               "properties": {"Command Path": "ln", "Command Arguments": "-s;OUTSIDE;#{own}/link"}},
      "p": {"type": "PutFile", "properties": {"Directory": "#{own}/link/new"}}}},
    "inputs": [{"to": "link"}, {"to": "p"}], "expect": {"link.output stream": [{}], "p.success": [{}]})"),
            all_passed);
  EXPECT_TRUE(fs::is_empty(outside.path()));
}

TEST_F(StubSinks, RunForRealWhenAskedTo) {
  EXPECT_EQ(verdict(put_file("OUTSIDE/listed") + R"(, "live": ["p"])"), all_passed);
  EXPECT_EQ(outside.read("listed/a"), "x");
  EXPECT_EQ(verdict(put_file("OUTSIDE/all"), true), all_passed);
  EXPECT_EQ(outside.read("all/a"), "x");
  EXPECT_THAT(verdict(put_file("OUTSIDE") + R"(, "live": ["put"])"), HasSubstr(R"("live" names "put")"));
}

TEST_F(StubSinks, FetchFileReadsButLeavesTheFile) {
  outside.write("a", "kept");
  for (const std::string strategy : {"Delete File", "Move File"}) {
    EXPECT_EQ(verdict(R"("flow": {"processors": {"p": {"type": "FetchFile", "properties": {
      "File to Fetch": "OUTSIDE/a", "Move Destination Directory": "OUTSIDE/done", "Completion Strategy": ")" +
                      strategy + R"("}}}},
      "inputs": [{"to": "p"}], "expect": {"p.success": [{"content": "kept"}]})"),
              all_passed);
    EXPECT_EQ(outside.read("a"), "kept");
    EXPECT_FALSE(fs::exists(outside / "done"));
  }
}

TEST_F(StubSinks, ExecuteStreamCommandStartsNothing) {
  const std::string test = R"("flow": {"processors": {"p": {"type": "ExecuteStreamCommand", "terminate": "original",
    "properties": {"Command Path": "touch", "Command Arguments": "a", "Working Directory": "OUTSIDE/new"}}}},
    "inputs": [{"to": "p", "content": "x"}])";
  EXPECT_EQ(
      verdict(test + R"(, "expect": {"p.output stream": [{"content": "", "attributes": {"execution.status": 0}}]})"),
      all_passed);
  EXPECT_THAT(verdict(test), HasSubstr(R"("live" does not list them: "p")"));
  EXPECT_TRUE(fs::is_empty(outside.path()));
}

TEST_F(StubSinks, HttpSinksSucceedWithNoPeer) {
  EXPECT_EQ(verdict(R"("flow": {"services": {"map": {"type": "StandardHttpContextMap"}}, "processors": {
      "p": {"type": "InvokeHTTP", "properties": {"HTTP Method": "POST", "HTTP URL": "http://127.0.0.1:0/"}},
      "answer": {"type": "HandleHttpResponse", "properties": {"HTTP Context Map": "map", "HTTP Status Code": 200}}},
      "connections": [{"from": "p", "on": "Response", "to": "answer"}]},
    "inputs": [{"to": "p", "content": "x"}],
    "expect": {"p.Original": [{"content": "x", "attributes": {"invokehttp.status.code": 200}}],
               "answer.success": [{"content": ""}]})"),
            all_passed);
}

TEST_F(StubSinks, ALiveSinkDoesNotWaitForAServerThatIsDown) {
  // A port that is bound and does not listen refuses connections.
  const os::Descriptor port(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  ASSERT_EQ(bind(port.number(), reinterpret_cast<sockaddr*>(&address), size), 0);
  ASSERT_EQ(getsockname(port.number(), reinterpret_cast<sockaddr*>(&address), &size), 0);
  EXPECT_EQ(verdict(R"("live": ["p"], "inputs": [{"to": "p"}], "expect": {"p.Failure": [{}]},
    "flow": {"processors": {"p": {"type": "InvokeHTTP", "properties": {"HTTP URL": "http://127.0.0.1:)" +
                    std::to_string(ntohs(address.sin_port)) + R"("}}}})"),
            all_passed);
}

TEST_F(StubSinks, TheFlowsOwnRepositoriesAreNotUsed) {
  EXPECT_EQ(verdict(R"("flow": {"processors": {"p": {"type": "Funnel"}}, "settings": {"metadata_directory": "OUTSIDE/m",
      "content_directories": ["OUTSIDE/c"], "provenance_directories": ["OUTSIDE/p"]}},
    "inputs": [{"to": "p", "content": "x"}], "expect": {"p.success": [{}]})"),
            all_passed);
  EXPECT_TRUE(fs::is_empty(outside.path()));
}

}  // namespace
}  // namespace sluice::testing
