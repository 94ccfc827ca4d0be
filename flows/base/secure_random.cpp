#include <array>
#include <cerrno>
#include <new>
#include <span>
#include <system_error>
#include <utility>

#include <pthread.h>
#include <sys/random.h>

#include <sluice/flows/base/error.hpp>
#include <sluice/flows/base/secure_random.hpp>

namespace sluice {
namespace {

thread_local std::array<std::uint64_t, 128> stock;
thread_local std::size_t left = 0;

void refill() {
  // Only the thread that forks lives on in the child, so only its stock needs emptying.
  static const int status = pthread_atfork(nullptr, nullptr, [] { left = 0; });
  if (status != 0) throw std::bad_alloc();
  for (std::span<std::byte> rest = std::as_writable_bytes(std::span(stock)); !rest.empty();) {
    const ssize_t count = getrandom(rest.data(), rest.size(), 0);
    if (count >= 0) {
      rest = rest.subspan(static_cast<std::size_t>(count));
    } else if (errno != EINTR) {
      throw Outage("cannot read the kernel's random numbers: {}", std::generic_category().message(errno));
    }
  }
  left = stock.size();
}

}  // namespace

std::uint64_t secure_random_bits() {
  if (left == 0) refill();
  return std::exchange(stock[--left], 0);
}

}  // namespace sluice
