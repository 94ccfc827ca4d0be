#pragma once

// Turns records into the contents of flowfiles, one after the other: Avro container files, or a record writer's format.

#include <memory>
#include <string>

#include <sluice/flows/modules/sql/read/result_output.hpp>

namespace sluice::sql_module {

/// Not thread-safe.
class FragmentEncoder {
 public:
  /// The record writer's expressions read `model`. Throws Error if its schema cannot be found.
  static std::unique_ptr<FragmentEncoder> create(const OutputOptions& options, const records::SchemaPtr& schema,
                                                 const FlowFile& model);

  virtual ~FragmentEncoder() = default;

  /// For each content: begin(), write() for each record, and finish(). Throws CoercionError.
  virtual void begin() = 0;
  virtual void write(const records::Record& record) = 0;
  virtual void finish() = 0;

  /// What has been encoded since begin(). The caller may clear it at any time.
  virtual std::string& bytes() = 0;

  /// For any content so far: sets `mime.type`, and a record writer's attributes.
  virtual void set_attributes(FlowFile& flowfile, std::uint64_t record_count) const = 0;
};

}  // namespace sluice::sql_module
