#include <sluice/flows/base/spelling.hpp>
#include <sluice/flows/sdk/watched_file.hpp>

namespace sluice {
namespace {

/// Looking at the file costs more than a small flowfile does, so callers within this time share one look.
constexpr std::chrono::microseconds system_call_interval(100);

/// Presents a file outside the data directory as content, so that the readers of content can parse it.
class ExternalFile final : public ContentFile {
 public:
  explicit ExternalFile(std::unique_ptr<File> file) : file_(std::move(file)) {}

  std::uint64_t id() const override { return 0; }
  void read(std::uint64_t offset, std::span<char> buffer) const override {
    if (file_->read(offset, buffer) != buffer.size()) throw Error("it shrank while it was read");
  }

 private:
  std::unique_ptr<File> file_;
};

}  // namespace

std::shared_ptr<const void> WatchedFileBase::current(Environment& environment) const {
  const auto moment = std::chrono::steady_clock::now();
  const std::scoped_lock lock(mutex_);
  if (data_ && moment < next_system_call_) return data_;
  if (const TimePoint now = environment.now(); !data_ || now >= next_check_) {
    try {
      std::unique_ptr<File> file = environment.files().open(path_, OpenMode::read);
      const FileStatus version = file->status();
      if (version.kind != FileKind::regular) throw Error("it is not a regular file");
      if (!data_ || !version.is_same_version(version_)) {
        data_ = parse_(Content({std::make_shared<ExternalFile>(std::move(file)), 0, version.size}));
        version_ = version;
      }
    } catch (const Error& error) {
      throw Outage("{} {}: {}", property_, quote(path_), error.what());
    }
    next_check_ = now + interval_;
  }
  next_system_call_ = moment + system_call_interval;
  return data_;
}

}  // namespace sluice
