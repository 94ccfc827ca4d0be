#pragma once

// One flowfile's lookups in a service that asks a server or the map cache, whose data may change at any moment.
//
// LookupRecord reads a flowfile a second time if a late answer widens the schema. That pass must get the answers of the
// first, or it could need a wider schema again, without end. So all answers are noted in order, and given again.

#include <cstdint>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>

#include <sluice/flows/sdk/records.hpp>
#include <sluice/flows/sdk/records/cache_lookup_service.hpp>
#include <sluice/flows/sdk/records/coordinate_lookup_service.hpp>
#include <sluice/flows/sdk/records/lookup_cache.hpp>
#include <sluice/flows/sdk/spilling_list.hpp>

namespace sluice::records_module {

/// Not thread-safe.
class RemoteLookups {
 public:
  /// The service and the context must outlive it. It asks only once for a key that is among the last `cache_size`.
  RemoteLookups(const records::LookupService& service, records::RecordContext& context, std::uint64_t cache_size);

  /// Call it before each record's lookups. A number that does not rise starts another pass.
  void begin_record(std::uint64_t number);

  /// `key` is not null. For a CoordinateLookupService it is the object with the coordinates. The result points into
  /// `arena`.
  std::optional<records::Value> find(const records::Value& key, const records::ValueFormats& formats,
                                     records::Arena& arena);

 private:
  void open();
  std::string_view key_bytes(const records::Value& key, const records::ValueFormats& formats);
  std::optional<records::Value> look_up(const records::Value& key, std::string_view bytes);
  std::string ask(const records::Value& key, std::string_view bytes);

  const records::LookupService& service_;
  records::RecordContext& context_;
  const records::CacheLookupService* map_cache_;                ///< the service, if it is of that kind
  std::unique_ptr<records::CoordinateLookups> by_coordinates_;  ///< if the service takes those
  std::shared_ptr<const records::LookupTable> table_;           ///< otherwise
  std::stop_token table_stop_;                                  ///< that of the turn in which the table was opened
  records::LookupCache cache_;
  SpillingList answers_;
  std::uint64_t last_number_ = 0;
  bool is_repeating_ = false;
  std::string key_buffer_;
  records::Arena answer_arena_;
};

}  // namespace sluice::records_module
