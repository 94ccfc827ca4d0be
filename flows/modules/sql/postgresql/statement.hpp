#pragma once

// SQL with JDBC's `?`, as the statements and parameters that libpq takes.

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/flows/modules/sql/postgresql/session.hpp>

namespace sluice::sql_module::postgresql {

/// The statements of one text. Not thread-safe.
class Statements {
 public:
  enum class Keys : bool { not_wanted, returned };

  /// `columns` has the type of each `?`. If there are none, a `?` is the operator. Throws Refusal if their numbers
  /// differ. With `Keys::returned`, a statement that changes rows gets `RETURNING *` unless it has that clause.
  Statements(std::string_view sql, std::vector<Column> columns, const Settings& settings, Keys keys = Keys::not_wanted);

  /// Starts a command that runs them once.
  void run(Session& session, std::span<const records::Value> values);

  /// Whether the text may hold several statements that were not told apart, and so cannot go into a pipeline.
  bool is_script() const { return columns_.empty() && statements_.front().sql.find(';') != std::string::npos; }

  /// Starts a pipeline, to which add() then adds one run. That returns about how many bytes it has sent.
  void start_pipeline(Session& session);
  std::size_t add(Session& session, std::span<const records::Value> values);

 private:
  struct Statement {
    std::string sql;
    std::size_t first_parameter = 0;
    int parameter_count = 0;
  };

  std::size_t bind(std::span<const records::Value> values);
  void send_each(Session& session);
  ErrorPlaces error_places() const;

  std::vector<Column> columns_;
  std::vector<Statement> statements_;

  // One entry for each parameter, as libpq takes them.
  std::vector<Oid> types_;
  std::vector<int> formats_;
  std::vector<int> lengths_;
  std::vector<const char*> pointers_;
  std::vector<std::string> texts_;
  std::string buffer_;
};

}  // namespace sluice::sql_module::postgresql
