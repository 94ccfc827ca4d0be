#include <cerrno>
#include <new>

#include <archive.h>

#include <sluice/flows/base/text.hpp>
#include <sluice/flows/formats/archive/archive_input.hpp>

namespace sluice::formats::archives {
namespace {

std::unique_ptr<archive, int (*)(archive*)> new_reader() {
  archive* reader = archive_read_new();
  if (reader == nullptr) throw std::bad_alloc();
  return {reader, archive_read_free};
}

}  // namespace

ArchiveInput::ArchiveInput(ContentWindow& window, std::uint64_t offset)
    : window_(window), offset_(offset), archive_(new_reader()) {
  check(archive_read_support_format_tar(archive_.get()));
  open();
}

ArchiveInput::ArchiveInput(ContentWindow& window, std::uint64_t offset, std::string header, const std::string& password)
    : window_(window), offset_(offset), header_(std::move(header)), archive_(new_reader()) {
  check(archive_read_support_format_zip_streamable(archive_.get()));
  check(archive_read_set_format_option(archive_.get(), "zip", "ignorecrc32", "1"));
  if (!password.empty()) check(archive_read_add_passphrase(archive_.get(), password.c_str()));
  open();
}

void ArchiveInput::open() {
  const auto read = [](archive* /*reader*/, void* data, const void** buffer) -> la_ssize_t {
    auto& self = *static_cast<ArchiveInput*>(data);
    try {
      const std::string_view bytes = self.supply();
      *buffer = bytes.data();
      return static_cast<la_ssize_t>(bytes.size());
    } catch (...) {
      self.failure_ = std::current_exception();
      return ARCHIVE_FATAL;
    }
  };
  const auto skip = [](archive* /*reader*/, void* data, la_int64_t wanted) -> la_int64_t {
    auto& self = *static_cast<ArchiveInput*>(data);
    const std::uint64_t skipped = std::min<std::uint64_t>(wanted, self.window_.size() - self.offset_);
    self.offset_ += skipped;
    return static_cast<la_int64_t>(skipped);
  };
  check(archive_read_open2(archive_.get(), this, nullptr, read, skip, nullptr));
}

std::string_view ArchiveInput::supply() {
  if (!std::exchange(has_supplied_header_, true) && !header_.empty()) return header_;
  const std::string_view bytes = window_.from(offset_);
  offset_ += bytes.size();
  return bytes;
}

void ArchiveInput::check(std::int64_t status) const {
  if (failure_) std::rethrow_exception(failure_);
  if (status >= ARCHIVE_OK) return;
  const char* message = archive_error_string(archive_.get());
  throw Error(message != nullptr ? printable(trim(message)) : "it is cut short or damaged");
}

archive_entry* ArchiveInput::next() {
  archive_entry* entry = nullptr;
  const int status = archive_read_next_header(archive_.get(), &entry);
  // A name that the process's locale cannot spell brings this warning, and keeps its bytes.
  check(status == ARCHIVE_WARN && archive_errno(archive_.get()) == EILSEQ ? ARCHIVE_OK : status);
  return status == ARCHIVE_EOF ? nullptr : entry;
}

std::size_t ArchiveInput::read(std::span<char> buffer) {
  const la_ssize_t size = archive_read_data(archive_.get(), buffer.data(), buffer.size());
  check(size);
  return static_cast<std::size_t>(size);
}

void ArchiveInput::skip_data() { check(archive_read_data_skip(archive_.get())); }

std::uint64_t ArchiveInput::consumed() const {
  return static_cast<std::uint64_t>(archive_filter_bytes(archive_.get(), 0));
}

}  // namespace sluice::formats::archives
