// A reader, a writer, a lookup service and processors that are written as a plugin's would be, from the public headers.

#include <algorithm>
#include <memory>
#include <optional>
#include <string>

#include <gmock/gmock.h>

#include <sluice/flows/sdk/records.hpp>
#include <sluice/processor.hpp>

#include "tests/support/simulated_flow.hpp"

namespace sluice {
namespace {

using records::Value;
using ::testing::ElementsAre;

/// Each word of the content is a record with the field `word`.
class WordParser final : public records::RecordParser {
 public:
  explicit WordParser(const Content& content) : text_(content.text()) {}

  bool next(records::Record& record) override {
    if (offset_ >= text_.size()) return false;
    const std::string_view word = std::string_view(text_).substr(offset_, text_.find(' ', offset_) - offset_);
    offset_ += word.size() + 1;
    record.fields = Value::object({});
    record.arena.set(record.fields, "word", Value::string(word));
    return true;
  }
  std::uint64_t progress() const override { return offset_; }
  std::string location() const override { return {}; }

 private:
  std::string text_;
  std::size_t offset_ = 0;
};

class WordReader final : public records::RecordReader {
 public:
  explicit WordReader(Setup& setup) : RecordReader(setup, records::Typing::textual) {}

  std::unique_ptr<records::RecordParser> parser(const FlowFile& flowfile, const records::SchemaPtr&) const override {
    return std::make_unique<WordParser>(flowfile.content());
  }
};

/// Prints `name=value;` for each field.
class PairPrinter final : public records::RecordPrinter {
 public:
  void print(const records::Record& record, std::string& out) override {
    for (const auto& [name, value] : record.fields.members()) out += fmt::format("{}={};", name, value.text());
  }
  std::string mime_type() const override { return "text/x-pairs"; }
};

class PairWriter final : public records::RecordWriter {
 public:
  explicit PairWriter(Setup& setup) : RecordWriter(setup) {}

  std::unique_ptr<records::RecordPrinter> printer(const FlowFile&, const records::SchemaPtr&) const override {
    return std::make_unique<PairPrinter>();
  }
};

/// Computes the length of a key that has more than one byte.
class LengthLookup final : public records::LookupService {
 public:
  explicit LengthLookup(Setup& /*setup*/) {}

  std::shared_ptr<const records::LookupTable> table(Environment&) const override { return std::make_shared<Lengths>(); }

 private:
  struct Lengths final : records::LookupTable {
    std::optional<Value> find(std::string_view key, records::Arena& arena) const override {
      return key.size() > 1 ? std::optional(arena.integer(std::ssize(key))) : std::nullopt;
    }
  };
};

/// Numbers the records, drops the word `skip`, fails on `bad`, and adds what a lookup service has for the others.
class Annotate final : public records::RecordTransformer {
 public:
  explicit Annotate(Setup& setup)
      : RecordTransformer(setup), lookup_(setup.service<records::LookupService>("Lookup Service")) {}

  Transform transform_for(records::RecordContext& context) const override {
    return [table = lookup_->table(context.step().environment()), count = 0](records::Record& record) mutable {
      const std::string_view word = record.fields.find("word")->text();
      if (word == "bad") throw Error("that word is not allowed");
      if (word == "skip") return false;
      record.arena.set(record.fields, "n", record.arena.integer(++count));
      if (const auto found = table->find(word, record.arena)) record.arena.set(record.fields, "found", *found);
      return true;
    };
  }

 private:
  std::shared_ptr<records::LookupService> lookup_;
};

/// Uses a reader and a writer without the base of the record processors.
class FirstRecord final : public Plain {
 public:
  explicit FirstRecord(Setup& setup)
      : reader_(setup.service<records::RecordReader>("Record Reader")),
        writer_(setup.service<records::RecordWriter>("Record Writer")),
        success_(setup.relationship("success")) {}

  Relationship process(FlowFile& flowfile, Step& step) const override {
    const auto source = reader_->open(flowfile);
    while (!source->prepare()) {
    }
    const auto sink = writer_->open(flowfile, source->schema());
    if (records::Record record; source->next(record)) sink->write(record);
    sink->finish();
    step.content().write(sink->bytes());
    flowfile.set_content(step.content().finish());
    sink->set_attributes(flowfile);
    return success_;
  }

