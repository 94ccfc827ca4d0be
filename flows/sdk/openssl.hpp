#pragma once

// Smart pointers for OpenSSL's objects, and the reading and writing of PEM text.
//
// Needs libssl-dev.

#include <sluice/flows/net/openssl.hpp>
