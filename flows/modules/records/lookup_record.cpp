#include <algorithm>

#include <sluice/flows/modules/records/remote_lookups.hpp>
#include <sluice/flows/sdk/cache_reader.hpp>
#include <sluice/flows/sdk/records.hpp>
#include <sluice/flows/sdk/records/lookup_service.hpp>
#include <sluice/flows/sdk/records/reader_selector.hpp>
#include <sluice/flows/sdk/records/record_path_property.hpp>
#include <sluice/flows/sdk/records/reshaping_task.hpp>

namespace sluice::records_module {
namespace {

using namespace records;
using records::Record;  // and not sluice::Record

constexpr auto lookup_service = "Lookup Service";
constexpr auto root_path = "Root Record Path";
constexpr auto routing_strategy = "Routing Strategy";
constexpr auto to_success = "route-to-success";
constexpr auto result_contents = "Record Result Contents";
constexpr auto entire_record = "insert-entire-record";
constexpr auto update_strategy = "Record Update Strategy";
constexpr auto use_property = "use-property";
constexpr auto result_path = "Result RecordPath";
constexpr auto cache_size = "Cache Size";

struct LookupSettings {
  std::shared_ptr<LookupService> service;
  std::vector<RecordPathProperty> keys;
  bool replaces_keys = false;
  bool inserts_fields = false;
  std::uint64_t cached_keys = 0;
  bool takes_coordinates = false;  ///< the service is a CoordinateLookupService
  bool reads_cache = false;        ///< it is a CacheLookupService
  std::optional<RecordPathProperty> root;
  std::optional<RecordPathProperty> result;
  std::vector<Relationship> relationships;  ///< for matched records first, and for the others last
};

class LookupTask final : public ReshapingTask {
 public:
  LookupTask(RecordContext& context, std::vector<Destination> destinations, const LookupSettings& settings,
             const ValueFormats& formats)
      : ReshapingTask(context, std::move(destinations)),
        settings_(settings),
        formats_(formats),
        type_(record_type(context.source().schema())),
        keys_(record_paths_of(settings.keys, context.flowfile())),
        root_(settings.root ? settings.root->of(context.flowfile()) : RecordPath("/")) {
    if (settings.result) result_ = settings.result->of(context.flowfile());
    if (settings.service->blocks() || settings.reads_cache) {
      remote_.emplace(*settings.service, context, settings.cached_keys);
    } else {
      table_ = settings.service->open(context.flowfile(), context.step());
    }
  }

  LookupTask(const LookupTask& task, RecordContext& context)
      : ReshapingTask(context),
        settings_(task.settings_),
        formats_(task.formats_),
        table_(task.table_),
        type_(task.type_),
        keys_(task.keys_),
        root_(task.root_),
        result_(task.result_),
        has_added_field_(task.has_added_field_) {}

 private:
  std::unique_ptr<ReshapingTask> fork() const override {
    return remote_ ? nullptr : std::make_unique<LookupTask>(*this, context());
  }

  void reshape(Record& record) override {
    if (remote_) remote_->begin_record(record.number);
    const PathSubject whole(record.fields, &type_, record.arena);
    is_changed_ = false;
    const Matches roots = root_.find(whole);
    bool is_matched = !roots.empty();
    for (const Match* root : roots) {
      Value part = root->value;
      const std::span<Value> each = part.kind() == Kind::array ? part.elements() : std::span(&part, 1);
      const Type* type = root->type != nullptr ? option_for(*root->type, part) : nullptr;
      if (type != nullptr && type->kind == TypeKind::array) type = &type->items.front();
      for (Value& one : each)
        is_matched = one.kind() == Kind::object && enrich({one, type, record.arena}) && is_matched;
      if (is_changed_ && part.kind() == Kind::object) whole.assign(*root, part);
    }
    // A record that found nothing gets a null in the field that the others of its flowfile have gained.
    const bool lacks_field = has_added_field_ && settings_.relationships.size() == 1;
    record.is_verbatim = record.is_verbatim && !is_changed_ && !lacks_field;
    write(is_matched ? 0 : settings_.relationships.size() - 1, record);
  }

  std::optional<Value> find(const Value& key, Arena& arena) {
    return remote_ ? remote_->find(key, formats_, arena)
                   : table_->find(records::to_text(key, formats_, buffer_), arena);
  }

