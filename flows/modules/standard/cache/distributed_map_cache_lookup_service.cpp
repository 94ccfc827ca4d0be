#include <sluice/flows/modules/standard/cache/cache_client.hpp>
#include <sluice/flows/sdk/charsets.hpp>
#include <sluice/flows/sdk/records/cache_lookup_service.hpp>

namespace sluice::standard_module {
namespace {

constexpr auto character_encoding = "Character Encoding";

class DistributedMapCacheLookupService final : public records::CacheLookupService {
 public:
  explicit DistributedMapCacheLookupService(Setup& setup)
      : cache_name_(setup.text(CacheClient::space_property().name)),
        charset_(read_charset(setup, character_encoding)) {}

  std::optional<records::Value> find(std::string_view key, Step& step, records::Arena& arena) const override {
    const CacheEntry entry = CacheClient::entry_in(cache_name_, key, step);
    if (!entry.exists() || entry.value().empty()) return std::nullopt;
    const Pooled<std::string> buffer;
    return records::Value::string(
        arena.keep(codecs::without_bom(charset_.decode_for_search(entry.value(), *buffer).text)));
  }

 private:
  std::string cache_name_;
  codecs::ContentCharset charset_;
};

}  // namespace

Spec distributed_map_cache_lookup_service_spec() {
  return {
      .type = "DistributedMapCacheLookupService",
      .summary = "Looks keys up in the flow's cache, which PutDistributedMapCache fills.",
      .details =
          "A value is text, and an empty one counts as missing. LookupRecord and LookupAttribute can use it. "
          "They then have one task, and in a cluster they run on the node that holds the cache.",
      .properties = {CacheClient::space_property(),
                     {character_encoding, "The character set of the values.", PropertyType::text, "UTF-8"}},
      .example = R"({"Distributed Cache Service": "customers"})",
      .provides = records::LookupService::kind,
      .create_service = construct_service<DistributedMapCacheLookupService>,
      .nifi = {.old_keys = {{"distributed-map-cache-service", "Distributed Cache Service"}}},
  };
}

}  // namespace sluice::standard_module
