#include <algorithm>

#include <sluice/flows/records/avro/binary.hpp>
#include <sluice/flows/records/avro/container.hpp>
#include <sluice/flows/records/avro/decoder.hpp>
#include <sluice/flows/records/avro/layout_cache.hpp>
#include <sluice/flows/records/coercion.hpp>
#include <sluice/flows/records/reader.hpp>

namespace sluice {
namespace {

using namespace records;

PropertySpec cache_size() { return avro::LayoutCache::tuning_property("Cache Size", "1000"); }

/// Content that is read in parts whose sizes show only as they are parsed.
class Input {
 public:
  explicit Input(Content content) : content_(std::move(content)) {}

  std::uint64_t offset() const { return offset_; }
  bool is_at_end() const { return offset_ == content_.size(); }

  /// Calls `take` with the bytes at hand, and again with more for as long as it throws CutShort. What it returns may
  /// point into them until the next call.
  template <class Take>
  auto parse(Take take) {
    for (;;) {
      std::string_view in = rest_;
      try {
        auto result = take(in);
        offset_ += rest_.size() - in.size();
        rest_ = in;
        return result;
      } catch (const avro::CutShort& cut) {
        if (cut.missing_bytes > content_.size() - offset_ - rest_.size()) throw;
        fill(rest_.size() + cut.missing_bytes);
      }
    }
  }

 private:
  static constexpr std::uint64_t least_bytes = kibibytes(256).bytes;
  static constexpr std::uint64_t most_bytes = std::max(avro::max_block_size.bytes, max_record_size.bytes) + 64;

  void fill(std::uint64_t needed) {
    if (needed > most_bytes) throw Error("a header or record takes more than {}", to_text(max_record_size));
    const std::uint64_t wanted = std::max({needed, least_bytes, std::uint64_t{2} * rest_.size()});
    buffer_.resize(std::min({wanted, most_bytes, content_.size() - offset_}));
    content_.read(offset_, buffer_);
    rest_ = buffer_;
  }

  Content content_;
  std::uint64_t offset_ = 0;
  std::string buffer_;
  std::string_view rest_;
};

class AvroParser final : public Parser {
 public:
  AvroParser(const Content& content, const SchemaPtr& schema, const avro::LayoutCache& layouts) : input_(content) {
    if (content.part(0, avro::container_magic.size()).text() == avro::container_magic) {
      std::string text;
      try {
        container_ = input_.parse([&](std::string_view& in) { return avro::Container::take_header(in, text); });
      } catch (const Outage&) {
        throw;
      } catch (const Error& error) {
        throw Error("the Avro file's header cannot be read: {}", error.what());
      }
      known_ = layouts.get(text);
    } else if (schema) {
      known_ = layouts.get(to_avro_text(*schema));
    } else {
      throw Error("it is not an Avro container file; if it has bare datums, give their schema with {}",
                  SchemaAccess::strategy_property);
    }
  }

  bool next(Record& record) override {
    try {
      const bool is_found = container_ ? next_in_block(record) : next_bare(record);
      count_ += is_found ? 1 : 0;
      return is_found;
    } catch (const Outage&) {
      throw;
    } catch (const Error& error) {
      throw Error("the Avro cannot be read at record {}: {}", count_ + 1, error.what());
    }
  }

  std::uint64_t progress() const override { return input_.offset() + decoder_.work(); }
  std::string place() const override { return {}; }
  SchemaPtr own_schema() override { return known_->layout.schema(); }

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

  Input input_;
  std::optional<avro::Container> container_;
  std::shared_ptr<const avro::LayoutCache::Entry> known_;
  avro::Decoder decoder_;
  avro::Block block_;
  std::string_view datums_;  ///< the rest of the block's
  std::uint64_t count_ = 0;
};

class AvroReader final : public RecordReader {
 public:
  explicit AvroReader(Setup& setup) : RecordReader(setup, Typing::typed) {
    avro::LayoutCache::warn_if_tuned(setup, cache_size());
  }

 private:
  std::unique_ptr<Parser> parser(const FlowFile& flowfile, const SchemaPtr& schema) const override {
    return std::make_unique<AvroParser>(flowfile.content(), schema, layouts_);
  }

  avro::LayoutCache layouts_{false};
};

}  // namespace

Spec avro_reader_spec() {
  Spec spec{
      .type = "AvroReader",
      .summary = "Reads Avro: a container file or, given their schema, bare datums.",
      .details = "See [records.md](records.md#avro).",
      .properties = SchemaAccess::properties({{"embedded-avro-schema", "Use Embedded Avro Schema"}}),
      .example = "{}",
      .provides = RecordReader::kind,
      .create_service = construct_service<AvroReader>,
  };
  spec.properties.push_back(cache_size());
  return spec;
}

}  // namespace sluice
