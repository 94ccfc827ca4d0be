#include <chrono>
#include <thread>

#include <sluice/flows/modules/sql/statement/table_reference.hpp>
#include <sluice/flows/modules/sql/write/commit_table.hpp>
#include <sluice/flows/modules/sql/write/transaction_writer.hpp>
#include <sluice/flows/sdk/encoding.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::sql_module {
namespace {

using namespace std::chrono_literals;

constexpr auto auto_commit = "Database Session AutoCommit";
constexpr auto rollback_on_failure = "Rollback On Failure";
constexpr auto exactly_once = "Exactly Once";
constexpr auto commit_table = "Commit Table";

/// How long to wait for the transaction of a lost connection to end, before that counts as an outage.
constexpr auto settling_time = 5s;
constexpr auto settling_poll = 20ms;

constexpr std::size_t max_logged_reasons = 100;

/// A StatementTimeout as an Error, so that the engine looks for the flowfile that takes too long.
class FlowFileTimeout : public Error {
 public:
  using Error::Error;
};

template <class Work>
void blaming_timeouts(const Work& work) {
  try {
    work();
  } catch (const StatementTimeout& timeout) {
    throw FlowFileTimeout(timeout.what());
  }
}

bool has_transaction_ids(Connection& connection) {
  bool has_ids = false;
  connection.begin();
  try {
    has_ids = connection.transaction_id().has_value();
  } catch (const Refusal&) {
    has_ids = false;  // as on a server that only speaks PostgreSQL's protocol
  }
  connection.rollback();
  return has_ids;
}

TransactionStatus await_status(Connection& connection, std::string_view id, const std::stop_token& stop) {
  for (auto waited = 0ms; waited < settling_time; waited += settling_poll) {
    const TransactionStatus status = connection.transaction_status(id);
    if (status != TransactionStatus::in_progress) return status;
    if (stop.stop_requested()) throw Stopped();
    std::this_thread::sleep_for(settling_poll);
  }
  return TransactionStatus::in_progress;
}

}  // namespace

std::vector<PropertySpec> TransactionSink::properties() {
  return {{auto_commit,
           "Whether statements commit by themselves, with no transaction. Each flowfile is then written alone, and may "
           "be written twice after a crash.",
           PropertyType::boolean, "false"},
          {rollback_on_failure,
           "Whether a flowfile that would go to `failure` or `retry` stays first in its queue, and is tried again "
           "while the others wait.",
           PropertyType::boolean, "false"},
          {exactly_once,
           "Whether to find out, after a crash or a lost connection, if the last transaction committed. If not set, "
           "its flowfiles are written again.",
           PropertyType::boolean, "true"},
          {commit_table,
           "For `Exactly Once`: the table in which each task marks its last transaction. It is made if it is missing. "
           "PostgreSQL needs none, and gets one only if the flow sets this.",
           PropertyType::text, std::string(default_commit_table)}};
}

TransactionSink::TransactionSink(Setup& setup, std::string_view pool_property, Duration timeout)
    : pool_(setup.service<ConnectionPool>(pool_property)),
      timeout_(timeout),
      auto_commits_(setup.boolean(auto_commit)),
      rolls_back_on_failure_(setup.boolean(rollback_on_failure)),
      is_exactly_once_(setup.boolean(exactly_once)),
      commit_table_(setup.text(commit_table)),
      prefers_commit_table_(setup.given(commit_table)),
      success_(setup.relationship("success")),
      retry_(setup.relationship("retry")) {
  if (auto_commits_ && rolls_back_on_failure_) {
    setup.refuse(rollback_on_failure, fmt::format("nothing can be rolled back while {} is true", auto_commit));
  }
  try {
    TableReference::parse({}, {}, commit_table_);
  } catch (const Error& error) {
    setup.refuse(commit_table, error.what());
  }
}

Relationship TransactionSink::refuse(FlowFile& flowfile, const std::exception& cause, Step& step) const {
  if (rolls_back_on_failure_) throw Outage("{}; {} keeps the flowfile in its queue", cause.what(), rollback_on_failure);
  describe_refusal(flowfile, cause);
  if (dynamic_cast<const FlowFileTimeout*>(&cause) == nullptr) return step.fail(cause.what());
  return step.explain(step.penalize(retry_), cause.what(), "a statement took too long");
}

