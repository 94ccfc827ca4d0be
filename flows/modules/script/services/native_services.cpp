#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <unordered_map>
#include <utility>

#include <sluice/flows/modules/script/services/block_writer.hpp>
#include <sluice/flows/modules/script/services/marshalled_block.hpp>
#include <sluice/flows/modules/script/services/native_services.hpp>
#include <sluice/flows/modules/script/services/record_blocks.hpp>
#include <sluice/flows/sdk/records.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::script_module {
namespace {

constexpr std::size_t max_readers = 100;
constexpr std::size_t max_writers = 10'000;
/// Code may keep a writer for a bin of records. It may also have lost it, so only the newest outlast a run.
constexpr std::size_t max_kept_writers = 1000;
/// How much text the schemas may have that a channel remembers.
constexpr ByteSize max_known_schemas = mebibytes(4);

bool flag(const json::Value& request, std::string_view name) {
  const json::Value* const value = request.find(name);
  return value != nullptr && value->is_true();
}

std::string_view text(const json::Value& request, std::string_view name) {
  const json::Value* const value = request.find(name);
  return value != nullptr ? value->text() : "";
}

/// Zero if it is absent, which no reader or writer has.
std::int64_t number(const json::Value& request, std::string_view name) {
  return parse_integer(text(request, name)).value_or(0);
}

FlowFile blank_flowfile() { return {std::make_shared<Traits>(), {}}; }

/// The schemas that have passed between the engine and a worker. One that comes back is the original, with its name in
/// a registry and all else that its text lacks.
class KnownSchemas {
 public:
  json::Value to_json(const records::SchemaPtr& schema) {
    std::string avro = records::to_avro_text(*schema);
    remember(avro, schema);
    return json::Value::string(std::move(avro));
  }

  /// Null for the empty text.
  records::SchemaPtr from_text(std::string_view avro) {
    if (avro.empty()) return nullptr;
    if (const auto found = by_text_.find(avro); found != by_text_.end()) return found->second;
    const records::SchemaPtr schema = records::parse_avro_schema(avro);
    remember(std::string(avro), schema);
    return schema;
  }

 private:
  void remember(const std::string& avro, const records::SchemaPtr& schema) {
    if (text_bytes_ > max_known_schemas.bytes) {
      by_text_.clear();
      text_bytes_ = 0;
    }
    if (by_text_.insert_or_assign(avro, schema).second) text_bytes_ += avro.size();
  }

  std::map<std::string, records::SchemaPtr, std::less<>> by_text_;
  std::size_t text_bytes_ = 0;
};

struct OpenReader {
  std::unique_ptr<records::RecordSource> source;
  records::Record record;
  std::optional<std::string> error;  ///< for the call after the one that gave the last good records
};

constexpr auto uses_spool = [](const auto& id_and_writer) { return id_and_writer.second->uses_spool(); };

struct LastRead {
  std::int64_t id;
  FlowFile subject;
};

template <class Open>
auto& find_open(Open& open, std::int64_t id, std::string_view what) {
  const auto found = open.find(id);
  if (found == open.end()) {
    throw Error("the record {} is closed: it has failed, or has been kept from one trigger to the next", what);
  }
  return found->second;
}

}  // namespace

class NativeServices::Calls {
 public:
  explicit Calls(const Component& component) : component_(component) {}

  ServiceAnswer call(ServiceCall call, Step* step) {
    static constexpr auto methods =
        std::to_array<std::pair<std::string_view, void (Calls::*)()>>({{"read", &Calls::read},
                                                                       {"read_raw", &Calls::read_raw},
                                                                       {"next", &Calls::next},
                                                                       {"writer_schema", &Calls::writer_schema},
                                                                       {"open_writer", &Calls::open_writer},
                                                                       {"write", &Calls::write},
                                                                       {"finish", &Calls::finish},
                                                                       {"close", &Calls::close},
                                                                       {"lookup", &Calls::lookup},
                                                                       {"find_schema", &Calls::find_schema}});
    request_ = json::parse(call.request);
    const std::string_view name = text(request_, "method");
    const auto* const method = std::ranges::find(methods, name, [](const auto& entry) { return entry.first; });
    if (method == methods.end()) throw Error("the engine's services have no method {}", quote(name));
    call_ = std::move(call);
    step_ = step;
    answer_.clear();
    payload_ = {};
    try {
      (this->*method->second)();
    } catch (const Exception&) {
      close();
      call_ = {};
      throw;
    }
    call_ = {};
    return {json::serialize(json::Value(answer_)), payload_};
  }

