#include <algorithm>
#include <cctype>
#include <ranges>

#include <sluice/actors/cluster/coordination/zookeeper.hpp>
#include <sluice/actors/cluster/wire/network.hpp>
#include <sluice/flows/base/error.hpp>
#include <sluice/flows/base/spelling.hpp>
#include <sluice/flows/base/text.hpp>
#include <sluice/flows/net/address.hpp>

namespace sluice::coordination {
namespace {

bool all_parts(std::string_view text, char separator, bool (*is_fine)(std::string_view)) {
  return !text.empty() && std::ranges::all_of(std::views::split(text, separator),
                                              [&](const auto& part) { return is_fine({part.begin(), part.end()}); });
}

bool is_host_and_port(std::string_view text) {
  const std::optional<net::HostPort> address = net::HostPort::parse(text);
  return address && address->port > 0;
}

bool is_word(std::string_view text) {
  return !text.empty() && text.front() != '.' && std::ranges::all_of(text, [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '.' || letter == '_' || letter == '-';
  });
}

}  // namespace

ClusterAddress ClusterAddress::parse(std::string_view text) {
  const std::size_t slash = text.find('/');
  if (slash == std::string_view::npos || !all_parts(text.substr(0, slash), ',', is_host_and_port)) {
    throw Error(
        "--cluster takes ZooKeeper's HOST:PORT, or several with commas, then /NAME, as in "
        "127.0.0.1:2181/sluice, and not {}",
        quote(text));
  }
  const std::string_view name = text.substr(slash + 1);
  if (!all_parts(name, '/', is_word) || name.substr(0, name.find('/')) == "zookeeper") {
    throw Error("{} cannot name a cluster: use letters, digits and . _ - between slashes, and not 'zookeeper' first",
                quote(name));
  }
  return {std::string(text.substr(0, slash)), std::string(name)};
}

std::vector<net::HostPort> ClusterAddress::servers() const {
  std::vector<net::HostPort> all;
  for (const auto& part : std::views::split(std::string_view(hosts), ',')) {
    all.push_back(wire::parse_address(trim({part.begin(), part.end()})));
  }
  return all;
}

}  // namespace sluice::coordination
