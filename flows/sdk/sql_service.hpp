#pragma once

// What a flow test needs of a database service, for its input `{"service": ..., "sql": [...]}`.

#include <string_view>

#include <sluice/flows/sdk/service.hpp>

namespace sluice {

/// A service that can run SQL, such as a connection pool.
class SqlService : public Service {
 public:
  /// Runs one statement, commits it, and drops any rows that it gives. Throws Error if the database refuses it, and
  /// Outage if that cannot be reached.
  virtual void execute(std::string_view sql) const = 0;
};

}  // namespace sluice
