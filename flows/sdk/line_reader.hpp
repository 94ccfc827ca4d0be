#pragma once

// Content as lines of UTF-8, for a record reader or a file that a property names.

#include <sluice/flows/formats/line_reader.hpp>
