#include <limits>
#include <utility>

#include <sluice/flows/modules/sql/lookup/database_lookup.hpp>
#include <sluice/flows/modules/sql/lookup/key_query.hpp>
#include <sluice/flows/modules/sql/read/property_values.hpp>
#include <sluice/flows/sdk/encoding.hpp>

namespace sluice::sql_module {
namespace {

using records::Arena;
using records::Value;

constexpr auto pool = "Database Connection Pooling Service";
constexpr auto table_name = "Table Name";
constexpr auto key_column = "Lookup Key Column";
constexpr auto cache_size = "Cache Size";
constexpr auto clear_cache = "Clear Cache on Enabled";
constexpr auto cache_expiration = "Cache Expiration";

constexpr ByteSize max_shared_cache_size = mebibytes(64);
constexpr ByteSize max_flowfile_cache_size = mebibytes(16);

LookupNames names_from(const Expression& property, const FlowFile* flowfile) {
  return {property.text(scope_of(flowfile)), property.constant().has_value()};
}

}  // namespace

/// The lookups of one flowfile.
class DatabaseLookup::Table final : public records::LookupTable {
 public:
  Table(const DatabaseLookup& service, const FlowFile* flowfile, Environment& environment, std::stop_token stop)
      : service_(service),
        environment_(environment),
        stop_(std::move(stop)),
        database_(service.pool_->database_for(flowfile)),
        table_(names_from(service.table_, flowfile)),
        columns_(names_from(service.columns_, flowfile)),
        cache_prefix_(
            Encoder().text(service.pool_->database_name(flowfile)).text(table_.text).text(columns_.text).take()) {}

  std::optional<Value> find(std::string_view key, Arena& arena) const override {
    if (trim(key).empty()) return std::nullopt;
    const std::scoped_lock lock(mutex_);
    if (const auto known = answers_.find(key)) return records::unpack_answer(*known, arena);
    const std::string answer = service_.has_cache_ ? ask_through_cache(key) : ask(key);
    answers_.put(key, answer);
    return records::unpack_answer(answer, arena);
  }

 private:
  /// A key that has no row is not cached, so that a new row is found at once.
  std::string ask_through_cache(std::string_view key) const {
    const std::string full_key = cache_prefix_ + std::string(key);
    const TimePoint now = environment_.now();
    std::unique_lock lock(service_.mutex_);
    if (const auto cached = service_.cache_.find(full_key, now)) return std::string(*cached);
    lock.unlock();
    std::string answer = ask(key);
    lock.lock();
    const TimePoint expiry = service_.expiration_ > Duration::zero() ? now + service_.expiration_ : TimePoint::max();
    if (!answer.empty()) service_.cache_.put(full_key, answer, expiry);
    return answer;
  }

  std::string ask(std::string_view key) const {
    const BorrowedConnection connection = database_.borrow({stop_});
    if (!query_) query_.emplace(*connection, table_, columns_, service_.key_column_);
    arena_.clear();
    try {
      const std::optional<Value> row = query_->find(*connection, key, arena_);
      return records::pack_answer(row ? service_.answer_for(*row, arena_) : std::nullopt);
    } catch (const Refusal& refusal) {
      throw Error("cannot look up a key in the table {}: {}", quote(table_.text), refusal.what());
    }
  }

  const DatabaseLookup& service_;
  Environment& environment_;
  const std::stop_token stop_;
  const Database& database_;
  const LookupNames table_;
  const LookupNames columns_;
  const std::string cache_prefix_;

  mutable std::mutex mutex_;
  mutable std::optional<KeyQuery> query_;
  mutable Arena arena_;
  mutable records::LookupCache answers_{std::numeric_limits<std::uint64_t>::max(), max_flowfile_cache_size};
};

DatabaseLookup::DatabaseLookup(Setup& setup, std::string_view columns_property)
    : pool_(setup.service<ConnectionPool>(pool)),
      table_(setup.expression(table_name)),
      columns_(setup.expression(columns_property)),
      key_column_(setup.text(key_column)),
      has_cache_(setup.integer(cache_size) > 0),
      clears_at_start_(setup.boolean(clear_cache)),
      expiration_(setup.has(cache_expiration) ? setup.duration(cache_expiration) : Duration::zero()),
      cache_(static_cast<std::uint64_t>(setup.integer(cache_size)), max_shared_cache_size) {}

void DatabaseLookup::start(Environment& /*environment*/) {
  const std::scoped_lock lock(mutex_);
  if (clears_at_start_) cache_.clear();
}

std::shared_ptr<const records::LookupTable> DatabaseLookup::table(Environment& environment) const {
  return std::make_shared<Table>(*this, nullptr, environment, std::stop_token());
}

std::shared_ptr<const records::LookupTable> DatabaseLookup::open(const FlowFile& flowfile, Step& step) const {
  return std::make_shared<Table>(*this, &flowfile, step.environment(), step.stop_token());
}

Spec DatabaseLookup::complete_spec(Spec own) {
  const std::vector<PropertySpec> first = {
      connection_pool_property(pool),
      {.name = table_name,
       .summary = "The table or view to look in. With `${...}` in it, the value can only be a name.",
       .required = true,
       .expressions = Expressions::flowfile},
      {.name = key_column,
       .summary = "The column that must equal the key. Give it an index.",
       .required = true,
       .expressions = Expressions::environment}};
  const std::vector<PropertySpec> last = {
      {.name = cache_size,
       .summary = "How many of the rows that were found are kept for later flowfiles, in at most 64 MB.",
       .type = PropertyType::integer,
       .default_value = "0",
       .expressions = Expressions::environment,
       .minimum = 0},
      {.name = clear_cache,
       .summary = "Whether the cache is emptied when the service is started again. It never outlasts the process.",
       .type = PropertyType::boolean,
       .default_value = "true"},
      {.name = cache_expiration,
       .summary = "How long a row stays in the cache after it was read. Without it, or with 0, there is no limit.",
       .type = PropertyType::duration,
       .expressions = Expressions::environment}};
  own.properties.insert(own.properties.begin(), first.begin(), first.end());
  own.properties.insert(own.properties.end(), last.begin(), last.end());
  own.details +=
      "\n\nThe key is bound as a parameter. A blank key finds nothing, nor does one that cannot be in the column, such "
      "as `n/a` among integers. Of several rows with the key, one is taken. Within one flowfile the database is asked "
      "once for each key, as long as the answers fit in 16 MB.\n\nWhile the database is down, flowfiles wait in their "
      "queue. If it refuses the query, as for a missing table, the flowfile fails.";
  own.provides = kind;
  own.nifi.old_keys.insert(own.nifi.old_keys.end(), {{"dbrecord-lookup-dbcp-service", pool},
                                                     {"dbrecord-lookup-table-name", table_name},
                                                     {"dbrecord-lookup-key-column", key_column},
                                                     {"dbrecord-lookup-cache-size", cache_size},
                                                     {"dbrecord-lookup-clear-cache-on-enabled", clear_cache}});
  return own;
}

}  // namespace sluice::sql_module
