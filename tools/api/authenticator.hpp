#pragma once

#include <array>
#include <chrono>
#include <map>
#include <mutex>
#include <optional>

#include <sluice/tools/api/call.hpp>
#include <sluice/tools/operate/deployment.hpp>

namespace sluice::api {

/// Knows who a request is from. Sessions and links last only as long as the process, and as their user's secret.
/// Thread-safe.
class Authenticator {
 public:
  /// Makes the owner's token if there is none.
  Authenticator(operate::ControlDirectory directory, const operate::Deployment& deployment);

  /// By a token or a session, which is quick. Nothing if the request has neither.
  std::optional<Caller> authenticate(const http::Request& request);

  /// Also by a password or a link, which is then used up. Throws http::Refusal.
  Caller sign_in(const http::Request& request);

  /// These return the secret.
  std::string open_session(const Caller& caller);
  std::string make_link(const Caller& caller);

  void close_session(const Caller& caller);

  /// For the audit log, which gets only so many a minute.
  void record_failure(const http::Request& request);

  static constexpr std::chrono::seconds session_time = std::chrono::hours(12);
  static constexpr std::chrono::seconds link_time = std::chrono::minutes(5);

 private:
  using Clock = std::chrono::steady_clock;

  struct Pass {
    std::string user;
    std::string user_hash;
    Clock::time_point expires;
  };
  using Passes = std::map<std::string, Pass>;  ///< by hash

  /// Wrong passwords in a row, for the names that share it.
  struct Tries {
    unsigned failures = 0;
    Clock::time_point next;
  };

  void refresh_users();
  std::string issue(Passes& passes, const Caller& caller, Duration time);
  std::optional<Caller> holder_of(const Passes& passes, const std::string& hash, const http::Request& request) const;
  std::optional<Caller> check_password(const http::Request& request);

  const operate::ControlDirectory directory_;
  const operate::Deployment& deployment_;

  std::mutex mutex_;
  operate::Users users_;
  std::string users_stamp_;
  Passes sessions_;
  Passes links_;
  std::array<Tries, 256> tries_;
  Clock::time_point failures_since_;
  std::uint64_t failures_ = 0;
};

}  // namespace sluice::api
