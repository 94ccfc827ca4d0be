#include <gtest/gtest.h>

#include <sluice/flows/net/address.hpp>

namespace sluice::net {
namespace {

TEST(HostPort, ReadsNamesAndAddressesAndWritesThemBack) {
  EXPECT_EQ(HostPort::parse("localhost:80"), (HostPort{"localhost", 80}));
  EXPECT_EQ(HostPort::parse("[::1]:65535"), (HostPort{"::1", 65535}));
  for (const char* text : {"127.0.0.1:0", "[::]:8790"})
    EXPECT_EQ(HostPort::parse(text).value_or(HostPort{}).text(), text);
}

TEST(HostPort, NeedsBothAHostAndAPortInRange) {
  for (const char* text : {"", "host", "host:", ":80", "[]:80", "[::1]", "host:65536", "host:-1", "host:http"}) {
    EXPECT_EQ(HostPort::parse(text), std::nullopt) << text;
  }
}

TEST(HostPort, TheHostOfAnAuthorityNeedsNoPort) {
  EXPECT_EQ(host_in("[::1]"), "::1");
  EXPECT_EQ(host_in("localhost"), "localhost");
  EXPECT_TRUE(is_loopback(host_in("127.1.2.3:80")));
  EXPECT_FALSE(is_loopback(host_in("127.0.0.1.example:80")));
}

}  // namespace
}  // namespace sluice::net
