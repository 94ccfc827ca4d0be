#include <deque>
#include <set>

#include <tests/actors/http/live_flow.hpp>

#include <sluice/flows/net/http/client.hpp>
#include <sluice/flows/net/http/server.hpp>

namespace sluice::testing {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;
using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::IsSupersetOf;
using ::testing::Not;
using ::testing::SizeIs;

/// A server that gives these answers in turn, and then keeps its clients waiting.
class ScriptedServer {
 public:
  struct Seen {
    std::string_view header(std::string_view name) const { return http::header_text(request.headers, name); }

    http::Request request;
    std::string body;
    Clock::time_point time = Clock::now();
    std::shared_ptr<http::Reply> reply;
  };

  explicit ScriptedServer(std::deque<http::Response> script = {})
      : script_(std::move(script)),
        server_({}, [this](http::Request request) { return std::make_unique<Recorder>(*this, std::move(request)); }) {}

  std::string url() const { return fmt::format("http://127.0.0.1:{}", server_.port()); }

  std::vector<Seen> seen() {
    const std::lock_guard lock(mutex_);
    return seen_;
  }

 private:
  struct Recorder : http::BodyReceiver {
    Recorder(ScriptedServer& server, http::Request request) : owner(server), seen{std::move(request)} {}
    void write(std::string_view bytes) override { seen.body += bytes; }
    void finish(std::shared_ptr<http::Reply> reply) override {
      const std::lock_guard lock(owner.mutex_);
      seen.reply = reply;
      owner.seen_.push_back(seen);
      if (owner.script_.empty()) return;
      reply->send(owner.script_.front());
      owner.script_.pop_front();
    }

    ScriptedServer& owner;
    Seen seen;
  };

