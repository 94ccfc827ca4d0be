#pragma once

// A database whose connections come from one driver, through a Pool.
//
// A processor that streams a result keeps its connection while back pressure holds it. If all connections are held so,
// the processor further on that needs one would wait for ever, and so would they. Therefore, when a borrower waits and
// no lent connection has been used for a while, one of them stops counting against the limit until it is returned.

#include <chrono>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include <sluice/flows/modules/sql/client/driver.hpp>
#include <sluice/flows/modules/sql/pool/connection_pool.hpp>
#include <sluice/flows/modules/sql/pool/watched_connection.hpp>
#include <sluice/flows/sdk/pool.hpp>

namespace sluice::sql_module {

struct PoolSettings {
  PoolLimits limits;
  /// How long all lent connections must be unused before the limit gives way. With nothing it never does.
  std::optional<Duration> stall_time;
  std::string validation_query;  ///< may be empty
};

/// Must be owned by a shared_ptr, since each borrowed connection keeps it alive.
class PooledDatabase final : public Database, public std::enable_shared_from_this<PooledDatabase> {
 public:
  PooledDatabase(std::unique_ptr<Driver> driver, std::string transit_uri, PoolSettings settings);

  BorrowedConnection borrow_as(std::uint64_t owner, CallLimits limits) const override;
  void retire(const Connection& connection) const override;
  const std::string& transit_uri() const override { return transit_uri_; }

  /// As Pool::close(). It forgets its trouble too.
  void close();

  /// For Service::trouble().
  std::string trouble() const;

 private:
  using Clock = std::chrono::steady_clock;

  struct Client {
    CallCount calls = 0;
    std::unique_ptr<Connection> connection;
    Clock::time_point validated;
    bool is_retired = false;
  };

  struct Loan {
    Pool<Client>::Loan client;
    std::uint64_t seen_calls = 0;
    std::optional<Clock::time_point> unused_since;
    bool counts = true;  ///< against the limit
  };

  /// Why it cannot work, and when that was last so.
  struct Trouble {
    std::string cause;
    Clock::time_point seen;
  };

  std::unique_ptr<Client> open(const std::stop_token& stop) const;
  void validate(Client& client, const std::stop_token& stop) const;
  bool is_usable(Client& client, const std::stop_token& stop) const;
  void note_wait(Clock::time_point start) const;
  void give_back(std::list<Loan>::iterator loan) const;

  const std::unique_ptr<Driver> driver_;
  const std::string transit_uri_;
  const PoolSettings settings_;
  mutable Pool<Client> pool_;

  mutable std::mutex mutex_;
  mutable std::list<Loan> loans_;
  mutable std::size_t uncounted_ = 0;
  mutable Trouble failure_;
  mutable Trouble shortage_;
};

}  // namespace sluice::sql_module
