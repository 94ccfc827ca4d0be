#pragma once

// Remembers a registry's answers, and fetches what it lacks on a thread of its own.
//
// Record readers run on the engine's pool, where nothing may wait for long. So a caller waits only briefly for a fetch,
// and then gets an Outage. The fetch goes on, and its answer is there when the engine tries the flowfile again.

#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <thread>

#include <sluice/flows/modules/confluent/registry_client.hpp>
#include <sluice/flows/sdk/records/schema_reference.hpp>

namespace sluice::confluent_module {

/// find() and trouble() may be called from several threads at once.
class SchemaCache {
 public:
  SchemaCache(std::size_t capacity, Duration lifetime) : capacity_(capacity), lifetime_(lifetime) {}

  void start(RegistrySettings settings);

  /// Ends the fetch that is under way, and forgets everything.
  void stop();

  /// As SchemaRegistry::resolve(). A schema that has expired is still returned while the registry does not answer.
  records::SchemaPtr find(const records::SchemaReference& reference);

  /// Why a caller has lately got an Outage, unless the registry has answered since.
  std::string trouble() const;

 private:
  using Clock = std::chrono::steady_clock;

  /// With neither a schema nor an error, the registry has no such schema.
  struct Answer {
    records::SchemaPtr schema;
    std::string error;
  };

  struct Entry {
    records::SchemaReference reference;
    Answer answer;
    std::uint64_t answer_count = 0;
    Clock::time_point expires;
    Clock::time_point kept_until;  ///< for a caller that has given up waiting, and will come back
    std::uint64_t last_use = 0;

    bool is_pending = false;
    Clock::time_point requested;
    std::size_t waiters = 0;
  };
  using EntryPtr = std::shared_ptr<Entry>;

  records::SchemaPtr fetch_and_wait(const EntryPtr& entry, std::unique_lock<std::mutex>& lock);
  Clock::time_point end_of_wait(const Entry& entry) const;
  void work(RegistrySettings settings, const std::stop_token& stop);
  void store(Entry& entry, Answer answer);
  void evict(bool has_schema, std::size_t capacity);

  const std::size_t capacity_;
  const Duration lifetime_;

  mutable std::mutex mutex_;
  std::condition_variable_any changed_;
  std::map<records::SchemaReference, EntryPtr> entries_;
  std::uint64_t uses_ = 0;
  std::deque<EntryPtr> queue_;
  Clock::time_point busy_since_ = Clock::time_point::max();  ///< when the fetch under way began
  Clock::time_point next_fetch_;                             ///< after many unknown schemas, the next must wait
  std::string failure_;                                      ///< of the last fetch
  Clock::time_point trouble_until_;

  std::jthread thread_;  ///< declared last, so that it ends first
};

}  // namespace sluice::confluent_module
