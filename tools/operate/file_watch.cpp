#include <sluice/tools/operate/file_watch.hpp>

namespace sluice {

std::string stamp_of(const std::string& path) {
  try {
    const FileStatus status = FileSystem().status(path).value_or(FileStatus{});
    return fmt::format("{} {} {}", status.inode, status.size, status.changed.time_since_epoch().count());
  } catch (const FileError& error) {
    return error.what();
  }
}

FileWatch::FileWatch(Deployment& deployment) : deployment_(deployment) {
  const FlowArguments& arguments = deployment.arguments();
  for (const std::string& path : {arguments.parameters_file, arguments.settings_file}) {
    if (!path.empty()) settled_[path] = stamp_of(path);
  }
  follow(*deployment.running());
  if (!deployment.running()->matches_disk(arguments)) settled_[arguments.path].clear();
}

void FileWatch::follow(const Revision& revision) {
  for (const auto& [name, text] : revision.texts) {
    const std::string path = Revision::path_of(deployment_.arguments(), name);
    if (!settled_.contains(path)) settled_[path] = stamp_of(path);
  }
}

FileWatch::Stamps FileWatch::stamps() const {
  Stamps now;
  for (const auto& [path, stamp] : settled_) now[path] = stamp_of(path);
  return now;
}

void FileWatch::look() {
  follow(*deployment_.running());
  const Stamps now = stamps();
  if (std::exchange(last_, now) != now || now == settled_) return;
  const FlowArguments& arguments = deployment_.arguments();
  const auto has_changed = [&](const std::string& path) { return !path.empty() && now.at(path) != settled_.at(path); };
  // An apply has written what is running already.
  const bool is_news =
      has_changed(arguments.parameters_file) || has_changed(arguments.settings_file) || !deployment_.check_files();
  settled_ = now;
  if (is_news) follow(*deployment_.reload(Agent::local(), "watch").revision);
}

}  // namespace sluice