  void end_run() {
    if (!readers_.empty()) readers_.clear();
    std::erase_if(writers_, uses_spool);
    while (writers_.size() > max_kept_writers) writers_.erase(writers_.begin());
    last_read_.reset();
    spool_.clear();
  }

 private:
  template <class Kind>
  const Kind& service() const {
    const UsedService* const used = component_.find_service(text(request_, "service"));
    const auto* const found = used != nullptr ? dynamic_cast<const Kind*>(used->service.get()) : nullptr;
    if (found == nullptr) throw Error("{} is not a {}", quote(used != nullptr ? used->name : "?"), Kind::kind);
    return *found;
  }

  FlowFile flowfile() const { return call_.flowfile ? *call_.flowfile : blank_flowfile(); }

  void set_flag(std::string_view name, bool is_set) {
    if (is_set) answer_[name] = json::Value::boolean(true);
  }

  void read() {
    if (readers_.size() >= max_readers)
      throw Error("{} record readers are open: close those that are done", max_readers);
    last_read_ = {++last_id_, flowfile()};
    last_read_->subject.set_content(call_.content);
    open_reader(flag(request_, "raw") ? records::RecordReadMode::raw : records::RecordReadMode::conformed);
  }

  void read_raw() {
    if (!last_read_ || last_read_->id != number(request_, "reader"))
      throw Error("only the record reader that was made last can give records that are not converted");
    close();
    open_reader(records::RecordReadMode::raw);
  }

  void open_reader(records::RecordReadMode mode) {
    const auto& [id, subject] = *last_read_;
    OpenReader reader{service<records::RecordReader>().open(subject, mode, step_ ? step_->executor() : nullptr)};
    if (flag(request_, "no_inference")) {
      reader.source->prepare_without_inference();
    } else {
      while (!reader.source->prepare()) {
        if (step_ != nullptr && step_->stop_token().stop_requested()) throw Stopped();
      }
    }
    answer_["reader"] = json::Value::integer(id);
    if (reader.source->schema()) answer_["schema"] = schemas_.to_json(reader.source->schema());
    if (give_block(reader)) readers_.emplace(id, std::move(reader));
  }

  void next() {
    OpenReader& reader = find_open(readers_, number(request_, "reader"), "reader");
    if (reader.error) throw Error(*reader.error);
    if (!give_block(reader)) close();
  }

  /// Returns whether there is more.
  bool give_block(OpenReader& reader) {
    const auto read_one = [&] {
      try {
        return reader.source->next(reader.record);
      } catch (const Error& error) {
        reader.error = records::record_failure_reason(error, reader.source.get());
        return false;
      }
    };
    printer_.clear();
    bool is_verbatim = true;
    while (!printer_.is_full() && read_one()) {
      printer_.add(reader.record.fields, reader.source->schema().get());
      is_verbatim = is_verbatim && reader.record.is_verbatim;
    }
    const bool has_more = printer_.is_full() || reader.error;
    set_flag("more", has_more);
    set_flag("tags", printer_.has_tags());
    set_flag("verbatim", is_verbatim);
    payload_ = printer_.finish();
    return has_more;
  }

  void writer_schema() {
    if (const records::SchemaPtr own = service<records::RecordWriter>().own_schema(flowfile())) {
      answer_["schema"] = schemas_.to_json(own);
    }
  }

  records::RecordWriteMode write_mode() const {
    if (flag(request_, "raw")) return records::RecordWriteMode::raw;
    return flag(request_, "given") ? records::RecordWriteMode::given : records::RecordWriteMode::conformed;
  }

