#include <string>
#include <utility>
#include <vector>

#include <gmock/gmock.h>

#include <sluice/flows/base/error.hpp>
#include <sluice/flows/modules/sql/client/jdbc_url.hpp>

namespace sluice::sql_module {
namespace {

using Pairs = std::vector<std::pair<std::string, std::string>>;

/// `kind|host port,host|database|name=value&...`
std::string parts_of(std::string_view text) {
  const JdbcUrl url = JdbcUrl::parse(text);
  std::string parts = url.kind + '|';
  for (const JdbcUrl::Host& host : url.hosts) parts += fmt::format("{} {},", host.name, host.port.value_or(0));
  parts += '|' + url.database + '|';
  for (const auto& [name, value] : url.parameters) parts += fmt::format("{}={}&", name, value);
  return parts;
}

TEST(JdbcUrls, AreReadInTheSpellingOfEachDriver) {
  for (const auto& [text, parts] : Pairs{
           {"JDBC:PostgreSQL://a:1,[::1]/my%20db?x=a+b%26&y", "postgresql|a 1,::1 0,|my db|x=a b&&y=&"},
           {"jdbc:postgresql:shop?user=me@x", "postgresql||shop|user=me@x&"},
           {"jdbc:mariadb:sequential://a,b:2/shop?password=a+%41", "mariadb:sequential|a 0,b 2,|shop|password=a+%41&"},
           {"jdbc:mysql://me:p%2F;@x@a/shop", "mysql|a 0,|shop|user=me&password=p/;@x&"},
           {"jdbc:mysql://address=(host=a)(port=1),(host=b,user=c@d)/e", "mysql|a 1,b 0,|e|user=c@d&"},
           {"jdbc:sqlserver://a\\one:1;user=me@x; password={a;}}b} ;",
            "sqlserver|a 1,||instanceName=one&user=me@x&password=a;}b&"},
           {"jdbc:sqlserver://;serverName=a", "sqlserver|||serverName=a&"},
           {"jdbc:jtds:sqlserver://a:1/shop;instance=one", "jtds:sqlserver|a 1,|shop|instance=one&"},
           {"jdbc:db2://a:1/shop:user=me;password=x;", "db2|a 1,|shop|user=me&password=x&"},
           {"jdbc:oracle:thin:me/x@//a:1/shop?b=c", "oracle||thin:me/x@//a:1/shop?b=c|"},
           {"jdbc:odbc:DSN=a;PWD={?}", "odbc||DSN=a;PWD={?}|"},
           {"jdbc:sqlite:///a;b%20.db?foreign_keys=on", "sqlite||///a;b%20.db|foreign_keys=on&"},
           {"jdbc:sqlite::memory:", "sqlite||:memory:|"}}) {
    EXPECT_EQ(parts_of(text), parts);
  }
  EXPECT_EQ(JdbcUrl::parse("jdbc:mysql://a/b?user=one&USER=two").find("User"), "two");
}

TEST(JdbcUrls, AreShownWithoutCredentials) {
  for (const auto& [text, shown] :
       Pairs{{"jdbc:postgresql://me:secret@a:1,[::1]/shop?password=secret", "jdbc:postgresql://a:1,[::1]/shop"},
             {"jdbc:mysql://(host=a,password=secret)/shop;password=secret", "jdbc:mysql://a/shop"},
             {"jdbc:sqlserver://a\\b;password=secret;databaseName=c", "jdbc:sqlserver://a\\b;databaseName=c"},
             {"jdbc:db2://a:1/shop:password=secret;", "jdbc:db2://a:1/shop"},
             {"jdbc:odbc:Driver={A B};PWD={x;Server=secret};Server=a;Token=secret", "jdbc:odbc:Driver=A B;Server=a"},
             {"jdbc:odbc:sales;UID=me;PWD={secret", "jdbc:odbc:sales"},
             {"jdbc:oracle:thin:me/secret@a:1:shop", "jdbc:oracle:thin:@a:1:shop"},
             {"jdbc:oracle:thin:me/\"x@secret\"@//a/shop?password=secret", "jdbc:oracle:thin:@//a/shop"},
             {"jdbc:oracle:thin:me/x@secret@a", "jdbc:oracle:thin:@a"},
             {"jdbc:oracle:thin:me/x@secret?@a", "jdbc:oracle:thin:"},
             {"jdbc:sqlite:a.db?password=secret", "jdbc:sqlite:a.db"}}) {
    EXPECT_EQ(JdbcUrl::parse(text).public_text(), shown);
  }
}

TEST(JdbcUrls, AreRefusedWithoutBeingQuoted) {
  for (const char* text :
       {"postgresql://me:secret@a/b", "jdbc:secret", "jdbc:mysql://me:secret/x@a/b", "jdbc:mysql://me:1/secret@a/b",
        "jdbc:mysql://me:1?secret@a/b", "jdbc:mysql://a:70000/secret", "jdbc:sqlserver://a;password={secret",
        "jdbc:sqlserver://a;password=x;secret"}) {
    EXPECT_THAT([&] { JdbcUrl::parse(text); },
                testing::ThrowsMessage<Error>(testing::Not(testing::HasSubstr("secret"))))
        << text;
  }
}

}  // namespace
}  // namespace sluice::sql_module
