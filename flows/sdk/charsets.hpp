#pragma once

// The character set of a flowfile's content, and the property that chooses it.

#include <sluice/flows/codecs/content_charset.hpp>
