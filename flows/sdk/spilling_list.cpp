#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <system_error>

#include <fcntl.h>
#include <unistd.h>

#include <sluice/flows/base/encoding.hpp>
#include <sluice/flows/base/error.hpp>
#include <sluice/flows/sdk/spilling_list.hpp>

namespace sluice {
namespace {

constexpr std::size_t length_bytes = 8;

/// /tmp comes last, since it is often in memory.
std::string temporary_directory() {
  const char* const named = secure_getenv("TMPDIR");
  if (named != nullptr && *named != '\0') return named;
  return access("/var/tmp", W_OK | X_OK) == 0 ? "/var/tmp" : "/tmp";
}

[[noreturn]] void fail(std::string_view action, int error) {
  throw Outage("cannot {} a temporary file in {}: {}; the environment variable TMPDIR chooses the directory", action,
               temporary_directory(), std::generic_category().message(error));
}

os::Descriptor open_temporary_file() {
  std::string path = temporary_directory() + "/sluice-spill-XXXXXX";
  os::Descriptor file(mkostemp(path.data(), O_CLOEXEC));
  if (file.number() < 0) fail("create", errno);
  unlink(path.c_str());
  return file;
}

/// Repeats pread() or pwrite() until all the bytes are done.
template <class Call>
void transfer(Call call, std::string_view action, int file, std::string& bytes, std::uint64_t offset) {
  for (std::size_t done = 0; done < bytes.size();) {
    const ssize_t count = call(file, bytes.data() + done, bytes.size() - done, static_cast<off_t>(offset + done));
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) fail(action, count < 0 ? errno : EIO);
    done += static_cast<std::size_t>(count);
  }
}

}  // namespace

void SpillingList::append(std::string_view item) {
  if (unwritten_.size() >= memory_limit.bytes) write_out();
  std::array<char, length_bytes> length{};
  write_ordered(item.size(), length.data());
  unwritten_.append(length.data(), length.size()).append(item);
}

std::optional<std::string_view> SpillingList::next() {
  if (position_ == size_bytes()) return std::nullopt;
  return take(Decoder(take(length_bytes, memory_limit.bytes)).ordered(), memory_limit.bytes);
}

std::string_view SpillingList::at(std::uint64_t position) {
  position_ = position;
  return take(Decoder(take(length_bytes, 0)).ordered(), 0);
}

void SpillingList::clear() {
  file_.reset();
  unwritten_.clear();
  window_.clear();
  file_bytes_ = window_start_ = position_ = 0;
}

void SpillingList::write_out() {
  if (file_.number() < 0) file_ = open_temporary_file();
  transfer(pwrite, "write", file_.number(), unwritten_, file_bytes_);
  file_bytes_ += unwritten_.size();
  unwritten_.clear();
}

std::string_view SpillingList::take(std::size_t size, std::uint64_t read_ahead_bytes) {
  const std::uint64_t start = std::exchange(position_, position_ + size);
  if (start >= file_bytes_) return std::string_view(unwritten_).substr(start - file_bytes_, size);
  if (start < window_start_ || position_ > window_start_ + window_.size()) {
    window_start_ = start;
    window_.resize(std::min(std::max<std::uint64_t>(size, read_ahead_bytes), file_bytes_ - start));
    transfer(pread, "read", file_.number(), window_, start);
  }
  return std::string_view(window_).substr(start - window_start_, size);
}

}  // namespace sluice
