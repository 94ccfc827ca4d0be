#include <algorithm>
#include <vector>

#include <sluice/flows/modules/confluent/schema_cache.hpp>
#include <sluice/flows/modules/confluent/schema_download.hpp>
#include <sluice/flows/sdk/threads.hpp>

namespace sluice::confluent_module {
namespace {

using namespace std::chrono_literals;

/// A caller waits about as long as the fetch has taken so far, within these limits, and only the least once the fetch
/// is older than `patient_age`. The engine's first four tries, after which `--once` gives up, then last five seconds.
constexpr Duration least_wait = 500ms;
constexpr Duration most_wait = 2s;
constexpr Duration patient_age = 5s;
constexpr Duration stop_check_interval = 20ms;

/// Longer than the engine's longest pause after an outage.
constexpr Duration return_time = 30s;

/// How long an expired schema serves after the registry has failed to renew it.
constexpr Duration renewal_interval = 5s;

/// That a schema is unknown is remembered for the cache's lifetime, within these limits.
constexpr Duration least_unknown_lifetime = 1s;
constexpr Duration most_unknown_lifetime = 30s;
constexpr std::size_t max_unknown_entries = 10'000;

/// Damaged messages may each have another id. The registry is asked for 100 unknown ones at once, and then 50 a second.
constexpr Duration unknown_interval = 20ms;
constexpr Duration unknown_burst = 100 * unknown_interval;

}  // namespace

void SchemaCache::start(RegistrySettings settings) {
  thread_ = std::jthread(
      [this, settings = std::move(settings)](const std::stop_token& stop) mutable { work(std::move(settings), stop); });
}

void SchemaCache::stop() {
  thread_ = {};
  const std::scoped_lock lock(mutex_);
  entries_.clear();
  queue_.clear();
  failure_.clear();
  busy_since_ = Clock::time_point::max();
}

std::string SchemaCache::trouble() const {
  const std::scoped_lock lock(mutex_);
  return Clock::now() < trouble_until_ ? failure_ : "";
}

records::SchemaPtr SchemaCache::find(const records::SchemaReference& reference) {
  std::unique_lock lock(mutex_);
  EntryPtr& entry = entries_[reference];
  if (!entry) entry = std::make_shared<Entry>(Entry{.reference = reference});
  entry->last_use = ++uses_;
  // The entry may be evicted while this thread waits, so it takes a reference of its own.
  if (Clock::now() >= entry->expires) return fetch_and_wait(EntryPtr(entry), lock);
  if (!entry->answer.error.empty()) throw Error(entry->answer.error);
  return entry->answer.schema;
}

records::SchemaPtr SchemaCache::fetch_and_wait(const EntryPtr& entry, std::unique_lock<std::mutex>& lock) {
  if (!std::exchange(entry->is_pending, true)) {
    entry->requested = Clock::now();
    // A renewal holds nothing up.
    entry->answer.schema ? queue_.push_back(entry) : queue_.push_front(entry);
    changed_.notify_all();
  }
  const std::uint64_t earlier_answers = entry->answer_count;
  const Clock::time_point deadline = end_of_wait(*entry);
  ++entry->waiters;
  while (entry->is_pending && Clock::now() < deadline && !is_interrupted()) {
    changed_.wait_until(lock, std::min(deadline, Clock::now() + stop_check_interval));
  }
  --entry->waiters;

  if (entry->answer.schema) return entry->answer.schema;
  if (entry->answer_count > earlier_answers) {
    if (!entry->answer.error.empty()) throw Error(entry->answer.error);
    return nullptr;
  }
  if (is_interrupted()) throw Stopped();
  trouble_until_ = Clock::now() + return_time;
  throw Outage(failure_.empty() ? "the schema registry has not answered yet" : failure_);
}

SchemaCache::Clock::time_point SchemaCache::end_of_wait(const Entry& entry) const {
  const Clock::time_point now = Clock::now();
  if (entry.answer.schema) return failure_.empty() ? std::min(entry.requested, busy_since_) + least_wait : now;
  const Duration age = now - entry.requested;
  return now + (failure_.empty() && age < patient_age ? std::clamp(age, least_wait, most_wait) : least_wait);
}

void SchemaCache::work(RegistrySettings settings, const std::stop_token& stop) {
  RegistryClient client(std::move(settings), stop);
  std::unique_lock lock(mutex_);
  while (changed_.wait(lock, stop, [&] { return !queue_.empty(); })) {
    changed_.wait_until(lock, stop, next_fetch_, [] { return false; });
    if (stop.stop_requested()) return;
    const EntryPtr entry = std::move(queue_.front());
    queue_.pop_front();
    busy_since_ = Clock::now();
    lock.unlock();

    Answer answer;
    std::string failure;
    try {
      answer.schema = download_schema(client, entry->reference);
    } catch (const Error& error) {
      answer.error = error.what();
    } catch (const std::exception& error) {
      failure = error.what();
    }

    lock.lock();
    busy_since_ = Clock::time_point::max();
    entry->is_pending = false;
    failure_ = std::move(failure);
    if (failure_.empty()) {
      store(*entry, std::move(answer));
    } else if (entry->answer.schema) {
      entry->expires = Clock::now() + renewal_interval;
    }
    evict(true, capacity_);
    evict(false, max_unknown_entries);
    changed_.notify_all();
  }
}

void SchemaCache::store(Entry& entry, Answer answer) {
  const Clock::time_point now = Clock::now();
  if (entry.waiters == 0 && !entry.answer.schema) entry.kept_until = now + return_time;
  const Duration lifetime =
      answer.schema ? lifetime_ : std::clamp(lifetime_, least_unknown_lifetime, most_unknown_lifetime);
  entry.expires = std::max(now + std::min<Duration>(lifetime, Clock::time_point::max() - now), entry.kept_until);
  if (!answer.schema) next_fetch_ = std::max(next_fetch_, now - unknown_burst) + unknown_interval;
  entry.answer = std::move(answer);
  ++entry.answer_count;
  trouble_until_ = {};
}

/// Removes the entries of one sort that were used longest ago.
void SchemaCache::evict(bool has_schema, std::size_t capacity) {
  if (entries_.size() <= capacity) return;
  const Clock::time_point now = Clock::now();
  std::vector<EntryPtr> candidates;
  for (const auto& [reference, entry] : entries_) {
    const bool is_awaited = entry->is_pending || now < entry->kept_until;
    if ((entry->answer.schema != nullptr) == has_schema && !is_awaited) candidates.push_back(entry);
  }
  if (candidates.size() <= capacity) return;
  const auto kept = candidates.end() - static_cast<std::ptrdiff_t>(capacity);
  std::ranges::nth_element(candidates, kept, {}, [](const EntryPtr& entry) { return entry->last_use; });
  std::for_each(candidates.begin(), kept, [&](const EntryPtr& entry) { entries_.erase(entry->reference); });
}

}  // namespace sluice::confluent_module