  /// Looks up what the paths select, if that is one value for each.
  std::optional<Value> find_selected(const PathSubject& subject) {
    const std::span<Member> coordinates = subject.arena().make<Member>(keys_.size());
    for (std::size_t index = 0; index < keys_.size(); ++index) {
      const Matches keys = keys_[index].find(subject);
      if (keys.size() != 1 || keys.front()->value.is_null()) return std::nullopt;
      coordinates[index] = {settings_.keys[index].name(), keys.front()->value};
    }
    return find(settings_.takes_coordinates ? Value::object(coordinates) : coordinates.front().value, subject.arena());
  }

  std::optional<Value> find_only_key(const Value& key, Arena& arena) {
    if (key.is_null()) return std::nullopt;
    Member coordinate{CoordinateLookups::only_key, key};
    return find(settings_.takes_coordinates ? Value::object({&coordinate, 1}) : key, arena);
  }

  /// Returns whether it found all that it looked for.
  bool enrich(const PathSubject& subject) {
    if (settings_.replaces_keys) return replace_keys(subject);
    const std::optional<Value> found = find_selected(subject);
    if (!found || !result_) return found.has_value();
    for (const Match* target : result_->find(subject)) {
      Value value = *found;
      if (settings_.inserts_fields && value.kind() == Kind::object && target->value.kind() == Kind::object) {
        value = target->value;
        for (const Member& member : found->members()) subject.arena().set(value, member.name, member.value);
      }
      put(subject, *target, value);
    }
    return true;
  }

  bool replace_keys(const PathSubject& subject) {
    bool has_all = true;
    for (const RecordPath& path : keys_) {
      const Matches keys = path.find(subject);
      has_all = has_all && !keys.empty();
      for (const Match* key : keys) {
        const std::optional<Value> found = find_only_key(key->value, subject.arena());
        if (found) put(subject, *key, *found);
        has_all = has_all && found.has_value();
      }
    }
    return has_all;
  }

  void put(const PathSubject& subject, const Match& target, const Value& value) {
    if (target.position == Match::Position::root && value.kind() != Kind::object) {
      throw Error("the service gives text, which cannot take the place of the record: name a field in {}", result_path);
    }
    subject.assign(target, value);
    is_changed_ = true;
    if (has_added_field_ || target.type != nullptr) return;
    if (is_fork()) throw Error("the first field that is added changes how later records are written");
    has_added_field_ = true;
  }

  const LookupSettings& settings_;
  const ValueFormats& formats_;
  std::optional<RemoteLookups> remote_;       ///< for a service that blocks
  std::shared_ptr<const LookupTable> table_;  ///< for any other
  Type type_;
  std::vector<RecordPath> keys_;
  RecordPath root_;
  std::optional<RecordPath> result_;
  std::string buffer_;
  bool is_changed_ = false;
  bool has_added_field_ = false;  ///< to the reader's schema, in any record so far
};

class LookupRecord final : public RecordProcessor, public CacheReader {
 public:
  explicit LookupRecord(Setup& setup)
      : RecordProcessor(setup),
        settings_{setup.service<LookupService>(lookup_service), RecordPathProperty::dynamic(setup),
                  setup.text(update_strategy) != use_property, setup.text(result_contents) != entire_record,
                  static_cast<std::uint64_t>(setup.integer(cache_size))} {
    settings_.takes_coordinates = dynamic_cast<const CoordinateLookupService*>(settings_.service.get()) != nullptr;
    settings_.reads_cache = dynamic_cast<const CacheLookupService*>(settings_.service.get()) != nullptr;
    if (setup.has(root_path)) settings_.root.emplace(setup, root_path);
    if (setup.has(result_path)) settings_.result.emplace(setup, result_path);
    if (settings_.replaces_keys && settings_.result) {
      setup.warn(result_path, fmt::format("it has no effect unless {} is {}", update_strategy, use_property));
    }
    for (const RecordPathProperty& key : settings_.keys) {
      if (settings_.replaces_keys || settings_.takes_coordinates || key.name() == "key") continue;
      setup.refuse(key.name(), "the service takes only \"key\"");
    }
    settings_.relationships = setup.text(routing_strategy) == to_success
                                  ? std::vector{setup.relationship("success")}
                                  : std::vector{setup.relationship("matched"), setup.relationship("unmatched")};
  }

