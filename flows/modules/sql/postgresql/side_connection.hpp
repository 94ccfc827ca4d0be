#pragma once

// One more connection, which all those of a driver share, for what they cannot do in the middle of their own work: to
// commit, and to look up a type while rows stream. It is opened when it is first needed.

#include <chrono>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include <sluice/flows/modules/sql/postgresql/session.hpp>

namespace sluice::sql_module::postgresql {

/// Thread-safe.
class SideConnection {
 public:
  /// Runs `sql` at the endpoint of `main`, and obeys its stop. Returns nothing if that fails for now, as when the user
  /// may open no more connections. Throws Refusal or Stopped.
  std::optional<Rows> query(const Session& main, const std::string& sql);

 private:
  std::optional<Rows> query_alone(const Session& main, const std::string& sql);

  std::mutex mutex_;
  std::condition_variable_any freed_;
  bool is_in_use_ = false;

  // These belong to the thread that has set `is_in_use_`.
  std::unique_ptr<Session> session_;
  std::chrono::steady_clock::time_point next_attempt_;
};

}  // namespace sluice::sql_module::postgresql
