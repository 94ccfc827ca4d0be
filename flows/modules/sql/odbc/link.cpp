#include <algorithm>
#include <bit>
#include <cstring>
#include <ctime>

#include <sluice/flows/modules/sql/odbc/diagnostic.hpp>
#include <sluice/flows/modules/sql/odbc/link.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::sql_module::odbc {
namespace {

constexpr std::string_view wide_charset = std::endian::native == std::endian::little ? "UTF-16LE" : "UTF-16BE";

Handle allocate(SQLSMALLINT type, SQLHANDLE parent) {
  SQLHANDLE handle = nullptr;
  if (!SQL_SUCCEEDED(SQLAllocHandle(type, parent, &handle))) throw ConnectionFailure("cannot allocate an ODBC handle");
  return Handle(handle, {type});
}

SQLULEN whole_seconds(Duration duration) { return std::chrono::ceil<std::chrono::seconds>(duration).count(); }

}  // namespace

Handle new_environment() {
  Handle environment = allocate(SQL_HANDLE_ENV, nullptr);
  SQLSetEnvAttr(environment.get(), SQL_ATTR_ODBC_VERSION, as_attribute(SQL_OV_ODBC3), 0);
  return environment;
}

void append_wide(std::string_view utf8, WideText& out) {
  if (is_ascii(utf8)) {
    out.append(utf8.begin(), utf8.end());
    return;
  }
  const std::string bytes = encode_text(utf8, wide_charset);
  const std::size_t start = out.size();
  out.resize(start + bytes.size() / sizeof(char16_t));
  std::memcpy(out.data() + start, bytes.data(), bytes.size());
}

WideText to_wide(std::string_view utf8) {
  WideText wide;
  append_wide(utf8, wide);
  return wide;
}

void append_utf8(std::u16string_view wide, std::string& out) {
  if (std::ranges::all_of(wide, [](char16_t letter) { return letter < 0x80; })) {
    out.append(wide.begin(), wide.end());
  } else {
    out += decode_text({reinterpret_cast<const char*>(wide.data()), wide.size() * sizeof(char16_t)}, wide_charset);
  }
}

std::int32_t host_offset() { return time::TimeZone::local().offset_at({std::time(nullptr)}); }

void Link::open(const std::string& connection_string, std::string password, Duration timeout) {
  password_ = std::move(password);
  environment_ = new_environment();
  connection_ = allocate(SQL_HANDLE_DBC, environment_.get());
  SQLSetConnectAttrW(connection_.get(), SQL_ATTR_LOGIN_TIMEOUT, as_attribute(whole_seconds(timeout)), 0);
  WideText text = to_wide(connection_string);
  is_connected_ = SQL_SUCCEEDED(SQLDriverConnectW(connection_.get(), nullptr, wide_data(text), SQL_NTS, nullptr, 0,
                                                  nullptr, SQL_DRIVER_NOPROMPT));
  if (!is_connected_) {
    const Diagnostic error = Diagnostic::read(SQL_HANDLE_DBC, connection_.get(), password_);
    const bool lacks_driver = error.state == "IM002" || error.message.find("Can't open lib") != std::string::npos;
    throw ConnectionFailure("cannot connect through ODBC: {}{}", error.message,
                            lacks_driver ? "; install the driver, and see `odbcinst -q -d` for its name" : "");
  }
  read_dialect();
}

void Link::read_dialect() {
  const auto text_of = [&](SQLUSMALLINT what) {
    constexpr SQLSMALLINT most_letters = 128;
    WideText wide(most_letters + 1, 0);
    SQLSMALLINT size = 0;
    SQLGetInfoW(connection_.get(), what, wide.data(), most_letters * sizeof(SQLWCHAR), &size);
    std::string text;
    append_utf8(until_null(wide), text);
    return std::string(trim(text));
  };
  const std::string name = ascii_lower_case(text_of(SQL_DBMS_NAME));
  using Mark = std::pair<std::string_view, Product>;
  for (const auto& [mark, product] :
       {Mark{"postgresql", Product::postgresql}, Mark{"mysql", Product::mysql}, Mark{"mariadb", Product::mysql},
        Mark{"sqlite", Product::sqlite}, Mark{"microsoft sql server", Product::sql_server},
        Mark{"oracle", Product::oracle}}) {
    if (name.starts_with(mark)) dialect_.product = product;
  }
  if (dialect_.product == Product::postgresql) dialect_.session_offset = host_offset();
  dialect_.is_db2 = name.starts_with("db2");
  dialect_.name_quote = text_of(SQL_IDENTIFIER_QUOTE_CHAR);
  dialect_.pattern_escape = text_of(SQL_SEARCH_PATTERN_ESCAPE);
  SQLGetInfoW(connection_.get(), SQL_IDENTIFIER_CASE, &dialect_.name_case, sizeof dialect_.name_case, nullptr);
  if (dialect_.product == Product::sqlite) dialect_.name_case = SQL_IC_MIXED;  // its driver says otherwise
  SQLUSMALLINT transactions = SQL_TC_ALL;
  SQLGetInfoW(connection_.get(), SQL_TXN_CAPABLE, &transactions, sizeof transactions, nullptr);
  dialect_.has_transactions = transactions != SQL_TC_NONE;
}

void Link::close() {
  free_statement();
  if (std::exchange(is_connected_, false)) {
    // Some drivers refuse to disconnect within a transaction, and some commit it.
    SQLEndTran(SQL_HANDLE_DBC, connection_.get(), SQL_ROLLBACK);
    SQLDisconnect(connection_.get());
  }
  connection_.reset();
  environment_.reset();
}

