#include <ctime>
#include <list>
#include <optional>

#include <openssl/ssl.h>

#include <sluice/actors/cluster/wire/acceptor.hpp>
#include <sluice/actors/cluster/wire/channel.hpp>
#include <sluice/flows/base/error.hpp>

#include "tests/actors/cluster/wire/linked_nodes.hpp"
#include "tests/actors/cluster/wire/raw_client.hpp"

namespace sluice::testing {
namespace {

using namespace std::chrono_literals;
using namespace wire;

RawSocket call(const LinkedNode& node) { return RawSocket(parse_address(node.address()).port); }

void send_all(const RawSocket& socket, std::string_view bytes) {
  ASSERT_TRUE(eventually([&] {
    bytes.remove_prefix(socket.send(bytes));
    return bytes.empty();
  }));
}

bool has_ended(const RawSocket& socket) {
  try {
    for (std::array<char, 4096> buffer{}; socket.receive(buffer) > 0;) {
    }
    return false;
  } catch (const Error&) {
    return true;
  }
}

bool is_dropped(const RawSocket& socket) {
  return eventually([&] { return has_ended(socket); });
}

/// In TLS 1.3 a client is through before the server has judged it.
std::unique_ptr<RawTlsClient> call_securely(const LinkedNode& node, const TlsContext& context) {
  auto stream = std::make_unique<RawTlsClient>(call(node), context);
  EXPECT_TRUE(eventually([&] { return stream->shake_hands(); }));
  return stream;
}

/// A BASP header, whose numbers have their high byte first.
std::string basp_header(char operation, std::uint32_t length) {
  std::string header(32, '\0');
  header[0] = operation;
  for (unsigned byte = 0; byte < 4; ++byte) header[7 - byte] = static_cast<char>(length >> (8 * byte));
  header[15] = operation == 0 ? 3 : 0;
  return header;
}

/// Each test ends by showing that the link from b to c has not noticed.
class Strangers : public ::testing::Test {
 protected:
  void SetUp() override {
    c->set_peers({{"a", ""}, {"b", b.address()}});
    b.know({&c});
    ASSERT_TRUE(are_linked(b, c));
  }

  void TearDown() override {
    EXPECT_THAT(c.received(), ::testing::IsEmpty());
    EXPECT_TRUE(b.reaches(c) && c.reaches(b));
    EXPECT_EQ(b.times_linked, 1);
  }

  void expect_refusal(const TlsContext& context, std::string_view reason) {
    EXPECT_TRUE(is_dropped(call_securely(c, context)->socket()));
    EXPECT_TRUE(c.logs(reason));
    EXPECT_EQ(c.times_linked, 1);
  }

