#include <array>

#include <sluice/flows/modules/standard/cache/cache_client.hpp>
#include <sluice/flows/modules/standard/cache/record_key.hpp>
#include <sluice/flows/modules/standard/cache/repeat_finder.hpp>
#include <sluice/flows/sdk/digest.hpp>

namespace sluice::standard_module {
namespace {

using codecs::DigestAlgorithm;

constexpr auto strategy = "Deduplication Strategy";
constexpr auto cache_name = "Distributed Map Cache client";
constexpr auto cache_identifier = "Cache Identifier";
constexpr auto fills_cache = "Cache the Entry Identifier";
constexpr auto include_empty = "Include Zero Record FlowFiles";
constexpr auto hashing = "Record Hashing Algorithm";
constexpr auto filter_type = "Filter Type";
constexpr auto capacity_hint = "Filter Capacity Hint";
constexpr auto certainty = "Bloom Filter Certainty";

/// Comparing a key, or merging one, takes about as long as parsing this many bytes.
constexpr std::uint64_t key_cost_bytes = 64;

struct CacheSettings {
  std::string name;
  std::optional<DigestAlgorithm> hashing;
  std::optional<Expression> identifier;
  bool is_filled = false;
};

struct DeduplicationSettings {
  std::vector<records::RecordPathProperty> paths;
  bool includes_empty;
  Relationship first;
  Relationship duplicate;
  Relationship original;
  std::optional<CacheSettings> cache;
};

/// Writes each record as soon as it knows whether that is a duplicate. If the finder cannot tell for one, it reads on
/// to the end, and writes the rest in a second pass.
class DeduplicationTask final : public records::RecordTask {
 public:
  DeduplicationTask(records::RecordContext& context, const DeduplicationSettings& settings)
      : context_(context),
        settings_(settings),
        key_(settings.paths, context.flowfile(), context.source().schema()),
        firsts_(context.open_output(context.source().schema())),
        duplicates_(context.open_output(context.source().schema())) {}

  bool advance(records::RecordContext& context) override {
    context.count_work(key_cost_bytes);
    is_first_pass_ = is_first_pass_ && RecordTask::advance(context);
    if (is_first_pass_) return true;
    return first_unwritten_ > 0 && (!finder_.resolve() || write_next());
  }

  void take(records::Record& record) override {
    const std::optional<bool> is_duplicate = judge(record);
    if (!is_duplicate && first_unwritten_ == 0) first_unwritten_ = record.number;
    if (first_unwritten_ == 0) {
      (is_duplicate == true ? duplicates_ : firsts_).write(record);
    } else if (is_duplicate == true) {
      finder_.mark(record.number);
    }
  }

  Relationship finish(FlowFile& flowfile, Step& step) override {
    std::vector<std::pair<FlowFile, Relationship>> results;
    for (const auto& [output, relationship] :
         {std::pair(&duplicates_, settings_.duplicate), std::pair(&firsts_, settings_.first)}) {
      if (output->count() == 0 && !settings_.includes_empty) continue;
      output->finish_into(results.emplace_back(step.clone(flowfile), relationship).first);
    }
    // Only now, or the records of a flowfile that fails would be duplicates when it is tried again.
    while (const std::optional<std::string_view> identifier = new_identifiers_.next()) entry(*identifier).write("");
    for (const auto& [result, relationship] : results) step.send(result, relationship);
    return settings_.original;
  }

 private:
  std::optional<bool> judge(records::Record& record) {
    if (!settings_.cache) return add(key_.of(record), record.number);
    const std::string identifier = identifier_of(key_.of(record));
    if (entry(identifier).exists()) return true;
    if (!settings_.cache->is_filled) return false;
    const std::optional<bool> is_duplicate = add(identifier, record.number);
    if (is_duplicate != true) new_identifiers_.append(identifier);
    return is_duplicate;
  }

  // Records may come from untrusted input, so the digest must resist collisions.
  std::optional<bool> add(std::string_view key, std::uint64_t number) {
    return finder_.add(Decoder(codecs::digest_of(DigestAlgorithm::sha256, key).bytes()).uuid(), number);
  }