 private:
  std::shared_ptr<records::RecordReader> reader_;
  std::shared_ptr<records::RecordWriter> writer_;
  Relationship success_;
};

class RecordPlugin : public ::testing::Test {
 protected:
  RecordPlugin() {
    catalog.add(
        {.type = "Words", .provides = records::RecordReader::kind, .create_service = construct_service<WordReader>});
    catalog.add(
        {.type = "Pairs", .provides = records::RecordWriter::kind, .create_service = construct_service<PairWriter>});
    catalog.add({.type = "Lengths",
                 .provides = records::LookupService::kind,
                 .create_service = construct_service<LengthLookup>});
    catalog.add(Annotate::complete(
        {.type = "Annotate", .properties = {records::lookup_service_property()}, .create = construct<Annotate>}));
    catalog.add({.type = "FirstRecord",
                 .properties = {records::record_reader_property(), records::record_writer_property()},
                 .relationships = {{"success"}},
                 .create = construct<FirstRecord>});
  }

  /// Sends the content through a processor `p`.
  void run(std::string_view type, std::string_view properties, std::string content) {
    LoadOptions options;
    options.catalog = &catalog;
    options.allow_loose_ends = true;
    flow.flow = parse_flow(fmt::format(R"({{"services": {{
      "words": {{"type": "Words"}}, "pairs": {{"type": "Pairs"}}, "lengths": {{"type": "Lengths"}},
      "csv": {{"type": "CSVReader"}}, "json": {{"type": "JsonRecordSetWriter"}},
      "names": {{"type": "SimpleKeyValueLookupService", "properties": {{"no": "Norway"}}}}}},
      "processors": {{"p": {{"type": "{}", "properties": {{{}}}}}}}}})",
                                       type, properties),
                           options);
    flow.feed("p", {}, std::move(content));
  }

  Catalog catalog = Catalog::built_in();
  testing::SimulatedFlow flow;
};

TEST_F(RecordPlugin, ServicesWorkWithABuiltInProcessor) {
  run("LookupRecord", R"("Record Reader": "words", "Record Writer": "pairs", "Lookup Service": "lengths",
                         "key": "/word", "Result RecordPath": "/size")",
      "three a");
  ASSERT_THAT(flow.contents("p.success"), ElementsAre("word=three;size=5;word=a;"));
  EXPECT_EQ(flow.passed["p.success"][0].attributes.at("mime.type"), "text/x-pairs");
}

TEST_F(RecordPlugin, ATransformStartsAgainWhenALaterRecordWidensTheSchema) {
  run("Annotate", R"("Record Reader": "csv", "Record Writer": "json", "Lookup Service": "names")",
      "word\npe\nskip\nno\n");
  ASSERT_THAT(flow.contents("p.success"),
              ElementsAre(R"([{"word":"pe","n":1,"found":null},{"word":"no","n":2,"found":"Norway"}])"));
  EXPECT_EQ(flow.passed["p.success"][0].attributes.at("record.count"), "2");
}

TEST_F(RecordPlugin, AnErrorInATransformFailsTheFlowfileUnchanged) {
  run("Annotate", R"("Record Reader": "csv", "Record Writer": "json", "Lookup Service": "names")", "word\nno\nbad\n");
  ASSERT_THAT(flow.contents("p.failure"), ElementsAre("word\nno\nbad\n"));
  EXPECT_EQ(flow.passed["p.failure"][0].attributes.at("record.error.message"),
            "record 2, line 3: that word is not allowed");
}

TEST_F(RecordPlugin, APlainProcessorCanUseAReaderAndAWriter) {
  run("FirstRecord", R"("Record Reader": "csv", "Record Writer": "json")", "id\n1\n2\n");
  EXPECT_THAT(flow.contents("p.success"), ElementsAre(R"([{"id":1}])"));
}

}  // namespace
}  // namespace sluice
