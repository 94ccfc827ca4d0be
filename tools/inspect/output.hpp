#pragma once

#include <string_view>

#include <sluice/flows/model/content.hpp>

namespace sluice::inspect {

/// Where a command's output goes. This class writes to stdout and stderr; the API overrides it to build a response.
class Output {
 public:
  virtual ~Output() = default;

  static Output& standard();

  virtual void write(std::string_view text);

  /// Writes content as the entire output. Throws Error if it cannot be read.
  virtual void write(const Content& content);

  /// A message apart from the output, such as why there is none.
  virtual void note(std::string_view line);
};

}  // namespace sluice::inspect
