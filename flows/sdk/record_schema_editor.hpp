#pragma once

// Applies a RecordPath to a schema, for a processor that changes the shape of records.

#include <sluice/flows/records/path/schema_editor.hpp>
