#include <algorithm>

#include <sluice/flows/modules/standard/cache/cache_client.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::standard_module {
namespace {

constexpr auto max_entry = "Max cache entry size";

/// An entry passes through memory whole.
constexpr ByteSize largest_entry = mebibytes(64);

class PutDistributedMapCache final : public CacheClient {
 public:
  explicit PutDistributedMapCache(Setup& setup)
      : CacheClient(setup),
        replaces_(setup.text("Cache update strategy") == "replace"),
        max_size_(std::min(setup.size(max_entry), largest_entry)),
        success_(setup.relationship("success")) {
    if (setup.size(max_entry) > largest_entry) {
      setup.warn(max_entry, fmt::format("content of more than {} will fail all the same", to_text(largest_entry)));
    }
  }

 private:
  Relationship use_cache(const std::string& identifier, FlowFile& flowfile, Step& step) const override {
    if (flowfile.size() == 0) return step.fail("it has no content to put into the cache");
    if (flowfile.size() > max_size_.bytes) {
      return step.fail(fmt::format("its {} bytes are more than the {} that a cache entry may have; see {}",
                                   flowfile.size(), to_text(max_size_), max_entry));
    }
    CacheEntry entry = look_up(identifier, step);
    if (entry.exists() && !replaces_) {
      flowfile.set("cached", "false");
      return step.fail(fmt::format("the cache has an entry {} already, which is kept", quote(identifier)));
    }
    entry.write(step.read(flowfile));
    flowfile.set("cached", "true");
    return success_;
  }

  bool replaces_;
  ByteSize max_size_;
  Relationship success_;
};

}  // namespace

Spec put_distributed_map_cache_spec() {
  return {
      .type = "PutDistributedMapCache",
      .summary = "Stores a flowfile's content in the flow's cache, for FetchDistributedMapCache.",
      .details =
          "The cache is in the data directory. An entry and its flowfile's move are one commit, and no entry is ever "
          "evicted.",
      .properties = {{.name = CacheClient::identifier_property,
                      .summary = "The key to store it under.",
                      .required = true,
                      .expressions = Expressions::flowfile},
                     CacheClient::space_property(),
                     {.name = "Cache update strategy",
                      .summary = "If the key is taken: `replace` the entry, or keep it and fail the flowfile.",
                      .type = PropertyType::choice,
                      .default_value = "replace",
                      .choices = {{"replace", "Replace if present"}, {"keeporiginal", "Keep original"}}},
                     {max_entry, "Larger content fails, as does any of more than 64 MB.", PropertyType::size, "1 MB"}},
      .relationships = {{"success", "Flowfiles whose content was stored."},
                        {"failure", "The key or the content is empty, the content too large, or the old entry kept."}},
      .writes = {{"cached", "`true`, or `false` if the old entry was kept."}},
      .example = R"({"Cache Entry Identifier": "${customer.id}"})",
      .create = construct<PutDistributedMapCache>,
      .nifi = {.new_keys = {{"Cache Update Strategy", "Cache update strategy"},
                            {"Max Cache Size", "Max cache entry size"}}},
  };
}

}  // namespace sluice::standard_module
