#include <limits>

#include <sluice/flows/modules/sql/read/table_read.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::sql_module {
namespace {

using records::Value;

constexpr std::uint64_t no_limit = std::numeric_limits<std::uint64_t>::max();

/// With more ties than this, an idle run only counts them. That misses a tie that has replaced another, so they are
/// still compared from time to time.
constexpr std::uint64_t max_ties_compared_always = 1000;
constexpr Duration time_between_comparisons = std::chrono::minutes(10);

/// The table may be altered.
constexpr Duration time_between_descriptions = std::chrono::seconds(30);

std::uint64_t row_limit(std::uint64_t fragments, std::uint64_t rows_each) {
  return fragments == 0 || rows_each == 0 || fragments > no_limit / rows_each ? no_limit : fragments * rows_each;
}

}  // namespace

TableRead::TableRead(const TableReadSettings& settings, TableReadCache& cache, Step& step)
    : settings_(settings),
      cache_(cache),
      database_(settings.pool->database_for(nullptr)),
      connection_(database_.borrow({step.stop_token(), settings.timeout})),
      options_(settings.output.evaluate(nullptr, connection_->product())),
      numbering_{step.environment().random_uuid()},
      rows_left_(row_limit(settings.max_fragments, options_.max_rows)) {}

TableRead::~TableRead() { release_connection(); }

void TableRead::start(Step& step) {
  const TimePoint now = step.environment().now();
  if (!cache_.query || now > cache_.described + time_between_descriptions) {
    cache_.query.emplace(settings_.selection, *connection_);
    cache_.described = now;
  }
  begin_transaction();
  if (cache_.query->max_value_columns().empty()) {
    cache_.query->all_rows(statement_);
    result_ = connection_->execute(statement_.sql, {});
    return open_output(step);
  }

  load_position(step);
  const std::optional<MaxValue> maximum = find_maximum(step);
  if (!maximum) return;
  if (settings_.starts_at_maximum && !position_->is_stored()) return skip_present_rows(*maximum, step);
  // Flowfiles are committed one by one, so each must leave a position from which the rest can be read.
  run_query(options_.max_rows > 0 ? std::nullopt : maximum, step);
  if (const std::optional<UnsentFragments>& unsent = position_->unsent; unsent && options_.max_rows > 0) {
    numbering_ = {unsent->id, unsent->next_index};
    rows_left_ = row_limit(unsent->count - unsent->next_index, options_.max_rows);
  }
  open_output(step);
}

void TableRead::begin_transaction() {
  const Product product = connection_->product();
  // SQLite's reads are always serializable.
  if (settings_.isolation_level.empty() || product == Product::sqlite) return;
  const bool is_set_within = product == Product::postgresql || product == Product::oracle;
  if (is_set_within) connection_->begin();
  must_restore_isolation_ = product == Product::sql_server;
  connection_->run("SET TRANSACTION ISOLATION LEVEL " + settings_.isolation_level);
  if (!is_set_within) connection_->begin();
}

void TableRead::release_connection() {
  result_.reset();
  if (connection_ && must_restore_isolation_ && !connection_->is_broken()) {
    // SQL Server would keep the level for the pool's next user.
    connection_->rollback();
    connection_->set_limits({.timeout = std::chrono::seconds(1)});
    try {
      connection_->run("SET TRANSACTION ISOLATION LEVEL READ COMMITTED");
    } catch (const Exception&) {
      must_restore_isolation_ = false;  // the server is gone, and the session with it
    }
  }
  connection_.reset();
}

void TableRead::load_position(Step& step) {
  const std::vector<MaxValueColumn>& columns = cache_.query->max_value_columns();
  const auto initial_value = [&](const MaxValueColumn& column) {
    const auto given = settings_.initial_values.find(column.name());
    return given == settings_.initial_values.end() ? MaxValue() : column.parse(given->second);
  };
  const std::string& table = settings_.selection.table;
  position_.emplace(step.state(), table, columns.front().name());
  if (position_->value.is_none() && !position_->is_closed && position_->tie_count() == 0) {
    position_->value = initial_value(columns.front());
    position_->is_closed = !position_->value.is_none();
  }
  for (const MaxValueColumn& column : std::span(columns).subspan(1)) {
    const std::optional<MaxValue> stored = load_max_value(step.state(), table, column.name());
    other_maximums_.push_back(stored ? *stored : initial_value(column));
  }
}

std::optional<MaxValue> TableRead::find_maximum(Step& step) {
  const std::vector<MaxValueColumn>& columns = cache_.query->max_value_columns();
  const bool counts = cache_.rows_at_position > max_ties_compared_always && !position_->is_closed &&
                      step.environment().now() < cache_.compared + time_between_comparisons;
  cache_.query->maximums(*position_, other_maximums_, counts, statement_);
  records::Arena arena;
  const std::vector<Value> row = query_row(*connection_, statement_.sql, statement_.parameters, arena);
  for (std::size_t index = 1; index < columns.size(); ++index) {
    if (!row[index].is_null()) other_maximums_[index - 1] = columns[index].value_of(row[index]);
  }

  MaxValue maximum = columns.front().value_of(row.front());
  const bool may_have_nulls = position_->value.is_none() && !position_->is_closed;
  if (maximum.is_none() && !may_have_nulls) return std::nullopt;
  if (counts && maximum == position_->value && row.back().text() == DecimalText(cache_.rows_at_position).view()) {
    return std::nullopt;
  }
  return maximum;
}

