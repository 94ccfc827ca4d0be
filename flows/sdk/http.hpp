#pragma once

// An HTTP client and server, and the parsing of headers, forms and content codings.

#include <sluice/flows/net/address.hpp>
#include <sluice/flows/net/http/client.hpp>
#include <sluice/flows/net/http/content_coding.hpp>
#include <sluice/flows/net/http/message.hpp>
#include <sluice/flows/net/http/name_value_pairs.hpp>
#include <sluice/flows/net/http/origin.hpp>
#include <sluice/flows/net/http/server.hpp>
