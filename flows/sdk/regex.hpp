#pragma once

// Regular expressions, in Java's syntax.

#include <sluice/flows/regex/regex.hpp>
