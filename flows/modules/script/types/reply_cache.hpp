#pragma once

// Keeps a worker's reply from one command to the next, in a file under $XDG_CACHE_HOME/sluice/types, which by default
// is ~/.cache/sluice/types. A cache that cannot be read or written only costs time.

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include <sluice/flows/sdk/json.hpp>

namespace sluice::script_module {

class ReplyCache {
 public:
  /// Each question has one file, which holds the reply for one version of what it is about.
  ReplyCache(std::string_view question, std::string_view version);

  /// Nothing if there is no reply for this version.
  std::optional<json::Value> read() const;

  void write(const json::Value& reply) const;

 private:
  std::filesystem::path file_;  ///< empty if the user has no home
  std::string first_line_;
};

}  // namespace sluice::script_module
