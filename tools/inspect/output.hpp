#pragma once

#include <string_view>

#include <sluice/flows/model/content.hpp>

namespace sluice::inspect {

/// Where the answer to a request goes. This class writes to stdout and stderr.
class Output {
 public:
  virtual ~Output() = default;

  static Output& standard();

  virtual void write(std::string_view text);

  /// As the whole answer. Throws Error if it cannot be read.
  virtual void write(const Content& content);

  /// A line beside the answer, such as why there is none.
  virtual void note(std::string_view line);
};

}  // namespace sluice::inspect
