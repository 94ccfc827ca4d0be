#include <atomic>

#include <sluice/flows/modules/sockets/send/message_sender.hpp>
#include <sluice/flows/sdk/charsets.hpp>
#include <sluice/flows/sdk/messages/outgoing_messages.hpp>

namespace sluice::sockets_module {
namespace {

constexpr auto per_flowfile = "Connection Per FlowFile";
constexpr auto strategy = "Transmission Strategy";
constexpr auto by_record = "RECORD_ORIENTED";
constexpr auto by_flowfile = "FLOWFILE_ORIENTED";
constexpr auto delimiter = "Outgoing Message Delimiter";
constexpr auto reader = "Record Reader";
constexpr auto writer = "Record Writer";

constexpr AttributeKey count_key{"record.count.transmitted"};

SenderOptions read_options(Setup& setup) {
  SenderOptions options(setup, Protocol::tcp);
  options.connects_per_flowfile = setup.boolean(per_flowfile);
  return options;
}

class PutTcp final : public MessageSender {
 public:
  explicit PutTcp(Setup& setup)
      : MessageSender(read_options(setup)),
        delimiter_(setup.expression(delimiter)),
        charset_(read_charset(setup)),
        success_(setup.relationship("success")) {
    const bool sends_records = setup.text(strategy) == by_record;
    for (const char* name : {reader, writer}) {
      if (sends_records && !setup.has(name)) setup.refuse(name, "the Transmission Strategy Record-oriented needs it");
      if (!sends_records && setup.has(name)) setup.refuse(name, "it needs the Transmission Strategy Record-oriented");
    }
    if (!sends_records) return;
    if (setup.has(delimiter)) setup.refuse(delimiter, "records are separated by their Record Writer; remove it");
    records_ = {.reader = setup.service<records::RecordReader>(reader),
                .writer = setup.service<records::RecordWriter>(writer),
                .is_one_stream = true};
  }

  Composed compose(const FlowFile& flowfile, MessageOutput& output, Step& step) const override {
    if (records_) return {.relationship = success_, .count = add_records(flowfile, output, step)};
    const std::string suffix = unescape_delimiter(delimiter_.text(flowfile));
    output.add_content(flowfile, charset_.is_utf8 ? suffix : charset_.encode_more(suffix));
    return {success_};
  }

  void annotate(FlowFile& flowfile, const Composed& composed) const override {
    flowfile.set(count_key, std::to_string(composed.count));
  }

 private:
  std::uint64_t add_records(const FlowFile& flowfile, MessageOutput& output, Step& step) const {
    messages::OutgoingMessages messages(*records_);
    messages.open(flowfile, step);
    std::optional<bool> begins_with_brace;
    bool ends_with_brace = false;
    while (const std::optional<std::string_view> message = messages.next()) {
      if (!begins_with_brace) begins_with_brace = message->starts_with('{');
      ends_with_brace = message->ends_with('}');
      output.add(*message, {});
    }
    // A JSON writer ends no line after its last object, which would share a line with the next flowfile's first.
    if (begins_with_brace == true && ends_with_brace && writes_json(flowfile, messages.schema())) output.add("\n", {});
    return messages.count();
  }

  bool writes_json(const FlowFile& flowfile, const records::SchemaPtr& schema) const {
    if (is_known_as_json_) return true;
    FlowFile described = flowfile;
    records_->writer->open(flowfile, schema)->set_attributes(described);
    return is_known_as_json_ = described.get("mime.type").text() == "application/json";
  }

  Expression delimiter_;
  codecs::ContentCharset charset_;
  std::optional<messages::OutgoingMessages::Options> records_;
  mutable std::atomic<bool> is_known_as_json_ = false;
  Relationship success_;
};

std::vector<PropertySpec> properties() {
  std::vector<PropertySpec> all = sender_properties("15 seconds", true);
  all.insert(all.end(),
             {{per_flowfile, "Whether each flowfile has a connection of its own, which is closed after it.",
               PropertyType::boolean, "false"},
              {.name = strategy,
               .summary = "Whether to send the content as it is, or its records as the Record Writer prints them.",
               .type = PropertyType::choice,
               .default_value = by_flowfile,
               .choices = {{by_flowfile, "FlowFile-oriented"}, {by_record, "Record-oriented"}},
               .dependents = {{delimiter, "FLOWFILE", true},
                              {character_set_property, "FLOWFILE", true},
                              {reader, "RECORD", true},
                              {writer, "RECORD", true}}},
              {.name = delimiter,
               .summary = "Sent after each flowfile's content. `\\n`, `\\r` and `\\t` mean those characters. Content "
                          "that holds it reaches the receiver as several messages.",
               .expressions = Expressions::flowfile},
              {.name = character_set_property,
               .summary = "The character set in which the delimiter is sent. The content keeps its bytes.",
               .default_value = "UTF-8",
               .expressions = Expressions::environment},
              {.name = reader,
               .summary = "For `Record-oriented`: reads the content.",
               .type = PropertyType::service,
               .service = records::RecordReader::kind},
              {.name = writer,
               .summary = "For `Record-oriented`: prints the records.",
               .type = PropertyType::service,
               .service = records::RecordWriter::kind}});
  return all;
}

}  // namespace

Spec put_tcp_spec() {
  return {
      .type = "PutTCP",
      .summary = "Sends each flowfile's content, or its records, over TCP or TLS.",
      .details = sender_details(true, false) +
                 "\n\nContent of any size is streamed. Each JSON record ends with a line break, where NiFi puts none "
                 "after a flowfile's last. Nothing is sent of a flowfile with a malformed record, unless "
                 "that comes after the first 6 MB of its batch.",
      .properties = properties(),
      .relationships = {{"success", "The receiver has it."},
                        {"failure", "Its records cannot be read or written, or its delimiter cannot be evaluated."}},
      .writes = {{"record.count.transmitted", "How many records were sent; 0 for `FlowFile-oriented`."}},
      .example = R"({"Hostname": "collector.example", "Port": 5140, "Outgoing Message Delimiter": "\\n"})",
      .create = construct<PutTcp>,
  };
}

}  // namespace sluice::sockets_module
