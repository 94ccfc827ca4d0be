#pragma once

// Readers for NiFi's FlowFile packages, which hold flowfiles with their attributes.

#include <memory>

#include <sluice/flows/formats/archive/entry_reader.hpp>

namespace sluice::formats::archives {

/// Version 3 is version 2 with a signature before each flowfile.
std::unique_ptr<EntryReader> read_flowfile_stream(const Content& content, std::uint64_t offset, bool has_signatures);

/// Version 1 is a tar archive for each flowfile: its attributes as XML, and its content.
std::unique_ptr<EntryReader> read_flowfile_tar(const Content& content, std::uint64_t offset);

}  // namespace sluice::formats::archives
