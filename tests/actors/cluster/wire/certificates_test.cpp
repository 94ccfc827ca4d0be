#include <sluice/flows/base/error.hpp>

#include "tests/actors/cluster/wire/linked_nodes.hpp"

namespace sluice::testing {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::MatchesRegex;

auto fails_with(const std::string& text) { return ::testing::ThrowsMessage<Error>(HasSubstr(text)); }

auto verifying(const TestAuthority& authority, const std::string& node) {
  return [&authority, node] { authority.credentials.verify(node); };
}

TEST(Certificates, SecretsAreForTheOwnerAlone) {
  const ScratchDirectory scratch;
  const wire::CredentialsDirectory credentials(scratch / "new");
  credentials.make_authority();
  credentials.issue("a");
  EXPECT_EQ(fs::status(scratch / "new").permissions(), fs::perms(0700));
  for (const char* name : {"ca.key", "a.key", "zookeeper.secret"}) {
    EXPECT_EQ(fs::status(scratch / "new" / name).permissions(), fs::perms(0600)) << name;
  }
  EXPECT_THAT(credentials.zookeeper_secret(), MatchesRegex("[0-9a-f]{64}"));
}

TEST(Certificates, AnAuthorityIsNeverOverwritten) {
  const TestAuthority authority;
  const std::string key = authority.read("ca.key");
  fs::remove(authority / "ca.pem");
  EXPECT_THAT([&] { authority.credentials.make_authority(); }, fails_with("has an authority already"));
  EXPECT_EQ(authority.read("ca.key"), key);
}

TEST(Certificates, EachRenewalIsRecorded) {
  const TestAuthority authority;
  const wire::Certificate first = authority.credentials.verify("a");
  const wire::Certificate second = authority.credentials.issue("a", 1h);
  EXPECT_EQ(second.node, "a");
  EXPECT_THAT(second.serial, MatchesRegex("[0-9a-f]{32}"));
  EXPECT_NE(second.serial, first.serial);
  EXPECT_LT(std::chrono::abs(second.expires - std::chrono::system_clock::now() - 1h), 5min);
  EXPECT_EQ(authority.credentials.verify("a"), second);
  EXPECT_THAT(authority.credentials.issued("a"), ElementsAre(first, second));
  EXPECT_THAT(authority.credentials.issued("d"), ElementsAre());

  authority.write("issued.txt", "\na 12\n");
  EXPECT_THAT([&] { authority.credentials.issued("a"); }, fails_with("line 2 of"));
}

TEST(Certificates, ANodeNeedsFourFilesAndCannotIssue) {
  const TestAuthority authority;
  const ScratchDirectory node;
  for (const char* name : {"ca.pem", "zookeeper.secret", "a.pem", "a.key"}) node.write(name, authority.read(name));
  const wire::CredentialsDirectory credentials(node.path());
  EXPECT_EQ(credentials.verify("a"), authority.credentials.verify("a"));
  EXPECT_EQ(credentials.zookeeper_secret(), authority.credentials.zookeeper_secret());
  EXPECT_THAT([&] { credentials.issue("a"); }, fails_with("ca.key is missing"));
}

TEST(Certificates, EachFaultInTheFilesIsNamed) {
  const TestAuthority authority;
  const TestAuthority other;
  EXPECT_THAT(verifying(authority, "d"), fails_with("d.pem is missing"));
  authority.write("a.key", authority.read("b.key"));
  EXPECT_THAT(verifying(authority, "a"), fails_with("a.key is not the key of"));
  authority.write("a.pem", authority.read("b.pem"));
  EXPECT_THAT(verifying(authority, "a"), fails_with("is the certificate of \"b\""));
  authority.write("a.pem", other.read("a.pem"));
  EXPECT_THAT(verifying(authority, "a"), fails_with("was not issued by the authority"));
  authority.write("a.pem", "");
  EXPECT_THAT(verifying(authority, "a"), fails_with("holds no certificate"));
  authority.credentials.issue("a", -1h);
  EXPECT_THAT(verifying(authority, "a"), fails_with("a.pem expired at"));
  authority.write("zookeeper.secret", "short");
  EXPECT_THAT([&] { authority.credentials.zookeeper_secret(); }, fails_with("is damaged"));
  authority.write("ca.key", other.read("ca.key"));
  EXPECT_THAT([&] { authority.credentials.issue("a"); }, fails_with("ca.key is not the key of"));
}

TEST(Certificates, OnlyPlainNamesAreTaken) {
  const TestAuthority authority;
  for (const std::string& name : std::vector<std::string>{"", "ca", "CA", "../a", "a b", "é", std::string(65, 'a')}) {
    EXPECT_THAT([&] { authority.credentials.issue(name); }, fails_with("cannot name a node")) << name;
  }
  for (const std::string& name : std::vector<std::string>{"Node-1.east_2", std::string(64, 'a')}) {
    EXPECT_EQ(authority.credentials.issue(name).node, name);
  }
}

}  // namespace
}  // namespace sluice::testing
