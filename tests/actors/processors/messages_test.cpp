// Flowfiles as messages, and messages as records, through processors that stand in for a broker's sink and source.

#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <gmock/gmock.h>

#include <sluice/flows/sdk/messages/incoming_records.hpp>
#include <sluice/flows/sdk/messages/outgoing_messages.hpp>
#include <sluice/flows/sdk/setup.hpp>

#include "tests/support/simulated_flow.hpp"

namespace sluice {
namespace {

using records::Value;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::ElementsAreArray;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::SizeIs;
using ::testing::StartsWith;
using Texts = std::vector<std::string>;

constexpr std::string_view json_writer = R"("JsonRecordSetWriter")";
constexpr std::string_view csv_writer = R"("CSVRecordSetWriter")";
constexpr std::string_view json_reader = R"("JsonTreeReader")";

/// The settings of a reader or writer whose schema has one int. Its name may be an expression.
std::string with_int(std::string_view type, std::string_view name = "n") {
  return fmt::format(R"({}, "properties": {{"Schema Access Strategy": "schema-text-property", "Schema Text":
    "{{\"type\": \"record\", \"name\": \"r\", \"fields\": [{{\"name\": \"{}\", \"type\": \"int\"}}]}}"}})",
                     type, name);
}

/// Runs `work` in a processor that has a reader and a writer.
class Messages : public ::testing::Test {
 protected:
  class Worker final : public Plain {
   public:
    Worker(Messages& test, sluice::Setup& setup) : test_(test) {
      test.reader = setup.service<records::RecordReader>("Record Reader");
      test.writer = setup.service<records::RecordWriter>("Record Writer");
      test.bundles = setup.relationship("bundles");
      test.done = setup.relationship("done");
    }

    Relationship process(FlowFile& flowfile, Step& step) const override {
      test_.work(flowfile, step);
      return test_.done;
    }

   private:
    Messages& test_;
  };

  /// Each is a service's type as JSON, and perhaps its properties.
  void use(std::string_view reader_type, std::string_view writer_type) {
    flow.stop();
    LoadOptions options;
    options.catalog = &catalog;
    options.allow_loose_ends = true;
    flow.flow = parse_flow(fmt::format(R"({{"services": {{"r": {{"type": {}}}, "w": {{"type": {}}}}}, "processors": {{
      "p": {{"type": "Worker", "properties": {{"Record Reader": "r", "Record Writer": "w"}}}}}}}})",
                                       reader_type, writer_type),
                           options);
  }

  void SetUp() override {
    catalog.add({.type = "Worker",
                 .properties = {records::record_reader_property(), records::record_writer_property()},
                 .relationships = {{"bundles"}, {"done"}},
                 .create = [this](sluice::Setup& setup) { return std::make_unique<Worker>(*this, setup); }});
    use(json_reader, json_writer);
  }

  Catalog catalog = Catalog::built_in();
  std::shared_ptr<records::RecordReader> reader;
  std::shared_ptr<records::RecordWriter> writer;
  Relationship bundles;
  Relationship done;
  std::function<void(const FlowFile&, Step&)> work;
  testing::SimulatedFlow flow;
};

class Outgoing : public Messages {
 protected:
  /// The messages, and then the error if there is one. With `field`, each is that field of a record.
  Texts messages_of(std::string content, std::string_view demarcator = {}) {
    Texts found;
    work = [&](const FlowFile& flowfile, Step& step) {
      if (has_records) options.reader = reader;
      if (has_records && field.empty()) options.writer = writer;
      messages::OutgoingMessages outgoing(options);
      messages::MessagePrinter printer(writer, "Key Writer");
      printer.begin(flowfile);
      try {
        outgoing.open(flowfile, step, demarcator);
        while (std::optional<std::string_view> message = outgoing.next()) {
          if (!field.empty()) message = printer.print_field(outgoing.record(), outgoing.schema(), field);
          found.emplace_back(message.value_or("none"));
        }
      } catch (const Error& error) {
        found.emplace_back(error.what());
      }
    };
    flow.feed("p", {}, std::move(content));
    return found;
  }