  std::string identifier_of(std::string_view key) const {
    const CacheSettings& cache = *settings_.cache;
    std::string hash = cache.hashing ? codecs::digest_of(*cache.hashing, key).hexadecimal() : std::string(key);
    if (!cache.identifier) return hash;
    const std::array variables{Variable{"record.hash.value", hash}};
    Scope scope(context_.flowfile());
    scope.variables = variables;
    std::string identifier = cache.identifier->text(scope);
    if (trim(identifier).empty()) throw Error("{} {} is empty", cache_identifier, cache.identifier->source());
    return identifier;
  }

  CacheEntry entry(std::string_view identifier) const {
    return CacheClient::entry_in(settings_.cache->name, identifier, context_.step());
  }

  bool write_next() {
    if (!second_pass_) second_pass_ = context_.source().reopen();
    const std::uint64_t before = second_pass_->progress();
    try {
      if (!second_pass_->next(record_)) return false;
      if (record_.number >= first_unwritten_)
        (finder_.is_repeat(record_.number) ? duplicates_ : firsts_).write(record_);
    } catch (const Error& error) {
      throw Error(records::record_failure_reason(error, second_pass_.get()));
    }
    context_.count_work(second_pass_->progress() - before);
    return true;
  }

  records::RecordContext& context_;
  const DeduplicationSettings& settings_;
  RecordKey key_;
  records::RecordOutput& firsts_;
  records::RecordOutput& duplicates_;
  RepeatFinder finder_;
  SpillingList new_identifiers_;
  bool is_first_pass_ = true;
  std::uint64_t first_unwritten_ = 0;  ///< zero while every record has been written
  std::unique_ptr<records::RecordSource> second_pass_;
  records::Record record_;
};

std::optional<CacheSettings> cache_settings(Setup& setup) {
  if (setup.text(strategy) == "single") {
    for (const char* name : {cache_name, cache_identifier}) {
      if (setup.has(name)) setup.warn(name, fmt::format("it has no effect unless {} is multiple", strategy));
    }
    return std::nullopt;
  }
  CacheSettings cache{.name = setup.text(cache_name), .is_filled = setup.boolean(fills_cache)};
  if (setup.text(hashing) == "SHA-256") cache.hashing = DigestAlgorithm::sha256;
  if (setup.text(hashing) == "SHA-512") cache.hashing = DigestAlgorithm::sha512;
  if (setup.has(cache_identifier)) cache.identifier = setup.expression(cache_identifier);
  return cache;
}

class DeduplicateRecord final : public records::RecordProcessor {
 public:
  explicit DeduplicateRecord(Setup& setup)
      : RecordProcessor(setup),
        settings_{records::RecordPathProperty::dynamic(setup, true),
                  setup.boolean(include_empty),
                  setup.relationship("non-duplicate"),
                  setup.relationship("duplicate"),
                  setup.relationship("original"),
                  cache_settings(setup)} {
    if (setup.text(filter_type) == "bloom-filter") {
      setup.warn(filter_type, "no Bloom filter is used: the result is exact, and memory is bounded all the same");
    }
  }

 private:
  bool allows_guessed_schema() const override { return true; }

  std::unique_ptr<records::RecordTask> task(records::RecordContext& context) const override {
    return std::make_unique<DeduplicationTask>(context, settings_);
  }

  DeduplicationSettings settings_;
};

/// Does all the work on a flowfile in one call, so that the cache changes in the same commit as the flowfile moves, and
/// no other processor changes it in between.
class DeduplicateRecordByCache final : public Plain {
 public:
  explicit DeduplicateRecordByCache(Setup& setup) : processor_(setup) {}

  Relationship process(FlowFile& flowfile, Step& step) const override {
    const std::unique_ptr<Resumable::Job> job = processor_.begin(flowfile, "", step);
    for (;;) {
      if (const std::optional<Relationship> relationship = job->resume(flowfile, step)) return *relationship;
      if (step.stop_token().stop_requested()) throw Stopped();
    }
  }

  bool keeps_state() const override { return true; }
  bool shares_state() const override { return true; }
  bool uses_cache() const override { return true; }