void TransactionSink::warn_of_repeats(const std::string& reason, Step& step) const {
  if (!is_exactly_once_) return;
  const std::scoped_lock lock(mutex_);
  if (logged_reasons_.size() < max_logged_reasons && logged_reasons_.insert(reason).second) {
    step.log(LogLevel::warn, "rows may be written twice after a crash or a lost connection, because " + reason);
  }
}

/// docs/internals/disk-format.md describes the bytes.
struct TransactionWriter::Receipt {
  static Receipt decode(std::string_view bytes) {
    Decoder in(bytes);
    return {static_cast<Proof>(in.number()), in.text(), in.text(), in.text(), in.text(), in.text(), in.text()};
  }

  std::string encode() const {
    Encoder out;
    out.number(static_cast<std::uint64_t>(proof)).text(database).text(transit_uri).text(id);
    return out.text(table).text(task_id).text(results).take();
  }

  Proof proof;
  std::string_view database;
  std::string_view transit_uri;
  std::string_view id;  ///< of the transaction, or its mark
  std::string_view table;
  std::string_view task_id;
  std::string_view results;
};

void TransactionWriter::begin(Step& /*step*/) {
  written_ = 0;
  is_full_ = sink_.auto_commits_;
  can_undo_ = !sink_.auto_commits_;
  begin_batch();
}

bool TransactionWriter::accepts(const FlowFile& flowfile, Step& step) {
  if (is_full_ || sink_.pool_->database_name(&flowfile) != database_name_) return false;
  bool joins = false;
  blaming_timeouts([&] { joins = joins_batch(flowfile, *connection_, step); });
  return joins;
}

void TransactionWriter::write(const FlowFile& flowfile, Step& step) {
  if (written_ == 0) {
    database_name_ = sink_.pool_->database_name(&flowfile);
    open_transaction(step);
  } else if (sink_.pool_->picks_by_attribute() && sink_.pool_->database_name(&flowfile) != database_name_) {
    throw Error("the flowfiles of one transaction name different databases");
  }
  blaming_timeouts([&] { write_flowfile(flowfile, *connection_, step); });
  ++written_;
  notice_early_commit(step);
}

void TransactionWriter::open_transaction(Step& step) {
  const Database& database = sink_.pool_->database(database_name_);
  transit_uri_ = database.transit_uri();
  try {
    connection_ = database.borrow({step.stop_token()});
    proof_ = choose_proof(step);
    if (!sink_.auto_commits_) connection_->begin();
  } catch (const Refusal& refusal) {
    throw Outage("cannot begin a transaction on {}: {}", transit_uri_, refusal.what());
  }
  connection_->set_limits({step.stop_token(), sink_.timeout_});
}

TransactionWriter::Proof TransactionWriter::choose_proof(Step& step) {
  if (sink_.auto_commits_) sink_.warn_of_repeats(fmt::format("{} is true", auto_commit), step);
  if (sink_.auto_commits_ || !sink_.is_exactly_once_) return Proof::none;

  CommitTable table(*connection_, sink_.commit_table_, task_id_);
  if (const auto known = proofs_.find(database_name_); known != proofs_.end()) {
    if (known->second != Proof::commit_table || table.has_row()) return known->second;
  } else if (!sink_.prefers_commit_table_ && has_transaction_ids(*connection_)) {
    return proofs_[database_name_] = Proof::transaction_id;
  }
  try {
    table.set_up();
    return proofs_[database_name_] = Proof::commit_table;
  } catch (const Error& error) {
    sink_.warn_of_repeats(
        fmt::format("the table {} on {} cannot be used: {}. Let the user select, insert and update in a table that is "
                    "made by `{}`, and restart the processor; or set {} to false",
                    quote(sink_.commit_table_), transit_uri_, error.what(), table.definition(), exactly_once),
        step);
    return proofs_[database_name_] = Proof::none;
  }
}

void TransactionWriter::write_without_undo(const std::string& reason, Step& step) {
  if (written_ > 0) throw Error("the flowfile cannot share a transaction, because {}", reason);
  sink_.warn_of_repeats(reason, step);
  can_undo_ = false;
  end_batch();
}