  void open_writer() {
    if (writers_.size() >= max_writers) throw Error("more than {} record writers would be open at once", max_writers);
    if (spool_.size_bytes() > 0 && std::ranges::none_of(writers_, uses_spool)) spool_.clear();
    BlockWriterOptions options{.schema = schemas_.from_text(text(request_, "schema")),
                               .widens = flag(request_, "widens"),
                               .like = schemas_.from_text(text(request_, "like")),
                               .mode = write_mode(),
                               .coerces = flag(request_, "coerces"),
                               .is_verbatim = flag(request_, "verbatim"),
                               .is_single_record = flag(request_, "single")};
    auto writer =
        std::make_unique<BlockWriter>(service<records::RecordWriter>(), flowfile(), std::move(options), spool_);
    answer_["mime_type"] = json::Value::string(give_attributes(*writer)["mime.type"]);
    answer_["writer"] = json::Value::integer(++last_id_);
    writers_.emplace(last_id_, std::move(writer));
  }

  /// Sets them in the answer, and returns them too.
  AttributeMap give_attributes(const BlockWriter& writer) {
    FlowFile target = blank_flowfile();
    writer.set_attributes(target);
    AttributeMap attributes = target.attributes();
    attributes.erase("uuid");
    json::Object object;
    for (const auto& [name, value] : attributes) object[name] = json::Value::string(value);
    answer_["attributes"] = json::Value(std::move(object));
    return attributes;
  }

  void give_bytes(BlockWriter& writer) {
    bytes_ = std::exchange(writer.bytes(), {});
    payload_ = bytes_;
  }

  void write_payload(BlockWriter& writer) const {
    call_.payload.starts_with('[') ? writer.write(call_.payload) : writer.write(block_from_marshal(call_.payload));
  }

  void write() {
    BlockWriter& writer = *find_open(writers_, number(request_, "writer"), "writer");
    write_payload(writer);
    give_bytes(writer);
  }

  void finish() {
    BlockWriter& writer = *find_open(writers_, number(request_, "writer"), "writer");
    if (!call_.payload.empty()) write_payload(writer);
    const bool is_done = writer.finish();
    give_bytes(writer);
    set_flag("more", !is_done);
    if (!is_done) return;
    give_attributes(writer);
    answer_["count"] = json::Value::integer(static_cast<std::int64_t>(writer.count()));
    close();
  }

  void close() {
    readers_.erase(number(request_, "reader"));
    writers_.erase(number(request_, "writer"));
  }

  void lookup() {
    const auto& lookups = service<records::LookupService>();
    if (step_ == nullptr) throw Error("a lookup service of the engine cannot be used while the flow is checked");
    const std::shared_ptr<const records::LookupTable> table = lookups.open(flowfile(), *step_);
    records::Arena arena;
    const std::optional<records::Value> value = table->find(text(request_, "key"), arena);
    set_flag("found", value.has_value());
    if (!value) return;
    std::array members{records::Member{"value", *value}};
    const records::Value object = records::Value::object(members);
    records::SchemaInference inference(records::Typing::typed, {});
    inference.add(object);
    const records::SchemaPtr schema = inference.schema();
    printer_.clear();
    printer_.add(object, schema.get());
    answer_["schema"] = schemas_.to_json(schema);
    set_flag("tags", printer_.has_tags());
    payload_ = printer_.finish();
  }

  void find_schema() {
    const std::string_view name = text(request_, "name");
    const records::SchemaPtr schema = service<records::SchemaRegistry>().find(name);
    if (!schema) throw Error("the registry has no schema named {}", quote(name));
    answer_["schema"] = schemas_.to_json(schema);
  }

  const Component& component_;
  KnownSchemas schemas_;
  BlockPrinter printer_;
  SpillingList spool_;
  std::unordered_map<std::int64_t, OpenReader> readers_;
  std::map<std::int64_t, std::unique_ptr<BlockWriter>> writers_;
  std::int64_t last_id_ = 0;
  std::optional<LastRead> last_read_;

  // Of the current call.
  ServiceCall call_;
  Step* step_ = nullptr;
  json::Value request_;
  json::Object answer_;
  std::string bytes_;
  std::string_view payload_;
};

NativeServices::NativeServices(const Component& component) : calls_(std::make_unique<Calls>(component)) {}

NativeServices::~NativeServices() = default;

ServiceAnswer NativeServices::call(ServiceCall call, Step* step) { return calls_->call(std::move(call), step); }

void NativeServices::end_run() { calls_->end_run(); }

}  // namespace sluice::script_module
