#pragma once

// Readers of tar archives and of NiFi's FlowFile packages, and the means to make file names from outside safe.

#include <sluice/flows/formats/archive/archive_input.hpp>
#include <sluice/flows/formats/archive/content_window.hpp>
#include <sluice/flows/formats/archive/entry_attributes.hpp>
#include <sluice/flows/formats/archive/entry_reader.hpp>
#include <sluice/flows/formats/archive/flowfile_package.hpp>
#include <sluice/flows/formats/archive/tar_entries.hpp>