 private:
  DeduplicateRecord processor_;
};

}  // namespace

Spec deduplicate_record_spec() {
  const auto choice = [](const char* name, const char* summary, const char* preset, std::vector<Choice> choices) {
    return PropertySpec{name, summary, PropertyType::choice, preset, false, Expressions::none, std::move(choices)};
  };
  PropertySpec scope = choice(strategy, "Whether to look for duplicates within each flowfile, or in the flow's cache.",
                              "single", {{"single", "Single File"}, {"multiple", "Multiple Files"}});
  scope.dependents = {
      {cache_name, "multiple", true}, {cache_identifier, "multiple", true}, {filter_type, "single", true}};
  return {
      .type = "DeduplicateRecord",
      .summary = "Separates the records that have come before, in the same flowfile or in earlier ones.",
      .details =
          "It compares whole records, or the values at your RecordPaths. Values are compared by their text, so `1.0` "
          "and "
          "`1.00` differ. The order of fields does not matter, and a missing field equals a null one.\n\n"
          "`single` takes bounded memory: past 1.5 million different keys it uses a temporary file and reads the "
          "content again. With `multiple`, a flowfile's new identifiers are held in memory until they commit together "
          "with its move, so split a very large one first. They are never evicted.\n\n"
          "A Bloom filter bounds memory at the price of taking some new records for duplicates. `single` bounds memory "
          "and makes no such mistake, so it meets any capacity and certainty, and the three filter properties change "
          "nothing.",
      .properties =
          {records::record_reader_property(),
           records::record_writer_property(),
           scope,
           {cache_name,
            "For `multiple`. No service is needed. A name given here is a namespace, like `Distributed Cache Service` "
            "of "
            "PutDistributedMapCache."},
           {.name = cache_identifier,
            .summary = "For `multiple`: the record's identifier in the cache. By default it is the variable "
                       "`record.hash.value`, "
                       "the hash of a key such as `city~Oslo`.",
            .expressions = Expressions::flowfile},
           {fills_cache, "For `multiple`: whether to store new identifiers. If not, it only looks them up.",
            PropertyType::boolean, "false"},
           choice(hashing, "For `multiple`: how `record.hash.value` is made of the key.", "SHA-256",
                  {{"none", "None"}, {"SHA-256"}, {"SHA-512"}}),
           {include_empty, "Whether to send a flowfile that has no records.", PropertyType::boolean, "true"},
           choice(filter_type, "Accepted for flows from NiFi. Both give the exact result.", "hash-set",
                  {{"hash-set", "HashSet"}, {"bloom-filter", "BloomFilter"}}),
           {capacity_hint, "Accepted for flows from NiFi. An exact result needs no estimate.", PropertyType::integer,
            "25000"},
           {certainty, "Accepted for flows from NiFi. There are no false positives.", PropertyType::text, "0.10"}},
      .dynamic_properties = PropertySpec{.name = "any name",
                                         .summary = "A [RecordPath](reference/record-path.md) to a value to compare.",
                                         .expressions = Expressions::flowfile},
      .relationships = {{"non-duplicate", "The first record with each key, in their order."},
                        {"duplicate", "The other records."},
                        {"original", "The flowfile, as it came."},
                        {"failure",
                         "A flowfile with a record that cannot be read or written. The cache is unchanged."}},
      .writes = {{"record.count", "How many records it has."},
                 {"mime.type", "The media type of the writer's format."},
                 {"record.error.message", "On a failure: the reason."}},
      .example = R"({"Record Reader": "reader", "Record Writer": "writer", "order": "/id"})",
      .create =
          [](Setup& setup) {
            return setup.text(strategy) == "single" ? construct<DeduplicateRecord>(setup)
                                                    : construct<DeduplicateRecordByCache>(setup);
          },
      .nifi = {.old_keys = {{"bloom-filter-certainty", certainty},
                            {"cache-identifier", cache_identifier},
                            {"deduplication-strategy", strategy},
                            {"distributed-map-cache", cache_name},
                            {"filter-capacity-hint", capacity_hint},
                            {"filter-type", filter_type},
                            {"include-zero-record-flowfiles", include_empty},
                            {"put-cache-identifier", fills_cache},
                            {"record-hashing-algorithm", hashing}},
               .new_keys = {{"Cache Entry Identifier", fills_cache}, {"Distributed Map Cache Client", cache_name}}},
  };
}

}  // namespace sluice::standard_module