bool TransactionWriter::restart_transaction() {
  if (!can_undo_) return false;
  release_connection();
  connection_->rollback();
  connection_->begin();
  return true;
}

bool TransactionWriter::resume_transaction() {
  if (sink_.auto_commits_ || connection_->is_in_transaction()) return false;
  end_batch();
  connection_->begin();
  return true;
}

void TransactionWriter::notice_early_commit(Step& step) {
  if (!resume_transaction()) return;
  sink_.warn_of_repeats("a statement has ended its transaction, as COMMIT does, and DDL on some databases", step);
  can_undo_ = false;
}

std::string TransactionWriter::prepare(Step& step) {
  if (!connection_) return {};
  blaming_timeouts([&] { flush(step); });
  release_connection();
  // The limit is for the flowfiles' statements. A commit that it cut short would be tried for ever.
  connection_->set_limits({step.stop_token()});
  notice_early_commit(step);
  if (proof_ == Proof::none || !can_undo_) return {};
  try {
    return make_receipt(step);
  } catch (const Error& error) {
    proofs_.erase(database_name_);
    throw Outage("cannot mark the transaction on {}: {}", transit_uri_, error.what());
  }
}

std::string TransactionWriter::make_receipt(Step& step) {
  std::string id;
  if (proof_ == Proof::transaction_id) {
    id = connection_->transaction_id().value_or("");
    if (id.empty()) throw Error("the server no longer gives its id");
  } else {
    id = step.environment().random_uuid().text();
    CommitTable(*connection_, sink_.commit_table_, task_id_).mark(id);
  }
  return Receipt{proof_, database_name_, transit_uri_, id, sink_.commit_table_, task_id_, results()}.encode();
}

void TransactionWriter::commit(Step& step) {
  if (connection_ && !sink_.auto_commits_) {
    connection_->set_limits({step.stop_token()});
    connection_->commit();
  }
  connection_.reset();
}

void TransactionWriter::rollback(Step& /*step*/) {
  release_connection();
  connection_.reset();
}

Relationship TransactionWriter::route(FlowFile& flowfile, std::size_t index, Step& step) {
  step.set_transit_uri(transit_uri_);
  describe_success(flowfile, index);
  return sink_.success_;
}

bool TransactionWriter::has_committed(std::string_view receipt, Step& step) {
  const Receipt decoded = Receipt::decode(receipt);
  TransactionStatus status = TransactionStatus::unknown;
  std::string reason =
      decoded.proof == Proof::commit_table ? "its row in the commit table is gone" : "the server does not know its id";
  try {
    status = status_of(decoded, step);
  } catch (const StatementTimeout&) {
    status = TransactionStatus::in_progress;
  } catch (const Error& error) {
    reason = error.what();
  }
  if (status == TransactionStatus::in_progress) {
    throw Outage("the transaction of a lost connection is still open on {}; writing goes on once the server ends it",
                 decoded.transit_uri);
  }
  if (status == TransactionStatus::unknown) {
    step.log(LogLevel::warn, fmt::format("cannot tell whether the last transaction on {} has committed: {}. Its "
                                         "flowfiles are written again, so their rows may be there twice",
                                         decoded.transit_uri, reason));
  }
  return status == TransactionStatus::committed;
}

TransactionStatus TransactionWriter::status_of(const Receipt& receipt, Step& step) const {
  const Database& database = sink_.pool_->database(receipt.database);
  const BorrowedConnection connection = database.borrow({step.stop_token(), settling_time});
  if (receipt.proof == Proof::transaction_id) return await_status(*connection, receipt.id, step.stop_token());
  const std::optional<std::string> mark = CommitTable(*connection, receipt.table, receipt.task_id).settled_mark();
  if (!mark) return TransactionStatus::unknown;
  return *mark == receipt.id ? TransactionStatus::committed : TransactionStatus::aborted;
}

void TransactionWriter::restore(std::string_view receipt) {
  const Receipt decoded = Receipt::decode(receipt);
  transit_uri_ = decoded.transit_uri;
  restore_results(decoded.results);
}

}  // namespace sluice::sql_module
