#pragma once

#include <functional>
#include <memory>

#include <sluice/flows/base/executor.hpp>
#include <sluice/flows/sdk/records/record_reader.hpp>

namespace sluice::records {

/// Gives the same records and errors as the parser, which must be a ReadAheadCapableParser, from where that is now.
/// While the caller works on one block of them, an idle thread may parse the next, and put each through `refine`.
std::unique_ptr<RecordParser> read_ahead(std::unique_ptr<RecordParser> parser, Executor& crew,
                                         std::function<void(Record&)> refine);

}  // namespace sluice::records
