#pragma once

// The base of a processor that changes or drops records one at a time. This is a whole one:
//
//     namespace records = sluice::records;
//
//     class TagSource final : public records::RecordTransformer {
//      public:
//       using RecordTransformer::RecordTransformer;
//
//       Transform transform_for(records::RecordContext& context) const override {
//         return [name = std::string(context.flowfile().get("filename").text())](records::Record& record) {
//           record.arena.set(record.fields, "source", records::Value::string(name));
//           return true;
//         };
//       }
//     };
//
//     SLUICE_PLUGIN(catalog) {
//       catalog.add(TagSource::complete({.type = "TagSource",
//                                        .summary = "Adds the flowfile's name to each record.",
//                                        .create = sluice::construct<TagSource>}));
//     }
//
// For several relationships or several output flowfiles, derive from RecordProcessor instead.

#include <functional>
#include <memory>

#include <sluice/flows/sdk/records/record_processor.hpp>

namespace sluice::records {

/// Replaces each flowfile's content by its transformed records, and sends it to `success`. The output's schema is the
/// reader's, widened to hold the fields and values that the transform sets. It never loses a field: to drop one, give
/// the writer a schema.
class RecordTransformer : public RecordProcessor {
 public:
  /// Changes the record in place, and returns false to drop it. What it puts into the record must stay valid until its
  /// next call: copy a temporary text with `record.arena.keep()`. Throwing Error sends the flowfile to `failure`.
  using Transform = std::function<bool(Record& record)>;

  /// Adds what all transformers have to a spec: the properties `Record Reader` and `Record Writer`, the relationships
  /// `success` and `failure`, the attributes written and, if the spec has no example, one with just those properties.
  static Spec complete(Spec spec);

  explicit RecordTransformer(Setup& setup);

 protected:
  /// Makes the transform for one pass over one flowfile's records. It may keep state, such as a running total, and may
  /// refer to the processor. If the schema has to grow after the first record, the base makes a second pass with a new
  /// transform, which must give the same results. Called from several threads at once, for different flowfiles.
  virtual Transform transform_for(RecordContext& context) const = 0;

  /// Override it if a transform has no effect but on the record, and needs nothing of earlier records, nor
  /// Record::number. The base may then make many transforms for one flowfile, and call them on several threads. They
  /// may use no more of the context than the flowfile.
  virtual bool is_stateless() const { return false; }

 private:
  class TransformTask;

  bool allows_guessed_schema() const final { return is_stateless(); }

  std::unique_ptr<RecordTask> task(RecordContext& context) const final;

  Relationship success_;
};

}  // namespace sluice::records