void TableRead::skip_present_rows(const MaxValue& maximum, Step& step) {
  position_->value = maximum;
  position_->is_closed = cache_.query->is_unique() && !maximum.is_none();
  if (position_->is_closed) return;
  // The ties count as sent, so that one which comes later can be told from them.
  run_query(maximum, step);
  std::vector<Value> row(result_->columns().size());
  for (records::Arena arena; !filter_->has_overflowed() && result_->next(row, arena); arena.clear()) {
    filter_->is_new(row);
  }
  sent_ = filter_->take_change();
}

void TableRead::run_query(const std::optional<MaxValue>& maximum, Step& step) {
  if (maximum) {
    cache_.query->new_rows(*position_, *maximum, statement_);
  } else {
    cache_.query->ordered_new_rows(*position_, statement_);
  }
  result_ = connection_->execute(statement_.sql, statement_.parameters);
  options_.hidden_columns = maximum ? 1 : TableQuery::ordered_extra_columns;
  const std::span<const Column> columns = result_->columns();
  filter_.emplace(*cache_.query, *position_, maximum, columns.first(columns.size() - options_.hidden_columns),
                  step.state());
}

void TableRead::open_output(Step& step) {
  options_.schema.record_name = settings_.selection.table;
  options_.sends_empty_result = false;
  output_.emplace(options_, *result_, static_cast<RowConsumer&>(*this), step.create(), numbering_);
}

bool TableRead::advance(Step& step) {
  step.set_transit_uri(database_.transit_uri());
  if (connection_) {
    connection_->set_limits({step.stop_token(), settings_.timeout});
    if (!std::exchange(has_started_, true)) start(step);
    if (!output_ || output_->read(step)) release_connection();
  }
  const bool is_done = !connection_ && (!output_ || output_->send_rest(step));
  if (position_ && (is_done || has_sent_)) store_position(is_done, step);
  return is_done;
}

void TableRead::store_position(bool is_done, Step& step) {
  if (sent_.value) position_->is_closed = cache_.query->is_unique();
  if (is_done) position_->unsent.reset();
  if (is_done && filter_) {
    cache_.rows_at_position = has_left_rows_ ? 0 : filter_->rows_at_value();
    cache_.compared = step.environment().now();
    if (filter_->has_overflowed()) {
      position_->is_closed = true;
      step.log(LogLevel::warn,
               fmt::format("more than {} rows share the maximum value, so a row that is added later with that same "
                           "value will not be read",
                           max_ties));
    }
  }
  position_->store(std::exchange(sent_, {}), step.state());
  for (std::size_t index = 0; index < other_maximums_.size(); ++index) {
    store_max_value(other_maximums_[index], settings_.selection.table,
                    cache_.query->max_value_columns()[index + 1].name(), step.state());
  }
}

RowConsumer::Verdict TableRead::see(std::span<const Value> row) {
  if (rows_left_ == 0 && (!filter_ || filter_->may_stop_before(row))) {
    has_left_rows_ = filter_.has_value();
    return Verdict::stop;
  }
  if (filter_ && !filter_->is_new(row)) return Verdict::skip;
  if (rows_left_ > 0) --rows_left_;
  return Verdict::write;
}

std::string TableRead::mark() { return filter_ ? filter_->take_change().encode() : std::string(); }

void TableRead::send(FlowFile& flowfile, const ResultFragment& fragment, Step& step) {
  flowfile.set("tablename", settings_.selection.table);
  flowfile.set("querydbtable.row.count", DecimalText(fragment.rows).view());
  if (filter_) {
    if (!has_sent_ && options_.batch_size == 0) find_max_value_attributes();
    for (const auto& [name, value] : max_value_attributes_) flowfile.set(name, value);
    sent_.append(PositionChange::decode(fragment.mark));
    position_->unsent.reset();
    if (fragment.index + 1 < fragment.count.value_or(0)) {
      position_->unsent = {numbering_.id, fragment.index + 1, *fragment.count};
    }
  }
  step.send(flowfile, settings_.success);
  has_sent_ = true;
}

void TableRead::find_max_value_attributes() {
  const std::vector<MaxValueColumn>& columns = cache_.query->max_value_columns();
  for (std::size_t index = 0; index < columns.size(); ++index) {
    const MaxValue& value = index == 0 ? filter_->value() : other_maximums_[index - 1];
    if (!value.is_none())
      max_value_attributes_["maxvalue." + columns[index].name()] = columns[index].attribute_text(value);
  }
}

}  // namespace sluice::sql_module