  std::mutex mutex_;
  std::deque<http::Response> script_;
  std::vector<Seen> seen_;
  http::Server server_;
};

std::string invoker(const std::string& url, const std::string& properties = "", const std::string& keys = "",
                    const std::string& sections = "") {
  return fmt::format(
      R"({{"processors": {{"p": {{"type": "InvokeHTTP", "properties": {{"HTTP URL": "{}", {}}}, {}}}}}, {}}})", url,
      properties, keys, sections);
}

/// The attributes with which one flowfile leaves by `relationship`.
AttributeMap outcome(LiveFlow& flow, const std::string& relationship, const Input& input = {}) {
  const std::size_t before = flow.passed("p." + relationship).size();
  flow.engine.send("p", {input});
  return flow.passed("p." + relationship, before + 1).back().attributes;
}

TEST(InvokeHttp, SendsTheFlowfileAndMakesOneOfTheResponse) {
  ScriptedServer server(
      {{201, {{"X-Two", "a"}, {"x-two", "b"}, {"Content-Type", "a/b"}, {"filename", "../x"}}, "made"}});
  LiveFlow flow(invoker(server.url() + "/${k} é", R"("HTTP Method": "put", "X-K": "${k}", "Empty": "",
    "Request Header Attributes Pattern": "k|uuid|Content-Length", "Request Username": "u", "Request Password": "p")"));
  const AttributeMap original = outcome(flow, "Original", {{{"k", "v"}, {"Content-Length", "1"}}, "hello"});
  EXPECT_THAT(original, IsSupersetOf(AttributeMap{{"invokehttp.status.code", "201"},
                                                  {"invokehttp.status.message", "Created"},
                                                  {"invokehttp.request.url", server.url() + "/v é"},
                                                  {"invokehttp.response.url", server.url() + "/v%20%C3%A9"}}));
  const Input response = flow.passed("p.Response", 1)[0];
  EXPECT_EQ(response.content, "made");
  EXPECT_THAT(response.attributes, IsSupersetOf(AttributeMap{{"k", "v"},
                                                             {"X-Two", "a, b"},
                                                             {"mime.type", "a/b"},
                                                             {"filename", "x"},
                                                             {"invokehttp.tx.id", original.at("invokehttp.tx.id")}}));
  const auto seen = server.seen().at(0);
  EXPECT_EQ(seen.request.method + " " + seen.body, "PUT hello");
  EXPECT_EQ(fmt::format("{} {} {}", seen.header("X-K"), seen.header("k"), seen.header("uuid")), "v v ");
  EXPECT_EQ(seen.header("Authorization"), "Basic dTpw");
  EXPECT_EQ(seen.header("Content-Type"), "application/octet-stream");
  EXPECT_THAT(std::string(seen.header("Date")), HasSubstr(" GMT"));
  EXPECT_NE(http::find_header(seen.request.headers, "Empty"), nullptr);
}

TEST(InvokeHttp, RoutesByStatusOverOneConnection) {
  ScriptedServer server({{404, {}, "no such thing"}, {500}, {200, {{"Set-Cookie", "k=v"}}}, {200}});
  LiveFlow flow(
      invoker(server.url(), R"("Response Body Attribute Size": 7, "Response Cookie Strategy": "ACCEPT_ALL")"));
  EXPECT_EQ(outcome(flow, "No Retry").at("invokehttp.response.body"), "no such");
  EXPECT_EQ(outcome(flow, "Retry").at("invokehttp.status.code"), "500");
  EXPECT_THAT(flow.passed("p.Response"), IsEmpty());
  outcome(flow, "Original");
  outcome(flow, "Original");
  const auto seen = server.seen();
  EXPECT_EQ(seen.back().request.peer, seen.front().request.peer);
  EXPECT_EQ(seen.back().header("Cookie"), "k=v");
}

TEST(InvokeHttp, PutsTheBodyAndTheHeadersIntoAttributes) {
  ScriptedServer server({{200, {{"Content-Type", "text/plain; charset=ISO-8859-1"}}, "\xe9" + numbers(2'000'000)}});
  LiveFlow flow(invoker(server.url(), R"("Response Body Attribute Name": "body", "Response Body Attribute Size": 2,
    "Response Header Request Attributes Enabled": true, "Response Header Request Attributes Prefix": "r.")"));
  EXPECT_THAT(outcome(flow, "Original"),
              IsSupersetOf(AttributeMap{{"body", "é0"}, {"r.Content-Type", "text/plain; charset=ISO-8859-1"}}));
  EXPECT_THAT(flow.passed("p.Response"), IsEmpty());
}

TEST(InvokeHttp, RetriesA429NoSoonerThanItWasTold) {
  ScriptedServer server({{429, {{"Retry-After", "1"}}}, {200}});
  LiveFlow flow(
      invoker(server.url(), "", R"("penalty": "1 ms")", R"("connections": [{"from": "p", "on": "Retry", "to": "p"}])"));
  outcome(flow, "Original");
  EXPECT_THAT(flow.passed("p.Retry"), SizeIs(1));
  EXPECT_GE(server.seen().at(1).time - server.seen().at(0).time, 1s);
}

TEST(InvokeHttp, ReadsRetryAfterAsSecondsOrADate) {
  const TimePoint now(784111777s);
  const auto wait = [&](const std::string& value) { return http::retry_after({{"retry-after", value}}, now); };
  EXPECT_EQ(http::date_text(now), "Sun, 06 Nov 1994 08:49:37 GMT");
  EXPECT_EQ(wait(http::date_text(now + 90s)), 90s);
  EXPECT_EQ(wait(http::date_text(now - 90s)), 0s);
  EXPECT_EQ(wait("999999999999999"), 168h);
  EXPECT_EQ(wait("soon"), std::nullopt);
}

TEST(InvokeHttp, FailsWhatWouldAddAHeaderOrIsNotHttp) {
  ScriptedServer server;
  const ScratchDirectory scratch;
  LiveFlow flow(invoker("${url}", R"("HTTP Method": "${method}", "X-Token": "s3cret${value}",
    "Request Header Attributes Pattern": "(?s)x-.*")"));
  for (const AttributeMap& bad : std::vector<AttributeMap>{{{"value", "\r\nEvil: 1"}},
                                                           {{"x-a", "1\nEvil: 1"}},
                                                           {{"x-a: 1\r\nEvil", "1"}},
                                                           {{"mime.type", "a\r\nEvil: 1"}},
                                                           {{"method", "GET / HTTP/1.1\r\nEvil:"}},
                                                           {{"url", "file://" + scratch.write("f", "x").string()}}}) {
    Input input{bad};
    input.attributes.insert({{"url", server.url()}, {"method", "POST"}});
    const AttributeMap failed = outcome(flow, "Failure", input);
    EXPECT_EQ(failed.at("invokehttp.java.exception.class"), "java.lang.IllegalArgumentException");
    EXPECT_THAT(failed.at("invokehttp.java.exception.message") + flow.log(), Not(HasSubstr("s3cret")));
  }
  EXPECT_THAT(server.seen(), IsEmpty());
}

TEST(InvokeHttp, FollowsRedirectsButKeepsCredentialsFromOtherServers) {
  const ScratchDirectory scratch;
  ScriptedServer other({{200, {}, "there"}});
  ScriptedServer server({{307, {{"Location", "again"}}, "moved"},
                         {303, {{"Location", other.url() + "/result"}}},
                         {308, {{"Location", "file://" + scratch.write("f", "x").string()}}}});
  LiveFlow flow(invoker(server.url() + "/a/b", R"("HTTP Method": "POST", "Authorization": "Bearer t", "X-Key": "k")"));
  EXPECT_EQ(outcome(flow, "Original", {{}, "data"}).at("invokehttp.response.url"), other.url() + "/result");
  EXPECT_EQ(flow.passed("p.Response", 1)[0].content, "there");
  const auto again = server.seen().at(1);
  EXPECT_EQ(fmt::format("{} {} {}", again.request.path, again.body, again.header("Authorization")),
            "/a/again data Bearer t");
  const auto last = other.seen().at(0);
  EXPECT_EQ(fmt::format("{}{}{}", last.request.method, last.body, last.header("Authorization")), "GET");
  EXPECT_EQ(last.header("X-Key"), "");
  EXPECT_THAT(outcome(flow, "Failure").at("invokehttp.java.exception.message"), HasSubstr("not followed"));
}

std::string url_of_stopped_server() { return ScriptedServer().url(); }

TEST(InvokeHttp, KeepsItsQueueWhileItsServerIsDownUnlessTheFlowTakesFailure) {
  LiveFlow waiting(invoker(url_of_stopped_server() + "/${k}"));
  waiting.engine.send("p", {{}, {}});
  waiting.engine.settle();
  EXPECT_THAT(waiting.log(), HasSubstr("will keep trying"));
  EXPECT_THAT(waiting.engine.dead_letters(), IsEmpty());

  LiveFlow failing(invoker(url_of_stopped_server(), "", R"("terminate": ["Failure"])"));
  EXPECT_EQ(outcome(failing, "Failure").at("invokehttp.java.exception.class"), "java.net.ConnectException");

  LiveFlow scattered(invoker("${url}"));
  outcome(scattered, "Failure", {{{"url", url_of_stopped_server()}}, ""});
  scattered.engine.settle();
  EXPECT_THAT(scattered.engine.dead_letters().at(0).reason, HasSubstr("127.0.0.1"));
}

TEST(InvokeHttp, HoldsUpNoOtherBranchWhileItRetries) {
  LiveFlow flow(fmt::format(R"({{"processors": {{"fork": {{"type": "Funnel"}}, "up": {{"type": "Funnel"}},
    "p": {{"type": "InvokeHTTP", "properties": {{"HTTP URL": "{}"}}, "terminate": ["Failure"], "retry": {{"on": "Failure"}}}}}},
    "connections": [{{"from": "fork", "on": "success", "to": "p", "max_count": 3}},
                    {{"from": "fork", "on": "success", "to": "up"}}]}})",
                            url_of_stopped_server()));
  flow.engine.send("fork", std::vector<Input>(20));
  EXPECT_EQ(flow.passed("up.success", 20).size(), 20U);
}

