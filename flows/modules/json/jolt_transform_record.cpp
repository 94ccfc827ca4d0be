#include <sluice/flows/modules/json/jolt_properties.hpp>
#include <sluice/flows/sdk/json_records.hpp>
#include <sluice/flows/sdk/records/reader_selector.hpp>
#include <sluice/flows/sdk/records/reshaping_task.hpp>

namespace sluice::json_module {
namespace {

using namespace records;
using records::Record;  // and not sluice::Record

class JoltTask final : public ReshapingTask {
 public:
  JoltTask(RecordContext& context, Jolt jolt, const ValueFormats& formats, Relationship success, Relationship original)
      : ReshapingTask(context, {{success, empty_schema()}}),
        jolt_(std::move(jolt)),
        formats_(formats),
        original_(original) {}

  JoltTask(const JoltTask& task, RecordContext& context)
      : ReshapingTask(context), jolt_(task.jolt_), formats_(task.formats_), original_(task.original_) {}

  Relationship finish(FlowFile& flowfile, Step& step) override {
    FlowFile result = step.clone(flowfile);
    const Relationship success = ReshapingTask::finish(result, step);
    step.send(result, success);
    return original_;
  }

 private:
  std::unique_ptr<ReshapingTask> fork() const override { return std::make_unique<JoltTask>(*this, context()); }

  void reshape(Record& record) override {
    json::Value tree = jolt_.apply(to_json(record.fields, formats_));
    const Value result = from_json(tree, record.arena);
    json::recycle(tree);
    record.is_verbatim = false;
    for (const Value& one : result.kind() == Kind::array ? result.elements() : std::span(&result, 1)) {
      if (one.is_null()) continue;
      if (one.kind() != Kind::object) throw Error("the Jolt spec gives something that is not a record");
      record.fields = one;
      write(0, record);
    }
  }

  Jolt jolt_;
  const ValueFormats& formats_;
  Relationship original_;
};

class JoltTransformRecord final : public RecordProcessor {
 public:
  explicit JoltTransformRecord(Setup& setup)
      : RecordProcessor(setup),
        jolt_(setup),
        success_(setup.relationship("success")),
        original_(setup.relationship("original")) {}

  void check(Environment& environment) const override { jolt_.check(environment); }

 private:
  std::unique_ptr<RecordTask> task(RecordContext& context) const override {
    return std::make_unique<JoltTask>(context, jolt_.transformation(context.flowfile(), context.step().environment()),
                                      reader_for(reader(), context.flowfile()).formats(), success_, original_);
  }

  bool allows_guessed_schema() const override { return true; }

  JoltProperties jolt_;
  Relationship success_;
  Relationship original_;
};

}  // namespace

Spec jolt_transform_record_spec() {
  return {
      .type = "JoltTransformRecord",
      .summary = "Reshapes each record by a [Jolt](reference/jolt.md) spec.",
      .details =
          "A result that is an array gives a record for each element, and a null gives none. The schema of the "
          "results is inferred from all of them.",
      .properties = JoltProperties::specs({record_reader_property(), record_writer_property()}),
      .relationships = {{"success", "A flowfile with the results."},
                        {"original", "The flowfile, as it came."},
                        {"failure", "A flowfile with a record that cannot be read, reshaped or written."}},
      .writes = {{"record.count", "How many results there are."},
                 {"mime.type", "The media type of the writer's format."},
                 {"record.error.message", "On a failure: the reason."}},
      .example = R"({"Record Reader": "reader", "Record Writer": "writer", "Jolt Transform": "Shift",
                     "Jolt Specification": "{\"id\": \"order.id\"}"})",
      .create = construct<JoltTransformRecord>,
      .nifi = {.old_keys = {{"jolt-record-record-reader", "Record Reader"},
                            {"jolt-record-record-writer", "Record Writer"},
                            {"jolt-record-spec", "Jolt Specification"},
                            {"jolt-record-transform", "Jolt Transform"},
                            {"jolt-record-transform-cache-size", "Transform Cache Size"}}},
  };
}

}  // namespace sluice::json_module
