pkg_check_modules(LIBPQ IMPORTED_TARGET libpq>=14)
pkg_check_modules(MARIADB IMPORTED_TARGET libmariadb)
pkg_check_modules(ODBC IMPORTED_TARGET odbc)

sluice_module(LOADABLE
  SUMMARY "Reads and writes SQL databases: PostgreSQL, MySQL, MariaDB, SQLite, and others through ODBC."
  LIBRARIES PkgConfig::LIBPQ PkgConfig::MARIADB PkgConfig::ODBC SQLite::SQLite3 OpenSSL::SSL
  NEEDS "libpq-dev, libmariadb-dev and unixodbc-dev"
  TYPES
    ConvertJSONToSQL DBCPConnectionPool DBCPConnectionPoolLookup DatabaseRecordLookupService ExecuteSQL
    ExecuteSQLRecord GenerateTableFetch HikariCPConnectionPool ListDatabaseTables PutDatabaseRecord PutSQL
    QueryDatabaseTable QueryDatabaseTableRecord SimpleDatabaseLookupService UpdateDatabaseTable)