TEST(InvokeHttp, TakesTheTypeFromAHeaderProperty) {
  ScriptedServer server({{200, {}, "ok"}});
  LiveFlow flow(invoker(server.url(), R"("HTTP Method": "POST", "content-type": "a/b")"));
  outcome(flow, "Original");
  EXPECT_EQ(server.seen().at(0).header("Content-Type"), "a/b");
}

TEST(InvokeHttp, AnswersADigestChallengeWithTheBodyAgain) {
  ScriptedServer server(
      {{401, {{"WWW-Authenticate", R"(Digest realm="r", nonce="n", qop="auth")"}}, "who?"}, {200, {}, "in"}});
  LiveFlow flow(invoker(server.url(), R"("HTTP Method": "POST", "Request Username": "u", "Request Password": "p",
    "Request Digest Authentication Enabled": true)"));
  outcome(flow, "Original", {{}, "data"});
  EXPECT_EQ(flow.passed("p.Response", 1)[0].content, "in");
  EXPECT_THAT(std::string(server.seen().at(1).header("Authorization")), HasSubstr("Digest username=\"u\""));
  EXPECT_EQ(server.seen().at(1).body, "data");
}

TEST(InvokeHttp, UndoesGzipAndFailsAResponseThatIsCutShort) {
  const std::string large = numbers(1'000'000);
  const std::string packed = gzip_of(large);
  ScriptedServer server(
      {{200, {{"Content-Encoding", "gzip"}}, packed.substr(0, 1000)}, {200, {{"Content-Encoding", "gzip"}}, packed}});
  LiveFlow flow(invoker(server.url()));
  EXPECT_THAT(outcome(flow, "Failure").at("invokehttp.java.exception.message"), HasSubstr("cut short"));
  outcome(flow, "Original");
  EXPECT_TRUE(flow.passed("p.Response", 1)[0].content == large);
}

TEST(InvokeHttp, GivesUpOnASilentServerWithoutShowingSecrets) {
  const ScriptedServer server;
  LiveFlow flow(
      invoker("http://u:s3cret@" + server.url().substr(7) + "/s3cret?s3cret", R"("Socket Read Timeout": "50 ms")"));
  const AttributeMap failed = outcome(flow, "Failure");
  EXPECT_EQ(failed.at("invokehttp.java.exception.class"), "java.net.SocketTimeoutException");
  EXPECT_THAT(failed.at("invokehttp.java.exception.message") + flow.log(),
              AllOf(HasSubstr(server.url()), Not(HasSubstr("s3cret"))));
}

TEST(InvokeHttp, HasARequestUnderWayForEachTaskAndStopsWithoutWaiting) {
  ScriptedServer server;
  LiveFlow flow(invoker(server.url(), R"("Socket Read Timeout": "1 hour")", R"("tasks": 4)"));
  flow.engine.settle();
  for (std::size_t count = 1; count <= 4; ++count) {
    flow.engine.send("p", {{}});
    ASSERT_TRUE(eventually([&] { return server.seen().size() == count; }, 30s));
  }
  flow.engine.stop();
  EXPECT_THAT(flow.passed("p.Failure"), IsEmpty());
}

TEST(InvokeHttp, IsASourceWhenNothingLeadsToIt) {
  ScriptedServer server({{200, {}, "news"}});
  LiveFlow flow(invoker(server.url() + "/feed.xml", R"("Response FlowFile Naming Strategy": "URL_PATH")",
                        R"("every": "1 hour", "terminate": ["Original", "Response", "Retry", "No Retry"])"),
                false);
  const Input response = flow.passed("p.Response", 1)[0];
  EXPECT_EQ(response.attributes.at("filename") + response.content, "feed.xmlnews");
}

TEST(InvokeHttp, SendsAGzippedFormThatListenHttpTakesApart) {
  LiveFlow receiver(R"({"processors": {"listen": {"type": "ListenHTTP", "properties": {"Listening Port": 0}}}})");
  LiveFlow flow(invoker(fmt::format("http://127.0.0.1:{}/contentListener", receiver.port()),
                        R"("HTTP Method": "POST", "Request Content-Encoding": "GZIP", "post:form:note": "${filename}",
                           "Request Multipart Form-Data Name": "file")"));
  const std::string large = numbers(900'000);
  outcome(flow, "Original", {{{"filename", "a\"\r\nEvil: 1"}}, large});
  const std::vector<Input> got = receiver.passed("listen.success", 2);
  EXPECT_EQ(got[0].content, "a\"\r\nEvil: 1");
  EXPECT_TRUE(got[1].content == large);
  EXPECT_EQ(got[1].attributes.at("http.multipart.filename"), "a%22%0D%0AEvil: 1");
}

/// Two authorities, of which `trusted` has signed for `server` and `client`, and `other` for `stranger`.
class Tls : public ::testing::Test {
 protected:
  Tls() {
    const std::string script = "cd " + keys.path().string() + R"x( && exec 2>log &&
      new() { n=$1; shift; openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 \
        -subj /O=Tests/CN=$n -keyout $n.key -out $n.pem "$@"; } &&
      new trusted && new other && new client -CA trusted.pem -CAkey trusted.key &&
      new stranger -CA other.pem -CAkey other.key &&
      new server -CA trusted.pem -CAkey trusted.key -addext subjectAltName=IP:127.0.0.1 &&
      openssl pkcs12 -export -inkey server.key -in server.pem -passout pass:s3cret -out server.p12 &&
      openssl pkcs12 -export -nokeys -in trusted.pem -passout pass:s3cret -out trusted.p12)x";
    if (std::system(script.c_str()) != 0) throw std::runtime_error(keys.read("log"));  // NOLINT
  }

  std::string listener(const std::string& properties = "", const std::string& password = "s3cret") const {
    return fmt::format(R"({{"services": {{"tls": {{"type": "StandardSSLContextService", "properties": {{
      "Keystore Filename": "{0}/server.p12", "Keystore Password": "{2}",
      "Truststore Filename": "{0}/trusted.p12", "Truststore Password": "s3cret"}}}}}},
      "processors": {{"listen": {{"type": "ListenHTTP", "properties": {{"Listening Port": 0, "SSL Context Service": "tls", {1}}}}}}}}})",
                       keys.path().string(), properties, password);
  }

  /// With no `name` it has no key, and with no `authority` it trusts the system's.
  std::string client(const LiveFlow& server, const std::string& name, const std::string& authority,
                     const std::string& host = "127.0.0.1") const {
    return invoker(fmt::format("https://{}:{}/contentListener", host, server.port()),
                   R"("HTTP Method": "POST", "SSL Context Service": "tls")", "",
                   fmt::format(R"("services": {{"tls": {{"type": "PEMEncodedSSLContextProvider", "properties": {{
                     "Private Key Source": "{0}", "Private Key Location": "{1}.key", "Certificate Chain Location": "{1}.pem",
                     "Certificate Authorities Source": "{2}", "Certificate Authorities": "{3}.pem"}}}}}})",
                               name.empty() ? "UNDEFINED" : "FILES", (keys / name).string(),
                               authority.empty() ? "SYSTEM" : "PROPERTIES", (keys / authority).string()));
  }

  ScratchDirectory keys;
};

