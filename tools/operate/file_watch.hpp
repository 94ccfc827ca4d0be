#pragma once

#include <map>
#include <optional>
#include <string>

#include <sluice/tools/operate/deployment.hpp>

namespace sluice::operate {

/// Reloads the flow when its files change, for `--watch`. It polls their status, which also works on network disks and
/// through links that are swapped. The deployment must outlive it.
class FileWatch {
 public:
  explicit FileWatch(Deployment& deployment);

  /// Reloads if the files have changed, and have not changed again since the previous call.
  void poll();

 private:
  using Fingerprints = std::map<std::string, std::string>;

  void follow(const Revision& revision);
  Fingerprints fingerprints() const;

  Deployment& deployment_;
  Fingerprints settled_;
  Fingerprints last_;
};

}  // namespace sluice::operate
