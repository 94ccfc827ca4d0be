#pragma once

// Reads the JSON content of a flowfile. Small content comes through Step::read(), which costs no system call and no
// allocation for each of many siblings. Anything else is streamed.

#include <sluice/flows/sdk/json.hpp>
#include <sluice/flows/sdk/step.hpp>

namespace sluice::json_module {

/// The content's tokens, or null unless it is one small document that is plainly valid. They are valid until the next
/// call on this thread, or the next Step::read().
const json::Token* scan_content(const FlowFile& flowfile, Step& step, ByteSize max_string);

/// A reader of any content, valid until the next Step::read().
json::Reader content_reader(const FlowFile& flowfile, Step& step, ByteSize max_string = json::max_tree_size);

}  // namespace sluice::json_module
