// Functions that read the world outside the flowfile.

#include <atomic>
#include <cmath>

#include <netdb.h>
#include <pthread.h>
#include <unistd.h>

#include <sluice/flows/base/ordered_effects.hpp>
#include <sluice/flows/base/secure_random.hpp>
#include <sluice/flows/expression/evaluation.hpp>

namespace sluice::expression {
namespace {

using enum Type;

/// From the kernel, since users make tokens of them. Unlike Evaluation::random_bits() they never repeat, not even for
/// one flowfile.
std::uint64_t random_bits(const Arguments& arguments) {
  arguments.evaluation().depend_on_flowfile();
  return secure_random_bits();
}

Value random_number(Value /*subject*/, const Arguments& arguments) {
  return Value::of(static_cast<std::int64_t>(random_bits(arguments) >> 1U));
}

Value random_fraction(Value /*subject*/, const Arguments& arguments) {
  if (arguments[0].text() != "random") arguments.fail("needs a subject for every method but 'random'");
  return Value::of(std::ldexp(static_cast<double>(random_bits(arguments) >> 11U), -53));
}

Value random_uuid(Value /*subject*/, const Arguments& arguments) {
  Uuid::Text buffer;
  return arguments.scratch().join(Uuid{random_bits(arguments), random_bits(arguments)}.text(buffer));
}

Value next_int(Value /*subject*/, const Arguments& arguments) {
  arguments.evaluation().depend_on_flowfile();
  announce_ordered_effect();
  static std::atomic<std::int64_t> next = 0;  // one for the whole process, as NiFi promises
  return Value::of(next++);
}

Value thread_name(Value /*subject*/, const Arguments& arguments) {
  std::array<char, 16> name{};
  pthread_getname_np(pthread_self(), name.data(), name.size());
  return arguments.scratch().join(name.data(), "-", std::to_string(gettid()));
}

const std::string& host_name() {
  static const std::string name = [] {
    std::array<char, NI_MAXHOST> room{};
    gethostname(room.data(), room.size() - 1);
    return std::string(room.data());
  }();
  return name;
}

struct Host {
  std::string full_name;
  std::string address;
};

/// Looked up at first use, so that validating a flow asks no name server. A failure is tried again.
const Host& resolved_host() {
  static const Host host = [] {
    const addrinfo wanted{.ai_flags = AI_CANONNAME};
    addrinfo* found = nullptr;
    if (const int problem = getaddrinfo(host_name().c_str(), nullptr, &wanted, &found); problem != 0) {
      throw Error("cannot look up this host's own name: {}", gai_strerror(problem));
    }
    const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(found, freeaddrinfo);
    const addrinfo* best = found;
    while (best->ai_family != AF_INET && best->ai_next != nullptr) best = best->ai_next;
    std::array<char, NI_MAXHOST> address{};
    getnameinfo(best->ai_addr, best->ai_addrlen, address.data(), address.size(), nullptr, 0, NI_NUMERICHOST);
    return Host{found->ai_canonname != nullptr ? found->ai_canonname : host_name(), address.data()};
  }();
  return host;
}

Value hostname(Value /*subject*/, const Arguments& arguments) {
  if (arguments.size() > 0 && arguments[0].is_true()) return Value::of(resolved_host().full_name);
  return Value::of(std::string_view(host_name()).substr(0, host_name().find('.')));
}

Value ip(Value /*subject*/, const Arguments& /*arguments*/) { return Value::of(resolved_host().address); }

constexpr auto functions = std::to_array<Function>({
    {"random", none, {}, whole, random_number},
    {"math", none, {text}, number, random_fraction},
    {"UUID", none, {}, text, random_uuid},
    {"nextInt", none, {}, whole, next_int},
    {"thread", none, {}, text, thread_name},
    {"hostname", none, {boolean}, text, hostname, {}, 1},
    {"ip", none, {}, text, ip},
});

}  // namespace

std::span<const Function> host_functions() { return functions; }

}  // namespace sluice::expression
