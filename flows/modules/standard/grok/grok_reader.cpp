#include <atomic>

#include <sluice/flows/modules/standard/grok/grok_properties.hpp>
#include <sluice/flows/modules/standard/grok/log_parser.hpp>
#include <sluice/flows/sdk/charsets.hpp>

namespace sluice::standard_module {
namespace {

constexpr auto grok_expressions = "Grok Expressions";
constexpr auto no_match_behavior = "No Match Behavior";
constexpr auto own_fields = "string-fields-from-grok-expression";

/// An expression has a capture, and a path has none.
bool is_path(std::string_view value) {
  return value.find("%{") == std::string_view::npos && value.find("(?<") == std::string_view::npos;
}

UnmatchedLine unmatched_line_of(std::string_view choice) {
  if (choice == "skip-line") return UnmatchedLine::skip;
  return choice == "raw-line" ? UnmatchedLine::raw : UnmatchedLine::append;
}

class GrokReader final : public records::RecordReader {
 public:
  explicit GrokReader(Setup& setup)
      : RecordReader(setup, records::Typing::textual),
        format_(setup, grok_expressions, is_path(setup.text(grok_expressions)),
                [captures = access().strategy() == own_fields ? Grok::Captures::outermost_named : Grok::Captures::all](
                    std::string_view expressions, const GrokPatterns& patterns) {
                  return LogFormat(expressions, patterns, captures);
                }),
        charset_(read_charset(setup)),
        unmatched_(unmatched_line_of(setup.text(no_match_behavior))) {}

  void start(Environment& environment) override { environment_ = &environment; }
  void stop() override { environment_ = nullptr; }

 private:
  std::unique_ptr<records::RecordParser> parser(const FlowFile& flowfile,
                                                const records::SchemaPtr& schema) const override {
    return std::make_unique<LogParser>(flowfile.content(), charset_, format(), unmatched_, schema);
  }

  std::shared_ptr<const LogFormat> format() const {
    if (format_.fixed()) return format_.fixed();
    Environment* const environment = environment_;
    if (environment == nullptr) throw Outage("the GrokReader is not started, so it cannot read its files");
    return format_.from_files(*environment);
  }

  GrokProperties<LogFormat> format_;
  codecs::ContentCharset charset_;
  UnmatchedLine unmatched_;
  std::atomic<Environment*> environment_ = nullptr;
};

}  // namespace

Spec grok_reader_spec() {
  Spec spec{
      .type = "GrokReader",
      .summary = "Reads a log, with a record for each line that a Grok expression matches.",
      .details =
          "By default a record has a string for each named capture, then `stackTrace` and `_raw`. A Java stack trace "
          "that follows a line goes to `stackTrace`, and `_raw` has all the lines of the record. With a schema, the "
          "captures are converted to its types. [Grok](reference/grok.md) has the syntax and the patterns.\n\n"
          "A record of more than 16 MB, or bytes that the character set lacks, fail the flowfile. Content in which no "
          "line matches has no records, unless `No Match Behavior` is `raw-line`.",
      .properties = {{.name = grok_expressions,
                      .summary = "One expression on each line, of which the first that matches counts. Or else the "
                                 "path of a file with such lines.",
                      .required = true},
                     grok_patterns_spec(Expressions::environment),
                     {.name = no_match_behavior,
                      .summary = "A line that nothing matches is added to the last field of the record before it, is "
                                 "dropped, or becomes a record with only `_raw`.",
                      .type = PropertyType::choice,
                      .default_value = "append-to-previous-message",
                      .choices = {{"append-to-previous-message", "Append to Previous Message"},
                                  {"skip-line", "Skip Line"},
                                  {"raw-line", "Raw Line"}}},
                     character_set_spec()},
      .example = R"({"Grok Expressions": "%{TIMESTAMP_ISO8601:time} %{LOGLEVEL:level} %{GREEDYDATA:message}"})",
      .provides = records::RecordReader::kind,
      .create_service = construct_service<GrokReader>,
      .nifi = {.old_keys = {{"Grok Pattern File", grok_patterns_property}, {"Grok Expression", grok_expressions}}},
  };
  const auto add = [&](const std::vector<PropertySpec>& more) {
    spec.properties.insert(spec.properties.end(), more.begin(), more.end());
  };
  add(records::SchemaAccess::reader_properties({{own_fields, "Use String Fields From Grok Expression"}}));
  add(records::temporal_format_properties());
  return spec;
}

}  // namespace sluice::standard_module
