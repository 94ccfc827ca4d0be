#include <algorithm>
#include <array>
#include <random>

#include <fmt/format.h>
#include <netdb.h>
#include <poll.h>

#include <sluice/flows/modules/sql/client/blocking_call.hpp>
#include <sluice/flows/modules/sql/postgresql/login.hpp>
#include <sluice/flows/modules/sql/postgresql/server_errors.hpp>
#include <sluice/flows/modules/sql/postgresql/tls_files.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::sql_module::postgresql {
namespace {

using Clock = std::chrono::steady_clock;

std::vector<std::string> addresses_of(const std::string& host) {
  const addrinfo wanted{.ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int problem = getaddrinfo(host.c_str(), nullptr, &wanted, &found); problem != 0) {
    throw ConnectionFailure("cannot find the host {}: {}", quote(host), gai_strerror(problem));
  }
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> owner(found, freeaddrinfo);
  std::vector<std::string> addresses;
  for (const addrinfo* entry = found; entry != nullptr; entry = entry->ai_next) {
    std::array<char, NI_MAXHOST> text{};
    if (getnameinfo(entry->ai_addr, entry->ai_addrlen, text.data(), text.size(), nullptr, 0, NI_NUMERICHOST) == 0) {
      addresses.emplace_back(text.data());
    }
  }
  return addresses;
}

/// A string, because libpq takes an empty value in an array of options for one that is not given.
std::string connection_string(const Settings& settings, const TlsFiles& files, const Endpoint& endpoint,
                              const std::string& role) {
  const auto timeout = std::chrono::ceil<std::chrono::seconds>(settings.connect_timeout);
  Options options{{"host", endpoint.host},
                  {"hostaddr", endpoint.address},
                  {"port", std::to_string(endpoint.port)},
                  {"target_session_attrs", role},
                  {"connect_timeout", std::to_string(timeout.count())}};
  options.insert(files.options().begin(), files.options().end());
  options.insert(settings.options.begin(), settings.options.end());
  std::string text;
  for (const auto& [keyword, value] : options) {
    text += keyword + "='";
    for (const char c : value) {
      if (c == '\'' || c == '\\') text += '\\';
      text += c;
    }
    text += "' ";
  }
  return text;
}

Login attempt(const std::string& options, const Endpoint& endpoint, const CallLimits& limits) {
  Login login{.endpoint = endpoint};
  login.connection.reset(PQconnectStart(options.c_str()));
  PGconn* const connection = login.connection.get();
  if (connection == nullptr) throw std::bad_alloc();
  PQsetNoticeReceiver(connection, [](void* /*context*/, const PGresult* /*notice*/) {}, nullptr);

  const std::function<bool()> no_probe;
  ServerWait wait(limits, no_probe);
  auto state = PQstatus(connection) == CONNECTION_BAD ? PGRES_POLLING_FAILED : PGRES_POLLING_WRITING;
  try {
    while (state != PGRES_POLLING_OK && state != PGRES_POLLING_FAILED) {
      wait.wait(PQsocket(connection), state == PGRES_POLLING_READING ? POLLIN : POLLOUT);
      state = PQconnectPoll(connection);
    }
  } catch (const StatementTimeout&) {
    throw ConnectionFailure("PostgreSQL at {}, port {} has not accepted a connection within {}", endpoint.host,
                            endpoint.port, to_text(std::chrono::round<std::chrono::milliseconds>(limits.timeout)));
  }
  if (state == PGRES_POLLING_FAILED || PQsetnonblocking(connection, 1) != 0) {
    throw ConnectionFailure(one_line(PQerrorMessage(connection)));
  }
  return login;
}

}  // namespace

Login log_in(const Settings& settings, const std::stop_token& stop) {
  const TlsFiles files(settings.tls);
  std::vector<JdbcUrl::Host> hosts = settings.hosts;
  if (settings.shuffles_hosts) std::ranges::shuffle(hosts, std::random_device());

  const Clock::time_point start = Clock::now();
  const auto time_left = [&] {
    if (settings.login_timeout == Duration::zero()) return settings.connect_timeout;
    return std::min<Duration>(settings.connect_timeout, settings.login_timeout - (Clock::now() - start));
  };
  std::vector<std::string> problems;
  // Makes one step, if there is time for it, and notes why it failed.
  const auto try_step = [&](const auto& step) {
    try {
      if (const Duration timeout = time_left(); timeout > Duration::zero()) step(CallLimits{stop, timeout});
    } catch (const ConnectionFailure& problem) {
      problems.emplace_back(problem.what());
    }
  };

  for (const std::string& role : settings.wanted_roles) {
    for (const JdbcUrl::Host& host : hosts) {
      std::optional<std::vector<std::string>> addresses;
      try_step([&](const CallLimits& limits) {
        addresses = call_within(limits, [name = host.name] { return addresses_of(name); });
        if (!addresses) throw ConnectionFailure("cannot find the host {}: no answer in time", quote(host.name));
      });
      for (const std::string& address : addresses.value_or(std::vector<std::string>())) {
        const Endpoint endpoint{host.name, address, *host.port};
        Login login;
        try_step([&](const CallLimits& limits) {
          login = attempt(connection_string(settings, files, endpoint, role), endpoint, limits);
        });
        if (login.connection) return login;
      }
    }
  }
  if (problems.empty()) problems.emplace_back("loginTimeout has passed");
  throw ConnectionFailure("cannot connect to PostgreSQL: {}", fmt::join(problems, "; "));
}

Login log_in(const Settings& settings, const Endpoint& endpoint, const std::stop_token& stop) {
  const TlsFiles files(settings.tls);
  return attempt(connection_string(settings, files, endpoint, "any"), endpoint, {stop, settings.connect_timeout});
}

bool answers(const Settings& settings, const Endpoint& endpoint, const std::stop_token& stop) {
  const auto files = std::make_shared<const TlsFiles>(settings.tls);
  const auto ping = [files, options = connection_string(settings, *files, endpoint, "any")] {
    return PQping(options.c_str());
  };
  return call_within({stop, settings.connect_timeout}, ping).value_or(PQPING_NO_RESPONSE) != PQPING_NO_RESPONSE;
}

}  // namespace sluice::sql_module::postgresql
