#include <sluice/flows/sdk/records/record_transformer.hpp>
#include <sluice/flows/sdk/records/reshaping_task.hpp>

namespace sluice::records {

class RecordTransformer::TransformTask final : public ReshapingTask {
 public:
  TransformTask(const RecordTransformer& processor, RecordContext& context)
      : ReshapingTask(context, {{processor.success_, context.source().schema()}}), processor_(processor) {}

  TransformTask(const RecordTransformer& processor, RecordContext& context, Transform transform)
      : ReshapingTask(context), processor_(processor), transform_(std::move(transform)) {}

 private:
  std::unique_ptr<ReshapingTask> fork() const override {
    if (!processor_.is_stateless()) return nullptr;
    return std::make_unique<TransformTask>(processor_, context(), processor_.transform_for(context()));
  }

  void reshape(Record& record) override {
    if (record.number == 1 && !is_fork()) transform_ = processor_.transform_for(context());
    record.is_verbatim = false;
    if (transform_(record)) write(0, record);
  }

  const RecordTransformer& processor_;
  Transform transform_;
};

Spec RecordTransformer::complete(Spec spec) {
  spec.properties.insert(spec.properties.begin(), {record_reader_property(), record_writer_property()});
  spec.relationships = {{"success", "The flowfile, with its new content."},
                        {"failure", "The unchanged flowfile, if a record cannot be read, changed or written."}};
  spec.writes.insert(spec.writes.end(), {{"record.count", "How many records it has."},
                                         {"mime.type", "The media type of the writer's format."},
                                         {"record.error.message", "On a failure: the reason."}});
  if (spec.example.empty()) spec.example = R"({"Record Reader": "reader", "Record Writer": "writer"})";
  return spec;
}

RecordTransformer::RecordTransformer(Setup& setup) : RecordProcessor(setup), success_(setup.relationship("success")) {}

std::unique_ptr<RecordTask> RecordTransformer::task(RecordContext& context) const {
  return std::make_unique<TransformTask>(*this, context);
}

}  // namespace sluice::records
