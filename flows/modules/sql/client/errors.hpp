#pragma once

// What a driver throws, besides Stopped. Only a Refusal blames the statement or its values. No message holds a
// password.

#include <string>
#include <utility>

#include <sluice/flows/sdk/errors.hpp>

namespace sluice::sql_module {

/// The database has refused a statement or a value, and would do so again. The message is in its own words.
class Refusal : public Error {
 public:
  explicit Refusal(const std::string& message, std::string sql_state = {}, int vendor_code = 0)
      : Error(message), sql_state_(std::move(sql_state)), vendor_code_(vendor_code) {}

  const std::string& sql_state() const { return sql_state_; }
  int vendor_code() const { return vendor_code_; }

 private:
  std::string sql_state_;
  int vendor_code_;
};

/// The server cannot be reached, does not let us in, or is gone. The connection is of no further use.
class ConnectionFailure : public Outage {
 public:
  using Outage::Outage;
};

/// The server cannot do it just now: a deadlock, a lock that is held too long, a full disk, a read-only standby.
class TransientFailure : public Outage {
 public:
  using Outage::Outage;
};

/// A call took longer than CallLimits::timeout, and was cancelled.
class StatementTimeout : public Outage {
 public:
  using Outage::Outage;
};

}  // namespace sluice::sql_module
