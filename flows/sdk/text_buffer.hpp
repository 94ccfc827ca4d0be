#pragma once

// Content as UTF-8, a buffer at a time, for a record reader of a text format.

#include <sluice/flows/formats/text_buffer.hpp>