  TestAuthority authority;
  NodeIdentity identity_of_a = authority.credentials.identity("a");
  LinkedNode b{authority, "b"};
  LinkedNode c{authority, "c"};
};

TEST_F(Strangers, OneWithNoCertificateIsDropped) {
  TlsContext context(identity_of_a);
  context.openssl.reset(SSL_CTX_new(TLS_client_method()), SSL_CTX_free);
  expect_refusal(context, "peer did not return a certificate");
}

TEST_F(Strangers, OneWithAForeignCertificateIsDropped) {
  NodeIdentity foreign = TestAuthority().credentials.identity("a");
  foreign.authority_pem = identity_of_a.authority_pem;
  expect_refusal(TlsContext(foreign), "not of this cluster's authority");
}

TEST_F(Strangers, OneWithAnExpiredCertificateIsDropped) {
  authority.credentials.issue("a", -1h);
  expect_refusal(TlsContext(NodeIdentity{.authority_pem = identity_of_a.authority_pem,
                                         .certificate_pem = authority.read("a.pem"),
                                         .key_pem = authority.read("a.key")}),
                 "its certificate has expired");
}

TEST_F(Strangers, OneWithOurOwnCertificateIsDropped) {
  expect_refusal(TlsContext(authority.credentials.identity("c")), "never dials node c");
}

TEST_F(Strangers, OneWithAnOlderTlsIsDropped) {
  const TlsContext context(identity_of_a);
  SSL_CTX_set_min_proto_version(context.openssl.get(), TLS1_2_VERSION);
  SSL_CTX_set_max_proto_version(context.openssl.get(), TLS1_2_VERSION);
  EXPECT_THROW(call_securely(c, context), Error);
  EXPECT_TRUE(c.logs("unsupported protocol"));
}

TEST_F(Strangers, GarbageIsDroppedAndSeldomLogged) {
  const auto start = std::chrono::steady_clock::now();
  for (int round = 0; round < 50; ++round) {
    const RawSocket socket = call(c);
    send_all(socket, round % 2 == 0 ? "GET / HTTP/1.1\r\n\r\n" : basp_header(1, 0));
    ASSERT_TRUE(is_dropped(socket));
  }
  EXPECT_GE(c.lines_with("refused a client"), 1);
  EXPECT_LE(c.lines_with("refused a client"), 1 + (std::chrono::steady_clock::now() - start) / 10s);
}

TEST_F(Strangers, SilenceCostsNoProcessorTime) {
  std::list<RawSocket> silent;
  for (int count = 0; count < 20; ++count) silent.push_back(call(c));
  send_all(silent.front(), "\x16\x03");
  const std::clock_t before = std::clock();
  std::this_thread::sleep_for(1s);
  EXPECT_LT(std::clock() - before, CLOCKS_PER_SEC / 10);
}

TEST_F(Strangers, SilenceIsDroppedAtTheDeadlineBeforeOrAfterTls) {
  LinkedNode impatient(authority, "c", 1s);
  impatient->set_peers({{"a", ""}});
  const RawSocket silent = call(impatient);
  EXPECT_TRUE(is_dropped(call_securely(impatient, TlsContext(identity_of_a))->socket()));
  EXPECT_TRUE(is_dropped(silent));
  EXPECT_TRUE(impatient.logs("did not finish the handshake within"));
}

TEST_F(Strangers, ACrowdIsCappedAndCannotKeepAPeerOut) {
  std::list<RawSocket> crowd;
  for (std::size_t count = 0; count < 2 * Acceptor::most_handshakes; ++count) {
    crowd.push_back(call(c));
    if (count % 2 == 0) send_all(crowd.back(), "\x16");
  }
  EXPECT_TRUE(eventually([&] { return std::ranges::count_if(crowd, has_ended) == Acceptor::most_handshakes; }));
  LinkedNode a(authority, "a");
  a.know({&c});
  EXPECT_TRUE(eventually([&] { return a.times_greeted == 1; }));
}

TEST_F(Strangers, AMemberThatSendsBadHeadersIsDropped) {
  for (const std::string& bytes :
       {basp_header(0, 0), basp_header(1, 0), basp_header(1, UINT32_MAX), basp_header(2, 8), std::string(64, 'x')}) {
    const auto stream = call_securely(c, TlsContext(identity_of_a));
    stream->encrypt(bytes);
    ASSERT_TRUE(stream->flush());
    EXPECT_TRUE(is_dropped(stream->socket()));
  }
}

TEST_F(Strangers, AHalfDeadConnectionGivesWayToANewOneFromTheSameProcess) {
  ChannelSystem system;
  ByteCounts counts;
  const OnFailure ignore = [](const std::string&) {};
  const TlsContext context(identity_of_a);
  std::atomic<int> greetings = 0;
  std::list<Network> networks;
  std::list<std::optional<TlsConnection>> connections;
  std::list<Channel> channels;
  for (int round = 1; round <= 3; ++round) {
    auto ends = socket_pair();
    channels.emplace_back(system, std::move(ends.second), Side::dialer,
                          Channel::Events{[] {}, [&](const std::string&) { ++greetings; }, ignore});
    Network& network = networks.emplace_back("test", ignore);
    std::optional<TlsConnection>& connection = connections.emplace_back();
    const Callback relay = [&] { connection->relay(std::move(ends.first), counts, ignore); };
    network.post([&] {
      connection.emplace(network, parse_address(c.address()), context, TlsConnection::Handshake{60s, relay, ignore});
    });
    EXPECT_TRUE(eventually([&] { return greetings == round; }));
    network.stop();  // the connection stays open, and nothing serves it
  }
}

TEST(Channel, AMessageForAnyOtherActorEndsIt) {
  std::atomic<int> messages = 0;
  std::atomic<int> faults = 0;
  const Channel::Events events{[] {}, [&](const std::string&) { ++messages; }, [&](const std::string&) { ++faults; }};
  ChannelSystem dialer_system;
  ChannelSystem acceptor_system;
  auto dialer_ends = socket_pair();
  auto acceptor_ends = socket_pair();
  const RawSocket at_dialer(std::move(dialer_ends.first));
  const RawSocket at_acceptor(std::move(acceptor_ends.first));
  Channel dialer(dialer_system, std::move(dialer_ends.second), Side::dialer, events);
  const Channel acceptor(acceptor_system, std::move(acceptor_ends.second), Side::acceptor, events);
  const auto read = [](const RawSocket& socket) {
    std::string bytes(4096, '\0');
    bytes.resize(socket.receive(bytes));
    return bytes;
  };
  ASSERT_TRUE(eventually([&] {
    send_all(at_acceptor, read(at_dialer));
    send_all(at_dialer, read(at_acceptor));
    return dialer.is_open() && acceptor.is_open();
  }));

  for (const bool is_misaddressed : {false, true}) {
    ASSERT_TRUE(dialer.send("payload"));
    std::string bytes;
    ASSERT_TRUE(eventually([&] { return (bytes += read(at_dialer)).ends_with("payload"); }));
    if (is_misaddressed) ++bytes[31];  // the last byte of the header, and of the receiver's id
    send_all(at_acceptor, bytes);
    EXPECT_TRUE(eventually([&] { return (is_misaddressed ? faults : messages) == 1; }));
  }
  EXPECT_EQ(messages, 1);
}

}  // namespace
}  // namespace sluice::testing
