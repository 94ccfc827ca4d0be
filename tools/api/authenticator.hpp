#pragma once

#include <array>
#include <chrono>
#include <map>
#include <mutex>
#include <optional>

#include <sluice/tools/api/call.hpp>
#include <sluice/tools/operate/deployment.hpp>

namespace sluice::api {

/// Finds out which user a request is from. Sessions and sign-in links end with the process, or when their user's secret
/// changes. Thread-safe.
class Authenticator {
 public:
  /// Creates the owner's token if there is none. `deployment` must outlive it.
  Authenticator(operate::ControlDirectory directory, const operate::Deployment& deployment);

  /// Checks a token or a session, which is quick. Nothing if the request has no valid one.
  std::optional<Caller> authenticate(const http::Request& request);

  /// Also accepts a password, which is slow to check, or a sign-in link, which is then used up. Throws
  /// http::RequestError.
  Caller sign_in(const http::Request& request);

  /// These return the new token.
  std::string open_session(const Caller& caller);
  std::string make_link(const Caller& caller);

  void close_session(const Caller& caller);

  /// Writes a failed sign-in to the audit log, at most 10 a minute.
  void record_failure(const http::Request& request);

  static constexpr std::chrono::seconds session_time = std::chrono::hours(12);
  static constexpr std::chrono::seconds link_time = std::chrono::minutes(5);

 private:
  using Clock = std::chrono::steady_clock;

  /// A session or a sign-in link.
  struct Grant {
    std::string user;
    std::string user_hash;
    Clock::time_point expires;
  };
  using Grants = std::map<std::string, Grant>;  ///< by hash

  /// Consecutive wrong passwords, for all the user names that hash to one slot.
  struct Tries {
    unsigned failures = 0;
    Clock::time_point next;
  };

  void refresh_users();
  std::string issue(Grants& grants, const Caller& caller, Duration time);
  std::optional<Caller> caller_with(const Grants& grants, const std::string& hash, const http::Request& request) const;
  std::optional<Caller> check_password(const http::Request& request);

  const operate::ControlDirectory directory_;
  const operate::Deployment& deployment_;

  std::mutex mutex_;
  operate::Users users_;
  std::string users_fingerprint_;
  Grants sessions_;
  Grants links_;
  std::array<Tries, 256> tries_;
  Clock::time_point failures_since_;
  std::uint64_t failures_ = 0;
};

}  // namespace sluice::api
