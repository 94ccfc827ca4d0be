#include <sys/socket.h>

#include <sluice/flows/os/network.hpp>

namespace sluice {

Network& Network::system() {
  // Never destroyed, since a terminated task may still use it while the process exits.
  static auto* const network = new Network;
  return *network;
}

int Network::open_socket(const sockaddr& peer) { return socket(peer.sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0); }

}  // namespace sluice
