#pragma once

#include <map>
#include <optional>
#include <string>

#include <sluice/tools/operate/deployment.hpp>

namespace sluice::operate {

/// For `--watch`. It asks for the files' status, which also works on network disks and through links that are swapped.
class FileWatch {
 public:
  explicit FileWatch(Deployment& deployment);

  /// Reloads if the files have changed, and have stood still since the call before.
  void poll();

 private:
  using Stamps = std::map<std::string, std::string>;

  void follow(const Revision& revision);
  Stamps stamps() const;

  Deployment& deployment_;
  Stamps settled_;
  Stamps last_;
};

}  // namespace sluice::operate
