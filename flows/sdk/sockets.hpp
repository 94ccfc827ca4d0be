#pragma once

// TCP with or without TLS, for a connector that speaks its protocol itself, and the addresses of sockets.

#include <sluice/flows/net/address.hpp>
#include <sluice/flows/net/client_socket.hpp>
#include <sluice/flows/net/socket_address.hpp>
#include <sluice/flows/net/stream.hpp>
#include <sluice/flows/sdk/tls.hpp>
