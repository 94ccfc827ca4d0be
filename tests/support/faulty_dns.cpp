// A library that tests preload into `sluice` in place of a name server.
//
// `zookeeper.test` and `other.test` are 127.0.0.1, and no other name under `.test` exists. While the working directory
// has a file `dns-is-down`, none of them can be looked up. A lookup of `slow.test` makes a file `dns-is-asked`
// there, and never returns.

#include <string_view>

#include <dlfcn.h>
#include <fcntl.h>
#include <netdb.h>
#include <unistd.h>

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): the C library's names are reserved
extern "C" int getaddrinfo(const char* host, const char* service, const addrinfo* hints, addrinfo** found) {
  static const auto real = reinterpret_cast<decltype(&getaddrinfo)>(dlsym(RTLD_NEXT, "getaddrinfo"));
  const std::string_view name = host != nullptr ? host : "";
  if (!name.ends_with(".test")) return real(host, service, hints, found);
  if (name == "slow.test") {
    close(open("dns-is-asked", O_CREAT | O_WRONLY | O_CLOEXEC, 0600));
    for (;;) pause();
  }
  if (access("dns-is-down", F_OK) == 0) return EAI_AGAIN;
  if (name != "zookeeper.test" && name != "other.test") return EAI_NONAME;
  return real("127.0.0.1", service, hints, found);
}