  OutsideAccess outside_access() const override {
    return settings_.service->blocks() ? OutsideAccess::reads : OutsideAccess::none;
  }
  bool reads_cache() const override { return settings_.reads_cache; }

 private:
  std::unique_ptr<RecordTask> task(RecordContext& context) const override {
    std::vector<ReshapingTask::Destination> destinations;
    destinations.reserve(settings_.relationships.size());
    for (const Relationship relationship : settings_.relationships)
      destinations.push_back({relationship, context.source().schema()});
    return std::make_unique<LookupTask>(context, std::move(destinations), settings_,
                                        reader_for(reader(), context.flowfile()).formats());
  }

  bool allows_guessed_schema() const override { return !settings_.service->blocks() && !settings_.reads_cache; }

  LookupSettings settings_;
};

PropertySpec choice(const char* name, const char* summary, std::vector<Choice> choices) {
  return {name, summary, PropertyType::choice, choices.front().value, false, Expressions::none, std::move(choices)};
}

}  // namespace

Spec lookup_record_spec() {
  return {
      .type = "LookupRecord",
      .summary = "Looks up a value of each record in a lookup service, and adds the result or routes by it.",
      .details =
          "A record is matched if all its lookups find something. A null key finds nothing. See "
          "[RecordPath](reference/record-path.md).\n\nWhile a service's server is down, flowfiles wait in their queue. "
          "Such a service gets a date or a time as `2024-03-01 14:30:00`, whatever the reader's formats.\n\nA "
          "RestLookupService, a ScriptedLookupService or a service from a NAR gets one key for each dynamic property, "
          "under "
          "its name and with the value's own type.",
      .properties =
          {record_reader_property(),
           record_writer_property(),
           lookup_service_property(lookup_service),
           {.name = root_path,
            .summary = "Selects records within each record. The other paths then start at each of those.",
            .expressions = Expressions::flowfile},
           choice(routing_strategy, "Whether matched and unmatched records go to separate relationships.",
                  {{to_success, "Route to 'success'"},
                   {"route-to-matched-unmatched", "Route to 'matched' or 'unmatched'"}}),
           choice(result_contents,
                  "Whether a record that is found replaces the one at the result's path, or adds its fields to it.",
                  {{entire_record, "Insert Entire Record"}, {"record-fields", "Insert Record Fields"}}),
           choice(update_strategy, "Whether the result goes to `Result RecordPath`, or replaces its key.",
                  {{use_property, "Use \"Result RecordPath\" Property"},
                   {"replace-existing-values", "Replace Existing Values"}}),
           {.name = result_path,
            .summary = "The field to set to the result. Without it, records are only routed.",
            .expressions = Expressions::flowfile},
           {.name = cache_size,
            .summary = "For a service that asks a server: how many answers are kept while one flowfile is read, in at "
                       "most 32 MB. The database services do that by themselves.",
            .type = PropertyType::integer,
            .default_value = "0",
            .expressions = Expressions::environment,
            .minimum = 0}},
      .dynamic_properties =
          PropertySpec{.name = "`key`, or any names when values are replaced or the service takes several",
                       .summary = "A RecordPath to the value to look up.",
                       .expressions = Expressions::flowfile},
      .relationships = {{"success", "All records, under `route-to-success`.", true},
                        {"matched", "The matched records, if there are any; also a flowfile with no records.", true},
                        {"unmatched", "The others, if there are any.", true},
                        {"failure",
                         "The unchanged flowfile, if a record cannot be read or written, or a lookup is refused."}},
      .writes = {{"record.count", "How many records it has."},
                 {"mime.type", "The media type of the writer's format."},
                 {"record.error.message", "On a failure: the reason."}},
      .example = R"({"Record Reader": "reader", "Record Writer": "writer", "Lookup Service": "countries",
                     "key": "/code", "Result RecordPath": "/country"})",
      .create = construct<LookupRecord>,
      .nifi = {.old_keys = {{"lookup-service", "Lookup Service"},
                            {"record-path-lookup-miss-result-cache-size", "Cache Size"},
                            {"record-update-strategy", "Record Update Strategy"},
                            {"result-contents", "Record Result Contents"},
                            {"result-record-path", "Result RecordPath"},
                            {"routing-strategy", "Routing Strategy"}}},
  };
}

}  // namespace sluice::records_module