  messages::OutgoingMessages::Options options;
  bool has_records = false;
  std::string field;
};

TEST_F(Outgoing, WholeContentIsOneMessageEvenIfEmpty) {
  EXPECT_THAT(messages_of("a\nb"), ElementsAre("a\nb"));
  EXPECT_THAT(messages_of(""), ElementsAre(""));
}

TEST_F(Outgoing, EmptyPiecesAreLeftOut) {
  EXPECT_THAT(messages_of("ababxaabyabab", "ab"), ElementsAre("xa", "y"));
  EXPECT_THAT(messages_of("", "\n"), IsEmpty());
}

TEST_F(Outgoing, ADemarcatorMaySpanTwoReads) {
  const Texts pieces{std::string(131'071, 'a'), std::string(131'069, 'b'), std::string(400'000, 'c'), "d<"};
  options.max_size = {400'000};
  EXPECT_TRUE(messages_of(fmt::format("{}", fmt::join(pieces, "<=>")), "<=>") == pieces);
}

TEST_F(Outgoing, AMessageThatIsTooLargeIsRefusedWithItsPlace) {
  options = {.max_size = {8}, .limit_name = "Max Size"};
  EXPECT_THAT(messages_of("123456789"), ElementsAre(HasSubstr("larger than Max Size")));
  EXPECT_THAT(messages_of("12345678," + std::string(300'000, 'x'), ","),
              ElementsAre("12345678", StartsWith("message 2: the message is larger")));
  has_records = true;
  EXPECT_THAT(messages_of("{\"a\":1}\n{\"a\":100}"), ElementsAre(R"({"a":1})", StartsWith("record 2, line 2: the")));
}

TEST_F(Outgoing, EachRecordStandsAlone) {
  has_records = true;
  const std::string content = R"([{"a":1},{"a":2}])";
  EXPECT_THAT(messages_of(content), ElementsAre(R"({"a":1})", R"({"a":2})"));
  use(json_reader, csv_writer);
  EXPECT_THAT(messages_of(content), ElementsAre("a\n1\n", "a\n2\n"));
  use(json_reader, R"("AvroRecordSetWriter")");
  EXPECT_THAT(messages_of(content), ElementsAre(StartsWith("Obj"), StartsWith("Obj")));
}

TEST_F(Outgoing, AStreamHasItsHeaderOnce) {
  has_records = options.is_one_stream = true;
  const std::string content = R"([{"a":1},{"a":2}])";
  EXPECT_THAT(messages_of(content), ElementsAre(R"({"a":1})", "\n{\"a\":2}"));
  use(json_reader, csv_writer);
  EXPECT_THAT(messages_of(content), ElementsAre("a\n1\n", "2\n"));
  EXPECT_THAT(messages_of("[]"), IsEmpty());
  use(json_reader, R"("XMLRecordSetWriter", "properties": {"Name of Root Tag": "all", "Name of Record Tag": "r"})");
  EXPECT_THAT(messages_of(content), ElementsAre("<r><a>1</a></r>", "<r><a>2</a></r>"));
}

TEST_F(Outgoing, AFieldOfAnyKindCanBeAMessage) {
  has_records = true;
  field = "k";
  EXPECT_THAT(messages_of(R"({"k":"x"} {"k":7} {"k":null} {} {"k":{"id":1}} {"k":[65,-1]} {"k":["a"]})"),
              ElementsAre("x", "7", "none", "none", R"({"id":1})", "A\xff", HasSubstr("other values than bytes")));
}

class Incoming : public Messages, public messages::IncomingBatch {
 protected:
  /// Each message is a letter for its sequence, a letter for its attribute `tag`, and its bytes. Returns the bundles.
  Texts convert(Texts given) {
    texts = std::move(given);
    failures.clear();
    sent.clear();
    work = [&](const FlowFile& /*flowfile*/, Step& step) {
      options.reader = reader;
      options.writer = writer;
      messages::IncomingRecords(options).convert(*this, step);
    };
    flow.passed.clear();
    flow.feed("p");
    EXPECT_THAT(flow.contents("p.done"), SizeIs(1)) << flow.log.str();
    return flow.contents("p.bundles");
  }

  std::size_t size() const override { return texts.size(); }
  std::string_view bytes(std::size_t index) override { return std::string_view(texts[index]).substr(2); }
  std::string_view sequence(std::size_t index) override { return std::string_view(texts[index]).substr(0, 1); }
  bool may_join(std::size_t /*first*/, std::size_t index) override { return texts[index][1] != '!'; }
  void set_attributes(std::size_t index, FlowFile& flowfile) override {
    flowfile.set("tag", texts[index].substr(1, 1));
  }

  records::SchemaPtr reshape(std::size_t index, Value& fields, const records::SchemaPtr& schema,
                             records::Arena& arena) override {
    if (texts[index][1] == '?') throw Error("it has no shape");
    if (options.added_fields.empty()) return schema;
    if (fields.is_null()) fields = Value::object({});
    arena.set(fields, "at", arena.integer(static_cast<std::int64_t>(index)));
    return schema;
  }

  void send(FlowFile& bundle, std::span<const std::size_t> indexes, std::uint64_t record_count, Step& step) override {
    EXPECT_EQ(bundle.get("record.count").text(), std::to_string(record_count));
    sent.insert(sent.end(), indexes.begin(), indexes.end());
    step.send(bundle, bundles);
  }
  void fail(std::size_t index, std::string reason, Step& /*step*/) override {
    failures.push_back(fmt::format("{}: {}", index, reason));
  }

  messages::IncomingRecords::Options options;
  Texts texts;
  Texts failures;
  std::vector<std::size_t> sent;
};

TEST_F(Incoming, MessagesOfDifferentShapesShareABundleAndLoseNoField) {
  const Texts given{R"(a {"x":1})", R"(a [{"y":"b"},{"x":1.5}])", "a ", "a []"};
  EXPECT_THAT(convert(given), ElementsAre(R"([{"x":1},{"y":"b"},{"x":1.5}])"));
  use(json_reader, csv_writer);
  EXPECT_THAT(convert(given), ElementsAre("x,y\n1,\n,b\n1.5,\n"));
  EXPECT_THAT(sent, ElementsAre(0, 1));
  use(R"("CSVReader")", json_writer);
  EXPECT_THAT(convert({"a x\n1", "a y,x\ntrue,2"}), ElementsAre(R"([{"x":1,"y":null},{"x":2,"y":true}])"));
}

TEST_F(Incoming, ABundleHasConsecutiveMessagesOfOneSequence) {
  options.max_records = 2;
  use(json_reader, csv_writer);
  EXPECT_THAT(convert({R"(a {"n":1})", R"(b {"n":2})", R"(a!{"n":3})", R"(b {"n":4})", R"(a {"n":5})", R"(a {"n":6})"}),
              ElementsAre("n\n1\n", "n\n3\n5\n", "n\n6\n", "n\n2\n4\n"));
}

TEST_F(Incoming, AMessageThatCannotBeParsedOrReshapedLeavesNoTrace) {
  use(json_reader, csv_writer);
  EXPECT_THAT(convert({R"(a {"n":1})", R"(a {"half":2} {"n")", R"(a?{"odd":3})", R"(a {"n":4})"}),
              ElementsAre("n\n1\n4\n"));
  EXPECT_THAT(failures, ElementsAre(AllOf(StartsWith("1: "), HasSubstr("not valid JSON")), "2: it has no shape"));
}

TEST_F(Incoming, MessagesThatCannotBeWrittenFailAloneAmongMany) {
  use(json_reader, with_int(R"("AvroRecordSetWriter")"));
  Texts given;
  for (int count = 0; count < 2000; ++count) given.insert(given.end(), {R"(a {"n":1})", R"(a {"n":2} {"n":"two"})"});
  EXPECT_THAT(convert(given), SizeIs(1));
  EXPECT_THAT(sent, SizeIs(2000));
  ASSERT_THAT(failures, SizeIs(2000));
  EXPECT_THAT(failures.front(), StartsWith("1: record 2: field /n"));
  use(json_reader, with_int(json_writer));
  EXPECT_THAT(convert({given[0], given[1], given[0]}), ElementsAre(R"([{"n":1},{"n":1}])"));
}

TEST_F(Incoming, IfTheWriterRefusesEveryBundleEachMessageFailsOnce) {
  use(json_reader, R"("JsonRecordSetWriter", "properties": {"Schema Write Strategy": "schema-name"})");
  EXPECT_THAT(convert({"a {}", "a {}", "a {}"}), IsEmpty());
  EXPECT_THAT(failures, ElementsAre(StartsWith("0: Schema Write"), StartsWith("1: "), StartsWith("2: ")));
}

TEST_F(Incoming, AStatedSchemaThatChangesEndsTheBundle) {
  const Texts given{R"(ax{"x":1,"y":0})", R"(ay{"y":2})", R"(ay{"y":3})", R"(ax{"x":4})"};
  const Texts apart{"x\n1\n", "y\n2\n3\n", "x\n4\n"};
  use(json_reader, with_int(csv_writer, "${tag}"));
  EXPECT_THAT(convert(given), ElementsAreArray(apart));
  use(with_int(json_reader, "${tag}"), csv_writer);
  EXPECT_THAT(convert(given), ElementsAreArray(apart));
  options.merges_schemas = true;
  EXPECT_THAT(convert(given), ElementsAre("x,y\n1,\n,2\n,3\n4,\n"));
}

TEST_F(Incoming, AddedFieldsExtendEvenTheWritersOwnSchema) {
  options = {.added_fields = {{"at", {.kind = records::TypeKind::int32}}}, .wraps_empty_messages = true};
  use(json_reader, with_int(csv_writer));
  EXPECT_THAT(convert({"a ", R"(a {"n":5,"other":1})"}), ElementsAre("n,at\n,0\n5,1\n"));
  use(json_reader, csv_writer);
  EXPECT_THAT(convert({R"(a {"at":"own","n":5})", "a []"}), ElementsAre("n,at\n5,0\n,1\n"));
}

TEST_F(Incoming, MessagesWithNoFieldInCommonDoNotMakeOneHugeSchema) {
  Texts given;
  for (int count = 0; count < 1000; ++count) given.push_back(fmt::format(R"(a {{"f{}":1}})", count));
  EXPECT_THAT(convert(given), SizeIs(4));
  EXPECT_THAT(sent, SizeIs(1000));
  EXPECT_TRUE(std::ranges::is_sorted(sent));
}

TEST_F(Incoming, ABundleIsBoundedInMemory) {
  EXPECT_THAT(convert(Texts(20, fmt::format(R"(a {{"text":"{}"}})", std::string(1'000'000, 'x')))), SizeIs(2));
  EXPECT_THAT(sent, SizeIs(20));
}

TEST_F(Incoming, AKeyIsReadAsOneRecord) {
  texts = {"ax"};
  use(with_int(json_reader, "${tag}"), json_writer);
  std::string found;
  work = [&](const FlowFile& /*flowfile*/, Step& /*step*/) {
    records::Arena arena;
    messages::SingleRecordReader keys(reader);
    const auto key = keys.read(R"({"x":"1"} {"x":2})", *this, 0, arena);
    EXPECT_EQ(keys.read("[]", *this, 0, arena).schema, nullptr);
    records::to_text(key.fields, {}, found);
  };
  flow.feed("p");
  EXPECT_EQ(found, R"({"x":1})");
}

}  // namespace
}  // namespace sluice
