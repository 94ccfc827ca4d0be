#pragma once

// The bases of the processors that write each batch of flowfiles in one database transaction, exactly once.
//
// A processor derives from TransactionSink, and its make_writer() returns a TransactionWriter that runs a flowfile's
// statements. What those throw decides where the flowfile goes:
//
//   Refusal, or any other Error   `failure`, once the engine has found the flowfile at fault
//   StatementTimeout              `retry`, in the same way
//   any other Outage              nowhere: the queue waits

#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/flows/modules/sql/pool/connection_pool.hpp>
#include <sluice/flows/sdk/batch_sink.hpp>
#include <sluice/flows/sdk/setup.hpp>

namespace sluice::sql_module {

/// Its spec has the relationships `success`, `retry` and `failure`, a connection_pool_property(), and properties().
class TransactionSink : public BatchSink {
 public:
  /// `Database Session AutoCommit`, `Rollback On Failure`, `Exactly Once` and `Commit Table`. The importer needs a row
  /// in NifiMapping::old_keys for none of them.
  static std::vector<PropertySpec> properties();

  Relationship refuse(FlowFile& flowfile, const std::exception& cause, Step& step) const final;

  /// The pool confines itself.
  bool confine_to(const TestDirectory& /*directory*/) final { return true; }

  bool auto_commits() const { return auto_commits_; }

 protected:
  /// `timeout` is for each call that a writer makes on its connection. Zero is none.
  TransactionSink(Setup& setup, std::string_view pool_property, Duration timeout = {});

  /// Sets the attributes of a flowfile that goes to `failure` or `retry`. `cause` may be a Refusal.
  virtual void describe_refusal(FlowFile& flowfile, const std::exception& cause) const = 0;

 private:
  friend class TransactionWriter;

  /// Logs that rows may be written twice, once for each reason.
  void warn_of_repeats(const std::string& reason, Step& step) const;

  std::shared_ptr<ConnectionPool> pool_;
  Duration timeout_;
  bool auto_commits_;
  bool rolls_back_on_failure_;
  bool is_exactly_once_;
  std::string commit_table_;
  bool prefers_commit_table_;
  Relationship success_;
  Relationship retry_;

  mutable std::mutex mutex_;
  mutable std::set<std::string> logged_reasons_;
};

/// Borrows a connection for each batch. With auto-commit, each flowfile or group is a batch of its own.
class TransactionWriter : public BatchSink::Writer {
 public:
  void begin(Step& step) final;
  bool accepts(const FlowFile& flowfile, Step& step) final;
  void write(const FlowFile& flowfile, Step& step) final;
  std::string prepare(Step& step) final;
  void commit(Step& step) final;
  void rollback(Step& step) final;
  Relationship route(FlowFile& flowfile, std::size_t index, Step& step) final;
  bool has_committed(std::string_view receipt, Step& step) final;
  void restore(std::string_view receipt) final;

 protected:
  /// The sink must outlive it.
  TransactionWriter(const TransactionSink& sink, std::string_view task_id) : sink_(sink), task_id_(task_id) {}

  /// Forgets the results of the last batch.
  virtual void begin_batch() {}

  /// Whether the flowfile may join the batch, which has others for the same database.
  virtual bool joins_batch(const FlowFile& /*flowfile*/, Connection& /*connection*/, Step& /*step*/) { return true; }

  /// Runs the flowfile's statements, or gives them to a RowWriter. The connection is the same for a whole batch.
  virtual void write_flowfile(const FlowFile& flowfile, Connection& connection, Step& step) = 0;

  /// Flushes any RowWriter, after the last flowfile.
  virtual void flush(Step& /*step*/) {}

  /// Destroys any RowWriter or Result, after flush() or after a failure.
  virtual void release_connection() {}

  /// What describe_success() needs to know of the batch, such as generated keys. It is asked after flush(), and kept in
  /// the receipt. After a restart, restore_results() is given it in place of the batch.
  virtual std::string results() const { return {}; }
  virtual void restore_results(std::string_view /*results*/) {}

  /// Sets the attributes of the batch's flowfile with that index, which goes to `success`.
  virtual void describe_success(FlowFile& /*flowfile*/, std::size_t /*index*/) {}

  /// Makes the current flowfile the last of its batch.
  void end_batch() { is_full_ = true; }

  /// Call it before a write that a rollback would not undo. The flowfile then gets a batch of its own, so that it is
  /// not written again for another's fault. To get there, this throws Error if the batch has others, which
  /// joins_batch() can prevent. `reason` goes into a warning: `the table "log" has no transactions`.
  void write_without_undo(const std::string& reason, Step& step);

  /// For after a statement that may have committed, as DDL does on MySQL. If it has, this begins a transaction for the
  /// rest and returns true.
  bool resume_transaction();

  /// The same, for a statement whose commit takes along writes that must not be repeated. It warns of that.
  void notice_early_commit(Step& step);

  /// Rolls back, and begins a new transaction for the same batch. Returns false if there is no undoing its writes.
  bool restart_transaction();

  /// The batch's ConnectionPool::database_name().
  const std::string& database_name() const { return database_name_; }

 private:
  /// How to learn whether a transaction has committed. The numbers are stored in receipts.
  enum class Proof : std::uint8_t { none = 0, transaction_id = 1, commit_table = 2 };
  struct Receipt;

  void open_transaction(Step& step);
  Proof choose_proof(Step& step);
  std::string make_receipt(Step& step);
  TransactionStatus status_of(const Receipt& receipt, Step& step) const;

  const TransactionSink& sink_;
  std::string task_id_;
  std::map<std::string, Proof, std::less<>> proofs_;  ///< by the name of the database

  // The current batch.
  std::string database_name_;
  std::string transit_uri_;
  BorrowedConnection connection_;
  Proof proof_ = Proof::none;
  std::size_t written_ = 0;
  bool is_full_ = false;
  bool can_undo_ = true;
};

}  // namespace sluice::sql_module
