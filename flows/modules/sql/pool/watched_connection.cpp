#include <utility>

#include <sluice/flows/modules/sql/pool/watched_connection.hpp>

namespace sluice::sql_module {
namespace {

/// Reaches a connection, result or row writer for the length of one call: `Call(...)->begin()`.
template <class Target>
class Call {
 public:
  Call(Target& target, CallCount& calls) : target_(target), calls_(calls) { count(); }
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call() { count(); }

  Target* operator->() const { return &target_; }

 private:
  /// Only the borrower's thread writes it, so a plain store does.
  void count() { calls_.store(calls_.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed); }

  Target& target_;
  CallCount& calls_;
};

class WatchedConnection final : public Connection {
 public:
  WatchedConnection(std::unique_ptr<Connection> inner, CallCount& calls) : inner_(std::move(inner)), calls_(calls) {}

  template <class Target>
  Call<Target> call(Target& target) {
    const CallLimits& passed = inner_->limits();
    if (passed.stop != limits().stop || passed.timeout != limits().timeout) inner_->set_limits(limits());
    return {target, calls_};
  }

  Product product() const override { return inner_->product(); }
  std::string quote_name(std::string_view name) const override { return inner_->quote_name(name); }
  bool is_in_transaction() const override { return inner_->is_in_transaction(); }
  bool is_broken() override { return inner_->is_broken(); }

  std::unique_ptr<Result> execute(std::string_view sql, std::span<const Parameter> parameters) override;
  std::unique_ptr<RowWriter> repeat(std::string_view sql, std::span<const Column> columns) override;
  std::unique_ptr<RowWriter> insert(std::string_view table, std::span<const std::string> names,
                                    std::span<const Column> columns) override;

  std::optional<std::string> run_for_key(std::string_view sql, std::span<const Parameter> parameters) override {
    return call(*inner_)->run_for_key(sql, parameters);
  }
  void begin() override { call(*inner_)->begin(); }
  void commit() override { call(*inner_)->commit(); }
  void rollback() noexcept override { call(*inner_)->rollback(); }
  std::optional<std::string> transaction_id() override { return call(*inner_)->transaction_id(); }
  TransactionStatus transaction_status(std::string_view id) override { return call(*inner_)->transaction_status(id); }
  std::optional<TableDescription> describe_table(const TableName& table) override {
    return call(*inner_)->describe_table(table);
  }
  std::vector<ListedTable> list_tables(const TableFilter& filter) override {
    return call(*inner_)->list_tables(filter);
  }

 private:
  std::unique_ptr<Connection> inner_;
  CallCount& calls_;
};

class WatchedResult final : public Result {
 public:
  WatchedResult(WatchedConnection& connection, std::unique_ptr<Result> inner)
      : connection_(connection), inner_(std::move(inner)) {}
  /// Dropping the rest of the rows may take a while.
  ~WatchedResult() override { connection_.call(inner_)->reset(); }

  const std::vector<Column>& columns() const override { return inner_->columns(); }
  std::uint64_t changed_rows() const override { return inner_->changed_rows(); }
  bool next(std::span<records::Value> row, records::Arena& arena) override {
    return connection_.call(*inner_)->next(row, arena);
  }
  bool next_result() override { return connection_.call(*inner_)->next_result(); }

 private:
  WatchedConnection& connection_;
  std::unique_ptr<Result> inner_;
};

class WatchedRowWriter final : public RowWriter {
 public:
  WatchedRowWriter(WatchedConnection& connection, std::unique_ptr<RowWriter> inner)
      : connection_(connection), inner_(std::move(inner)) {}

  void add(std::span<const records::Value> row) override { connection_.call(*inner_)->add(row); }
  void flush() override { connection_.call(*inner_)->flush(); }

 private:
  WatchedConnection& connection_;
  std::unique_ptr<RowWriter> inner_;
};

std::unique_ptr<Result> WatchedConnection::execute(std::string_view sql, std::span<const Parameter> parameters) {
  return std::make_unique<WatchedResult>(*this, call(*inner_)->execute(sql, parameters));
}

std::unique_ptr<RowWriter> WatchedConnection::repeat(std::string_view sql, std::span<const Column> columns) {
  return std::make_unique<WatchedRowWriter>(*this, call(*inner_)->repeat(sql, columns));
}

std::unique_ptr<RowWriter> WatchedConnection::insert(std::string_view table, std::span<const std::string> names,
                                                     std::span<const Column> columns) {
  return std::make_unique<WatchedRowWriter>(*this, call(*inner_)->insert(table, names, columns));
}

}  // namespace

std::unique_ptr<Connection> watch_connection(std::unique_ptr<Connection> connection, CallCount& calls) {
  return std::make_unique<WatchedConnection>(std::move(connection), calls);
}

}  // namespace sluice::sql_module
