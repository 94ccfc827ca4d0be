#include <algorithm>
#include <utility>

#include <sluice/flows/modules/sql/pool/pooled_database.hpp>

namespace sluice::sql_module {
namespace {

using namespace std::chrono_literals;

/// How often a borrower that waits looks at what the others do.
constexpr Duration look_period = 250ms;
/// A borrower may rightly compute for a moment between two calls.
constexpr Duration least_stall_time = 2s;
/// When a wait for a connection starts to show as trouble, if all are unused and if some are at work.
constexpr Duration stalled_wait_trouble_time = 5s;
constexpr Duration busy_wait_trouble_time = 60s;
/// A processor in an outage tries again sooner, so a failure that is older concerns no one any more.
constexpr Duration failure_lifetime = 30s;
/// A lookup borrows for each key, and a check each time would double its round trips.
constexpr Duration validation_lifetime = 500ms;
constexpr Duration validation_timeout = 10s;

}  // namespace

PooledDatabase::PooledDatabase(std::unique_ptr<Driver> driver, std::string transit_uri, PoolSettings settings)
    : driver_(std::move(driver)),
      transit_uri_(std::move(transit_uri)),
      settings_(std::move(settings)),
      pool_(settings_.limits,
            {.open = [this](const std::stop_token& stop) { return open(stop); },
             .is_usable = [this](Client& client, const std::stop_token& stop) { return is_usable(client, stop); },
             .reset =
                 [](Client& client) {
                   if (client.connection->is_in_transaction()) client.connection->rollback();
                   return !client.is_retired && !client.connection->is_broken();
                 }}) {}

BorrowedConnection PooledDatabase::borrow_as(std::uint64_t owner, CallLimits limits) const {
  const Clock::time_point start = Clock::now();
  const auto keeps_waiting = [&] {
    note_wait(start);
    return true;
  };
  Pool<Client>::Loan client = pool_.borrow(limits.stop, look_period, keeps_waiting, owner);
  Connection* const connection = client->connection.get();
  connection->set_limits(std::move(limits));
  const std::scoped_lock lock(mutex_);
  failure_.cause.clear();
  const auto loan = loans_.insert(loans_.end(), {std::move(client)});
  return {connection, [self = shared_from_this(), loan](Connection*) { self->give_back(loan); }};
}

void PooledDatabase::retire(const Connection& connection) const {
  const std::scoped_lock lock(mutex_);
  for (const Loan& loan : loans_) {
    if (loan.client->connection.get() == &connection) loan.client->is_retired = true;
  }
}

void PooledDatabase::give_back(std::list<Loan>::iterator loan) const {
  Pool<Client>::Loan client;  // returned after the lock is released, since a rollback may wait
  const std::scoped_lock lock(mutex_);
  if (!loan->counts) pool_.set_max_open(settings_.limits.max_open + --uncounted_);
  client = std::move(loan->client);
  loans_.erase(loan);
}

std::unique_ptr<PooledDatabase::Client> PooledDatabase::open(const std::stop_token& stop) const {
  auto client = std::make_unique<Client>();
  try {
    client->connection = watch_connection(driver_->connect(stop), client->calls);
    validate(*client, stop);
    return client;
  } catch (const Stopped&) {
    throw;
  } catch (const Exception& error) {
    std::string cause = error.what();
    if (client->connection) cause = fmt::format("the validation query has failed on {}: {}", transit_uri_, cause);
    const std::scoped_lock lock(mutex_);
    if (uncounted_ > 0) cause += "; the pool's other connections are held by processors that wait under back pressure";
    failure_ = {cause, Clock::now()};
    throw ConnectionFailure(cause);
  }
}

void PooledDatabase::validate(Client& client, const std::stop_token& stop) const {
  if (settings_.validation_query.empty()) return;
  client.connection->set_limits({stop, validation_timeout});
  client.connection->run(settings_.validation_query);
  client.validated = Clock::now();
}

bool PooledDatabase::is_usable(Client& client, const std::stop_token& stop) const {
  if (client.connection->is_broken()) return false;
  try {
    if (Clock::now() - client.validated >= validation_lifetime) validate(client, stop);
    return true;
  } catch (const Stopped&) {
    throw;
  } catch (const Exception&) {
    return false;  // if a new connection fails too, open() says why
  }
}

void PooledDatabase::note_wait(Clock::time_point start) const {
  const std::scoped_lock lock(mutex_);
  const Clock::time_point now = Clock::now();
  Clock::time_point last_use;
  std::size_t counted = 0;
  for (Loan& loan : loans_) {
    if (!loan.counts) continue;
    const std::uint64_t calls = loan.client->calls.load(std::memory_order_relaxed);
    if (std::exchange(loan.seen_calls, calls) != calls || calls % 2 == 1 || !loan.unused_since) loan.unused_since = now;
    last_use = std::max(last_use, *loan.unused_since);
    ++counted;
  }
  // With fewer, a connection is just being opened or returned.
  const Duration unused = counted >= settings_.limits.max_open ? now - last_use : Duration::zero();

  if (settings_.stall_time && unused >= std::max(*settings_.stall_time, least_stall_time)) {
    std::ranges::find(loans_, true, &Loan::counts)->counts = false;
    pool_.set_max_open(settings_.limits.max_open + ++uncounted_);
  } else if (unused >= stalled_wait_trouble_time) {
    shortage_ = {fmt::format("a processor waits for a connection to {}, and all that the pool may open are held by "
                             "processors that wait too, as a query does under back pressure; raise Max Total "
                             "Connections, or give Max Wait Time a short limit",
                             transit_uri_),
                 now};
  } else if (now - start >= busy_wait_trouble_time) {
    shortage_ = {fmt::format("a processor has waited for over {} for a connection to {}, since all are in use; raise "
                             "Max Total Connections",
                             to_text(busy_wait_trouble_time), transit_uri_),
                 now};
  }
}

void PooledDatabase::close() {
  pool_.close();
  const std::scoped_lock lock(mutex_);
  failure_ = shortage_ = {};
}

std::string PooledDatabase::trouble() const {
  const std::scoped_lock lock(mutex_);
  const Clock::time_point now = Clock::now();
  if (!failure_.cause.empty() && now - failure_.seen < failure_lifetime) return failure_.cause;
  return now - shortage_.seen < 4 * look_period ? shortage_.cause : "";
}

}  // namespace sluice::sql_module
