#include <algorithm>

#include <sluice/tools/operate/file_watch.hpp>

namespace sluice::operate {

FileWatch::FileWatch(Deployment& deployment) : deployment_(deployment) {
  const command::FlowArguments& arguments = deployment.arguments();
  follow(*deployment.running());
  if (!deployment.running()->matches_disk(arguments)) settled_[arguments.path].clear();
}

void FileWatch::follow(const Revision& revision) {
  for (const auto& [name, text] : revision.texts) {
    const std::string path = Revision::path_of(deployment_.arguments(), name);
    if (!settled_.contains(path)) settled_[path] = file_fingerprint(path);
  }
  settled_.insert(revision.other_files.begin(), revision.other_files.end());
}

FileWatch::Fingerprints FileWatch::fingerprints() const {
  Fingerprints now;
  for (const auto& [path, fingerprint] : settled_) now[path] = file_fingerprint(path);
  return now;
}

void FileWatch::poll() {
  follow(*deployment_.running());
  const Fingerprints now = fingerprints();
  if (std::exchange(last_, now) != now || now == settled_) return;
  const std::shared_ptr<const Revision> running = deployment_.running();
  const auto has_changed = [](const auto& file) { return file_fingerprint(file.first) != file.second; };
  // An apply has written what is running already.
  const bool needs_reload = deployment_.refused_reload() || std::ranges::any_of(running->other_files, has_changed) ||
                            !deployment_.check_files();
  settled_ = now;
  if (needs_reload) follow(*deployment_.reload(Principal::local(), "watch").revision);
}

}  // namespace sluice::operate
