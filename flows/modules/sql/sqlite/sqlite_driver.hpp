#pragma once

// The SQLite driver for flow tests. client/driver.hpp declares the ordinary one.

#include <memory>

#include <sluice/flows/modules/sql/client/driver.hpp>
#include <sluice/flows/sdk/test_directory.hpp>

namespace sluice::sql_module {

/// A driver whose statements can open no file outside the directory. Returns null unless the URL is that of an SQLite
/// database in the directory or in memory.
std::unique_ptr<Driver> make_confined_sqlite_driver(const JdbcUrl& url, const TestDirectory& directory);

}  // namespace sluice::sql_module
