#pragma once

#include <filesystem>
#include <string>

#include <boost/json/parse.hpp>
#include <fmt/core.h>

#include <sluice/config/load/flow_file.hpp>

#include "tests/support/scratch_directory.hpp"

namespace sluice::testing {

/// examples/wait-notify.json, reading `in` and writing `out` in the directory.
inline Flow main_job(const ScratchDirectory& directory, std::size_t chunk_lines) {
  std::filesystem::create_directories(directory / "in");
  return load_flow("examples/wait-notify.json", {.parameters = {{"in", directory / "in"},
                                                                {"out", directory / "out"},
                                                                {"chunk_lines", std::to_string(chunk_lines)}}});
}

inline std::string numbered_lines(std::size_t count, std::size_t width = 8) {
  std::string text;
  for (std::size_t line = 1; line <= count; ++line) text += fmt::format("{:0{}}\n", line, width);
  return text;
}

/// The job keeps the even records of each chunk.
inline std::string expected_counts(std::size_t lines, std::size_t chunk_lines) {
  const std::size_t kept = lines / chunk_lines * (chunk_lines / 2) + lines % chunk_lines / 2;
  return fmt::format("{} chunks, {} kept, {} filtered", (lines + chunk_lines - 1) / chunk_lines, kept, lines - kept);
}

inline std::string counts_in_report(const std::string& report) {
  const boost::json::object attributes = boost::json::parse(report).as_object();
  const auto count = [&](const std::string& name) {
    const boost::json::value* value = attributes.if_contains("wait.counter." + name);
    return value != nullptr ? std::string(value->as_string()) : "0";
  };
  return fmt::format("{} chunks, {} kept, {} filtered", count("chunks"), count("records.kept"),
                     count("records.filtered"));
}

/// The bytes of all files under a directory, but for content that is only retained for provenance.
inline std::uintmax_t bytes_under(const std::filesystem::path& directory) {
  std::uintmax_t bytes = 0;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(directory)) {
    if (entry.is_regular_file() && entry.path().parent_path().filename() != "retained") bytes += entry.file_size();
  }
  return bytes;
}

}  // namespace sluice::testing
