#pragma once

// TLS contexts for clients and servers, and the reading of key and certificate files.

#include <sluice/flows/net/key_files.hpp>
#include <sluice/flows/net/tls.hpp>
