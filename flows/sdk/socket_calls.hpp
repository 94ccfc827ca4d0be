#pragma once

// For a connector that makes system calls on sockets itself.

#include <sluice/flows/net/socket_calls.hpp>
#include <sluice/flows/os/descriptor_limit.hpp>
