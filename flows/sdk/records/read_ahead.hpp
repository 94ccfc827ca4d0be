#pragma once

// Parses records before they are asked for: those of a large flowfile on an idle thread, and those of a small one only
// once, though inferring its schema takes a pass of its own. RecordSource uses it.

#include <functional>
#include <memory>

#include <sluice/flows/base/executor.hpp>
#include <sluice/flows/sdk/records/record_reader.hpp>

namespace sluice::records {

/// Wraps a ReadAheadCapableParser, and returns the same records and errors from its current position on. While the
/// caller works on one block of records, an idle thread may parse the next block and call `prepare_record` on each.
std::unique_ptr<RecordParser> read_ahead(std::unique_ptr<RecordParser> parser, Executor& executor,
                                         std::function<void(Record&)> prepare_record);

/// Takes all records from a ReadAheadCapableParser now, and shows each to `visit`. The result returns them again.
std::unique_ptr<RecordParser> read_all(std::unique_ptr<RecordParser> parser, const std::function<void(Record&)>& visit);

}  // namespace sluice::records
