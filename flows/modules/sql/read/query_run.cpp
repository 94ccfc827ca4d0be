#include <chrono>
#include <functional>

#include <sluice/flows/modules/sql/read/property_values.hpp>
#include <sluice/flows/modules/sql/read/query_run.hpp>
#include <sluice/flows/modules/sql/statement/arguments.hpp>
#include <sluice/flows/modules/sql/statement/statement_shape.hpp>
#include <sluice/flows/sdk/encoding.hpp>

namespace sluice::sql_module {
namespace {

using records::Value;

constexpr std::size_t max_waiting_results = 1000;
constexpr std::uint64_t rows_between_clock_checks = 256;
constexpr AttributeKey row_count_key{"executesql.row.count"};

/// A build in which std::hash differs finds no match, and so sends all rows again.
void add_to_hash(const Value& value, std::uint64_t& hash) {
  const auto add = [&](std::uint64_t part) {
    hash = (hash ^ part) * 0x9E3779B97F4A7C15U;
    hash ^= hash >> 32U;
  };
  add(static_cast<std::uint64_t>(value.kind()) + 1 + (value.elements().size() << 8U));
  if (value.has_text()) add(std::hash<std::string_view>()(value.text()));
  if (value.is_temporal())
    add(static_cast<std::uint64_t>(value.instant().seconds) * 1'000'000'000 + value.instant().nanos);
  for (const Value& element : value.elements()) add_to_hash(element, hash);
  for (const records::Member& member : value.members()) add_to_hash(member.value, hash);
}

DecimalText millis(Duration duration) {
  return DecimalText(std::chrono::floor<std::chrono::milliseconds>(duration).count());
}

}  // namespace

std::string QueryRun::Mark::encode() const { return Encoder().number(result).number(rows).ordered(hash).take(); }

QueryRun::Mark QueryRun::Mark::decode(std::string_view bytes) {
  Decoder in(bytes);
  return {in.number(), in.number(), in.ordered()};
}

QueryRun::QueryRun(const QuerySettings& settings, const FlowFile* input, std::string_view position)
    : settings_(settings) {
  if (input != nullptr) input_ = *input;
  if (position.empty()) return;
  Decoder in(position);
  sent_ = {in.uuid(), in.number(), in.number(), in.flag(), Mark::decode(in.rest())};
}

std::string QueryRun::position() const {
  if (sent_.fragments == 0) return {};
  Encoder out;
  out.uuid(sent_.id).number(sent_.fragments).number(sent_.stated_count).flag(sent_.is_hashed);
  return out.raw(sent_.mark.encode()).take();
}

bool QueryRun::advance(Step& step) {
  Turn turn = Turn::unfinished;
  try {
    turn = take_turn(step);
  } catch (const StatementTimeout& timeout) {
    throw Error("{}; raise Max Wait Time if the query may take longer", timeout.what());
  }
  if (turn == Turn::result_has_changed) start_over(step);
  if (turn != Turn::finished) return false;
  if (written_ == 0) held_ = without_result(step);
  if (held_ && !input_) send_held(step);
  return true;
}

QueryRun::Turn QueryRun::take_turn(Step& step) {
  fragments_.reset();
  if (!has_started_) start(step);
  step.set_transit_uri(transit_uri_);
  if (connection_) {
    connection_->set_limits({step.stop_token(), timeout_});
    if (const Turn turn = read_results(step); turn != Turn::finished) return turn;
    if (is_skipping_) return Turn::result_has_changed;
    end_query();
    const std::uint64_t count = states_count() ? written_ : 0;
    if (sent_.stated_count != 0 && sent_.stated_count != count) return Turn::result_has_changed;
    sent_.stated_count = count;
  }
  for (; !outputs_.empty(); outputs_.pop_front()) {
    // What waits for room is lost in a stop.
    if (may_remove_rows_) outputs_.front().send_all(step);
    if (!outputs_.front().send_rest(step)) return Turn::unfinished;
  }
  // A job's last output is never among those that were sent, so a result that ends with them has lost rows.
  return input_ && !held_ && sent_.fragments > 0 ? Turn::result_has_changed : Turn::finished;
}

void QueryRun::start(Step& step) {
  if (sent_.fragments > 0 && !sent_.is_hashed) start_over(step);
  const Scope scope = scope_of(input());
  // As in NiFi, the limit counts whole seconds.
  timeout_ = std::chrono::floor<std::chrono::seconds>(parse_duration(settings_.timeout.text(scope)));
  ArgumentReader reader(settings_.arguments);
  const std::span<const Parameter> arguments = reader.read(input());

  database_ = &settings_.pool->database_for(input());
  transit_uri_ = database_->transit_uri();
  connection_ = database_->borrow_as(settings_.session_owner, {step.stop_token()});
  connection_->set_limits({step.stop_token(), timeout_});
  const Product product = connection_->product();
  options_ = settings_.output.evaluate(input(), product);

  BoundStatement query;
  if (settings_.query) {
    settings_.query->bind(scope, product, query, arguments);
  } else {
    query.sql = read_sql_content(*input_, step);
    query.parameters.assign(arguments.begin(), arguments.end());
  }
  query.sql.resize(StatementShape::of(query.sql, product).length);

  may_remove_rows_ = !can_only_read(query.sql, product) || !settings_.post_queries.empty();
  is_skipping_ = sent_.fragments > 0;
  written_ = sent_.fragments;
  if (!is_skipping_) {
    // The rows of a statement that writes are new each time, even if they look the same.
    sent_ = {.id = step.environment().random_uuid(),
             .is_hashed = options_.max_rows > 0 && can_only_read(query.sql, product)};
  }
  // SQLite's transaction holds the write lock, which a lone query does not need and would keep under back pressure.
  const bool is_lone_sqlite_query = product == Product::sqlite && settings_.pre_queries.empty() &&
                                    settings_.post_queries.empty() && can_only_read(query.sql, product);
  if (!settings_.auto_commits && !is_lone_sqlite_query) connection_->begin();
  run_all(settings_.pre_queries, "SQL Pre-Query");
  const TimePoint before = step.environment().now();
  result_ = connection_->execute(query.sql, query.parameters);
  execution_time_ = step.environment().now() - before;
  // Between two turns, back pressure could hold the write lock against the very writer that has to make room.
  options_.takes_one_turn = product == Product::sqlite && connection_->is_in_transaction();
  has_started_ = true;
}

void QueryRun::run_all(const std::vector<StatementTemplate>& queries, std::string_view what) {
  BoundStatement statement;
  try {
    for (const StatementTemplate& query : queries) {
      query.bind(scope_of(input()), connection_->product(), statement);
      if (!query.is_sole_expression()) {
        connection_->run(statement.sql, statement.parameters);
        continue;
      }
      for (const std::string& sql : split_statement_list(statement.sql)) {
        if (!trim(sql).empty()) connection_->run(sql);
      }
    }
  } catch (const Error& error) {
    throw Error("{}: {}", what, error.what());
  }
}

QueryRun::Turn QueryRun::read_results(Step& step) {
  for (bool has_result = true; has_result; has_result = result_->next_result()) {
    if (!is_reading_ && result_->columns().empty()) continue;
    if (!is_reading_) {
      // It has rows that were sent, if it is skipped at all.
      options_.sends_empty_result = !is_skipping_ && (options_.max_rows == 0 || written_ == 0);
      if (const Turn turn = is_skipping_ ? skip_sent_rows(step) : Turn::finished; turn != Turn::finished) return turn;
    }
    if (!is_reading_ && !is_skipping_) {
      if (outputs_.size() == max_waiting_results) {
        throw Error("the query gives more than {} results: set Output Batch Size", max_waiting_results);
      }
      RowConsumer& consumer = *this;
      outputs_.emplace_back(options_, *result_, consumer, input_ ? *input_ : step.create(),
                            FragmentNumbering{sent_.id});
      is_reading_ = true;
    }
    if (is_reading_ && !outputs_.back().read(step)) return Turn::unfinished;
    if (is_reading_ && options_.batch_size > 0) {
      if (!outputs_.back().send_rest(step)) return Turn::unfinished;
      outputs_.pop_back();
    }
    is_reading_ = false;
    read_ = {read_.result + 1, 0, read_.hash};
  }
  return Turn::finished;
}

/// Finishes at the end of the current result, or where the rows that were sent end.
QueryRun::Turn QueryRun::skip_sent_rows(Step& step) {
  std::vector<Value> row(result_->columns().size());
  records::Arena arena;
  const bool is_last = read_.result == sent_.mark.result;
  while (!is_last || read_.rows < sent_.mark.rows) {
    arena.clear();
    if (!result_->next(row, arena)) return is_last ? Turn::result_has_changed : Turn::finished;
    see(row);
    if (read_.rows % rows_between_clock_checks == 0 && options_.ends_turn(step)) return Turn::unfinished;
  }
  is_skipping_ = false;
  return read_ == sent_.mark ? Turn::finished : Turn::result_has_changed;
}

void QueryRun::end_query() {
  result_.reset();
  run_all(settings_.post_queries, "SQL Post-Query");
  if (connection_->is_in_transaction()) connection_->commit();
  connection_.reset();
}

/// The post-queries have not undone what the pre-queries did to the session, such as a lock or a temporary table.
void QueryRun::abandon_query() {
  outputs_.clear();
  result_.reset();
  if (connection_ && settings_.session_owner != 0) database_->retire(*connection_);
  connection_.reset();
}

void QueryRun::start_over(Step& step) {
  step.log(
      LogLevel::warn,
      fmt::format("the query was interrupted after {} flowfiles, and {}. All rows are sent again, so "
                  "some come twice",
                  sent_.fragments, sent_.is_hashed ? "now gives other rows, or another order" : "cannot be continued"));
  abandon_query();
  held_.reset();
  sent_ = {};
  read_ = {};
  has_started_ = is_reading_ = false;
}

FlowFile QueryRun::without_result(Step& step) const {
  FlowFile flowfile = input_ ? *input_ : step.create();
  if (input_ && settings_.keeps_content) return flowfile;
  write_empty_result(options_, flowfile, step);
  flowfile.set(row_count_key, "0");
  return flowfile;
}

RowConsumer::Verdict QueryRun::see(std::span<const Value> row) {
  ++read_.rows;
  if (sent_.is_hashed) {
    for (const Value& value : row) add_to_hash(value, read_.hash);
  }
  return Verdict::write;
}

std::string QueryRun::mark() {
  ++written_;
  return read_.encode();
}

FlowFile QueryRun::create(Step& step) {
  if (held_) send_held(step);
  if (!input_) return step.create();
  if (!makes_real_fragments()) return *input_;
  if (!fragments_) fragments_ = step.split(*input_, sent_.id, written_, 0);
  FlowFile fragment = fragments_->model;
  fragment.move_to({.serial = sent_.fragments});
  return fragment;
}

void QueryRun::send(FlowFile& flowfile, const ResultFragment& fragment, Step& step) {
  held_mark_ = Mark::decode(fragment.mark);
  flowfile.set(row_count_key, DecimalText(fragment.rows).view());
  flowfile.set("executesql.resultset.index", DecimalText(held_mark_.result).view());
  flowfile.set("executesql.query.executiontime", millis(execution_time_).view());
  flowfile.set("executesql.query.fetchtime", millis(fragment.fetch_time).view());
  flowfile.set("executesql.query.duration", millis(execution_time_ + fragment.fetch_time).view());
  if (input_) flowfile.set("input.flowfile.uuid", input_->get("uuid").text());
  if (options_.max_rows > 0) {
    // The fragments of all results are numbered together.
    flowfile.set("fragment.index", DecimalText(sent_.fragments).view());
    states_count() ? flowfile.set("fragment.count", DecimalText(written_).view()) : flowfile.remove("fragment.count");
  }
  held_ = flowfile;
  if (!input_ || sent_.fragments + 1 < written_) send_held(step);
}

void QueryRun::send_held(Step& step) {
  step.send(input_ && !makes_real_fragments() ? step.clone(*held_) : *held_, settings_.success);
  held_.reset();
  ++sent_.fragments;
  sent_.mark = held_mark_;
}

}  // namespace sluice::sql_module