void Link::free_statement() {
  prepared_sql_.clear();
  // Closing a cursor may wait for the server, so it can be cancelled too.
  if (statement_) SQLFreeStmt(statement_.get(), SQL_CLOSE);
  const std::scoped_lock lock(statement_mutex_);
  statement_.reset();
}

SQLHSTMT Link::new_statement(Duration timeout) {
  free_statement();
  Handle fresh = allocate(SQL_HANDLE_STMT, connection_.get());
  // The worker's caller keeps the time. This ends a statement whose driver ignores SQLCancel(). psqlODBC would set
  // statement_timeout, and not notice when a rollback has undone that.
  if (timeout > Duration::zero() && dialect_.product != Product::postgresql) {
    SQLSetStmtAttrW(fresh.get(), SQL_ATTR_QUERY_TIMEOUT, as_attribute(whole_seconds(timeout) + 1), 0);
  }
  const std::scoped_lock lock(statement_mutex_);
  statement_ = std::move(fresh);
  return statement();
}

SQLHSTMT Link::prepare(const std::string& sql, const std::vector<SQLSMALLINT>& types, Duration timeout) {
  if (statement_ && sql == prepared_sql_ && types == prepared_types_) return statement();
  WideText text = to_wide(sql);
  check(SQLPrepareW(new_statement(timeout), wide_data(text), static_cast<SQLINTEGER>(text.size())));
  prepared_sql_ = sql;
  prepared_types_ = types;
  return statement();
}

void Link::cancel() {
  const std::scoped_lock lock(statement_mutex_);
  if (statement_) SQLCancel(statement_.get());
}

SQLRETURN Link::check(SQLRETURN status) {
  if (!SQL_SUCCEEDED(status) && status != SQL_NO_DATA) fail(SQL_HANDLE_STMT);
  return status;
}

void Link::fail(SQLSMALLINT handle_type) {
  const Diagnostic error =
      Diagnostic::read(handle_type, handle_type == SQL_HANDLE_STMT ? statement() : connection_.get(), password_);
  free_statement();
  const Blame blame = error.blame(dialect_.product);
  if (blame == Blame::connection || is_dead() || (error.is_vague() && !answers_probe())) {
    throw ConnectionFailure(error.message);
  }
  if (blame == Blame::timeout) throw StatementTimeout(error.message);
  if (blame == Blame::transient) throw TransientFailure(error.message);
  throw Refusal(error.message, error.state, error.vendor_code);
}

bool Link::is_dead() {
  SQLULEN is_dead = SQL_CD_FALSE;
  const SQLRETURN status = SQLGetConnectAttrW(connection_.get(), SQL_ATTR_CONNECTION_DEAD, &is_dead, 0, nullptr);
  return SQL_SUCCEEDED(status) && is_dead == SQL_CD_TRUE;
}

bool Link::answers_probe() {
  WideText sql = u"SELECT 1";
  if (dialect_.product == Product::oracle) sql += u" FROM DUAL";
  if (dialect_.is_db2) sql += u" FROM SYSIBM.SYSDUMMY1";
  bool has_answered = SQL_SUCCEEDED(SQLExecDirectW(new_statement({}), wide_data(sql), SQL_NTS));
  if (!has_answered) {
    // A precise refusal is an answer too, and an unknown database may refuse this in any words.
    const Diagnostic error = Diagnostic::read(SQL_HANDLE_STMT, statement(), password_);
    has_answered = error.blame(dialect_.product) != Blame::connection && !is_dead() &&
                   (!error.is_vague() || dialect_.product == Product::other);
  }
  free_statement();
  return has_answered;
}

void Link::set_auto_commit(bool is_on) {
  const SQLULEN value = is_on ? SQL_AUTOCOMMIT_ON : SQL_AUTOCOMMIT_OFF;
  if (!SQL_SUCCEEDED(SQLSetConnectAttrW(connection_.get(), SQL_ATTR_AUTOCOMMIT, as_attribute(value), 0))) {
    throw ConnectionFailure(Diagnostic::read(SQL_HANDLE_DBC, connection_.get(), password_).message);
  }
}

void Link::begin() {
  if (dialect_.has_transactions) set_auto_commit(false);
}

void Link::commit() {
  if (!dialect_.has_transactions) return;
  free_statement();
  if (SQL_SUCCEEDED(SQLEndTran(SQL_HANDLE_DBC, connection_.get(), SQL_COMMIT))) return set_auto_commit(true);
  try {
    fail(SQL_HANDLE_DBC);
  } catch (const Refusal& refusal) {
    // Oracle reports a deferred constraint as ORA-02091, with a general state. SQL Server and MySQL defer none, so no
    // row is at fault there, and the outcome is not certain.
    const Product product = dialect_.product;
    const bool is_rolled_back = product == Product::oracle && refusal.vendor_code() == 2091;
    if (product == Product::sql_server || product == Product::mysql ||
        (Diagnostic{.state = refusal.sql_state()}.is_vague() && !is_rolled_back)) {
      throw ConnectionFailure("the commit has failed: {}", refusal.what());
    }
    rollback();
    throw;
  } catch (const TransientFailure&) {
    rollback();
    throw;
  } catch (const StatementTimeout& timeout) {
    throw ConnectionFailure("the commit has failed: {}", timeout.what());
  }
}

void Link::rollback() {
  if (!dialect_.has_transactions) return;
  free_statement();
  if (!SQL_SUCCEEDED(SQLEndTran(SQL_HANDLE_DBC, connection_.get(), SQL_ROLLBACK))) {
    throw ConnectionFailure(Diagnostic::read(SQL_HANDLE_DBC, connection_.get(), password_).message);
  }
  set_auto_commit(true);
}

}  // namespace sluice::sql_module::odbc
