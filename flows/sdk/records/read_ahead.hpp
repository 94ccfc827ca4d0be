#pragma once

// Parses a large flowfile on an idle thread, while the processor's thread works on the records. RecordSource uses it.

#include <functional>
#include <memory>

#include <sluice/flows/base/executor.hpp>
#include <sluice/flows/sdk/records/record_reader.hpp>

namespace sluice::records {

/// Wraps a ReadAheadCapableParser, and returns the same records and errors from its current position on. While the
/// caller works on one block of records, an idle thread may parse the next block and call `prepare_record` on each.
std::unique_ptr<RecordParser> read_ahead(std::unique_ptr<RecordParser> parser, Executor& executor,
                                         std::function<void(Record&)> prepare_record);

}  // namespace sluice::records
