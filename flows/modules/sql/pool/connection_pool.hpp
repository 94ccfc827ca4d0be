#pragma once

// The service from which the processors get their connections.
//
//     const Database& database = pool->database_for(&flowfile);
//     const BorrowedConnection connection = database.borrow({step.stop_token(), timeout});
//     connection->run("DELETE FROM staging");

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include <sluice/flows/modules/sql/client/connection.hpp>
#include <sluice/flows/sdk/flowfiles.hpp>
#include <sluice/flows/sdk/spec.hpp>
#include <sluice/flows/sdk/sql_service.hpp>

namespace sluice::sql_module {

/// Destroying it rolls back an open transaction, and returns the connection to its pool unless it is broken.
using BorrowedConnection = std::unique_ptr<Connection, std::function<void(Connection*)>>;

/// One database, with its pool of connections. Thread-safe.
class Database {
 public:
  virtual ~Database() = default;

  /// Gives a connection with those limits. Waits while all are in use. Throws Outage or Stopped.
  BorrowedConnection borrow(CallLimits limits) const { return borrow_as(0, std::move(limits)); }

  /// The same, for a borrower whose statements may change the session, as `SET` does. Unless `owner` is zero, the
  /// connection is from then on lent only to that owner.
  virtual BorrowedConnection borrow_as(std::uint64_t owner, CallLimits limits) const = 0;

  /// Has a borrowed connection closed when it is returned.
  virtual void retire(const Connection& connection) const = 0;

  /// Its URL without credentials, for Step::set_transit_uri() and for messages.
  virtual const std::string& transit_uri() const = 0;
};

class ConnectionPool : public SqlService {
 public:
  static constexpr auto kind = "database connection pool";

  /// For a service that has several databases, the name of the one that the flowfile asks for. Otherwise empty.
  /// `flowfile` is null in a source.
  virtual std::string database_name(const FlowFile* /*flowfile*/) const { return {}; }

  /// Throws Error if it has none of that name. The result lives as long as the service.
  virtual const Database& database(std::string_view name) const = 0;

  const Database& database_for(const FlowFile* flowfile) const { return database(database_name(flowfile)); }

  /// Whether database_name() depends on the flowfile.
  virtual bool picks_by_attribute() const { return false; }

  void execute(std::string_view sql) const final { database({}).borrow({})->run(sql); }
};

/// A required property that names a pool.
inline PropertySpec connection_pool_property(std::string name = "Database Connection Pooling Service") {
  return {.name = std::move(name),
          .summary = "The pool that has the connections to the database.",
          .type = PropertyType::service,
          .required = true,
          .service = ConnectionPool::kind};
}

}  // namespace sluice::sql_module
