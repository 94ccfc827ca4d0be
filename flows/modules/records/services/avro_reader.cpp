#include <sluice/flows/modules/records/services/avro_layout_cache.hpp>
#include <sluice/flows/sdk/avro.hpp>
#include <sluice/flows/sdk/records.hpp>
#include <sluice/flows/sdk/records/record_reader.hpp>

namespace sluice::records_module {
namespace {

using namespace records;
using records::Record;  // and not sluice::Record

PropertySpec cache_size() { return LayoutCache::tuning_property("Cache Size", "1000"); }

class AvroParser final : public RecordParser {
 public:
  AvroParser(const Content& content, const SchemaPtr& schema, const LayoutCache& layouts, bool is_bare)
      : input_(content) {
    if (!is_bare && formats::avro::Container::starts(content)) {
      container_ = formats::avro::Container::read_header(input_);
      known_ = layouts.get(container_->schema_text);
      stated_ = schema;
    } else if (schema) {
      known_ = layouts.get(schema);
    } else {
      throw Error("it is not an Avro container file; if it has bare datums, give their schema with {}",
                  SchemaAccess::strategy_property);
    }
  }

  bool next(Record& record) override {
    try {
      const bool is_found = container_ ? next_in_block(record) : next_bare(record);
      if (is_found && stated_) resolve_avro(*stated_, record.fields, requires_values_, record.arena);
      count_ += is_found ? 1 : 0;
      return is_found;
    } catch (const Error& error) {
      throw Error("the Avro cannot be read at record {}: {}", count_ + 1, error.what());
    }
  }

  std::uint64_t progress() const override { return input_.offset() + decoder_.work(); }
  std::string location() const override { return {}; }
  SchemaPtr own_schema() override { return known_->layout.schema(); }
  void allow_ragged_rows() override { requires_values_ = false; }

 private:
  bool next_in_block(Record& record) {
    while (block_.count == 0) {
      if (!datums_.empty()) throw Error("it is damaged: a block has bytes after its last record");
      if (input_.is_at_end()) return false;
      block_ = input_.parse([&](std::string_view& in) { return container_->take_block(in); });
      datums_ = block_.datums;
      decoder_.expect(block_.count, datums_.size());
    }
    --block_.count;
    record.fields = decoder_.take(known_->layout, datums_, record.arena);
    return true;
  }

  bool next_bare(Record& record) {
    if (input_.is_at_end()) return false;
    const std::uint64_t start = input_.offset();
    record.fields = input_.parse([&](std::string_view& in) {
      record.arena.clear();
      return decoder_.take(known_->layout, in, record.arena);
    });
    if (input_.offset() == start) throw Error("the schema's records take no bytes, and yet the content has some");
    return true;
  }

  formats::avro::Input input_;
  std::optional<formats::avro::Container> container_;
  std::shared_ptr<const LayoutCache::Entry> known_;
  SchemaPtr stated_;  ///< if a container is read under another schema than its own
  bool requires_values_ = true;
  formats::avro::Decoder decoder_;
  formats::avro::Block block_;
  std::string_view datums_;  ///< the rest of the block's
  std::uint64_t count_ = 0;
};

class AvroReader final : public RecordReader {
 public:
  explicit AvroReader(Setup& setup) : RecordReader(setup, Typing::typed) {
    LayoutCache::warn_if_tuned(setup, cache_size());
  }

 private:
  std::unique_ptr<RecordParser> parser(const FlowFile& flowfile, const SchemaPtr& schema) const override {
    // A datum after a header may happen to begin as a container file does.
    return std::make_unique<AvroParser>(flowfile.content(), schema, layouts_, access().header_bytes() > 0);
  }

  LayoutCache layouts_{false};
};

}  // namespace

Spec avro_reader_spec() {
  Spec spec{
      .type = "AvroReader",
      .summary = "Reads Avro: a container file or, given their schema, bare datums.",
      .details = "See [Record formats](reference/record-formats.md#avro).",
      .properties = SchemaAccess::reader_properties({{"embedded-avro-schema", "Use Embedded Avro Schema"}}),
      .example = "{}",
      .provides = RecordReader::kind,
      .create_service = construct_service<AvroReader>,
  };
  spec.properties.push_back(cache_size());
  spec.properties.push_back(
      {.name = "Fast Reader Enabled",
       .summary = "In NiFi it picks one of two decoders, which give the same records. Sluice has one.",
       .type = PropertyType::boolean,
       .default_value = "true"});
  return spec;
}

}  // namespace sluice::records_module