TEST_F(Tls, BothEndsLearnWhoTheOtherIsAndNoOneElseGetsThrough) {
  LiveFlow server(listener());
  LiveFlow known(client(server, "client", "trusted"));
  const std::string large = numbers(1'000'000);
  outcome(known, "Original", {{}, large});
  EXPECT_EQ(known.passed("p.Response", 1)[0].attributes.at("invokehttp.remote.dn"), "CN=server,O=Tests");
  const Input got = server.passed("listen.success", 1)[0];
  EXPECT_TRUE(got.content == large);
  EXPECT_THAT(got.attributes, IsSupersetOf(AttributeMap{{"restlistener.remote.user.dn", "CN=client, O=Tests"},
                                                        {"restlistener.remote.issuer.dn", "CN=trusted, O=Tests"}}));

  for (const std::string& json : {client(server, "", "trusted"), client(server, "stranger", "trusted")}) {
    LiveFlow unwelcome(json);
    outcome(unwelcome, "Failure");
  }
  for (const std::string& json : {client(server, "client", "other"), client(server, "client", ""),
                                  client(server, "client", "trusted", "localhost")}) {
    LiveFlow wary(json);
    EXPECT_EQ(outcome(wary, "Failure").at("invokehttp.java.exception.class"), "javax.net.ssl.SSLHandshakeException");
  }
  EXPECT_EQ(Socket(server.port()).ask(post("plain")).status, 0);
  EXPECT_THAT(server.passed("listen.success"), SizeIs(1));
}

TEST_F(Tls, APatternForTheSubjectAlsoKeepsOutClientsWithNoCertificate) {
  LiveFlow server(listener(R"("Client Authentication": "WANT", "Authorized Subject DN Pattern": "CN=client, .*")"));
  for (const char* name : {"", "server"}) {
    LiveFlow flow(client(server, name, "trusted"));
    EXPECT_EQ(outcome(flow, "No Retry").at("invokehttp.status.code"), "403");
  }
  LiveFlow flow(client(server, "client", "trusted"));
  outcome(flow, "Original");
}

TEST_F(Tls, AStoreThatDoesNotOpenStopsTheStart) {
  EXPECT_THAT(refusal_of(listener("", "wr0ng")), AllOf(HasSubstr("password"), Not(HasSubstr("wr0ng"))));
  keys.write("server.p12", "\xfe\xed\xfe\xed");
  EXPECT_THAT(refusal_of(listener()), HasSubstr("keytool -importkeystore"));
}

}  // namespace
}  // namespace sluice::testing
