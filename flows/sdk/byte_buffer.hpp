#pragma once

// A growing array of bytes that does not fill new space with zeros.

#include <sluice/flows/base/byte_buffer.hpp>
