#include <cerrno>
#include <cstdlib>
#include <system_error>

#include <fcntl.h>
#include <unistd.h>

#include <sluice/flows/modules/archive/excel/spilling_bytes.hpp>
#include <sluice/flows/sdk/errors.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::archive_module::excel {
namespace {

constexpr std::size_t head_bytes = mebibytes(4).bytes;
constexpr std::size_t tail_bytes = kibibytes(256).bytes;
constexpr std::size_t page_bytes = 1024;
constexpr std::size_t cached_pages = 4096;

Error file_error() {
  return Error("the workbook's text needs a temporary file, which failed: {}; check TMPDIR, or /var/tmp",
               std::generic_category().message(errno));
}

std::FILE* unnamed_file() {
  const char* const directory = secure_getenv("TMPDIR");
  // /tmp is often in memory.
  std::string path = std::string(directory != nullptr ? directory : "/var/tmp") + "/sluice-XXXXXX";
  const int descriptor = mkostemp(path.data(), O_CLOEXEC);
  if (descriptor < 0) throw file_error();
  unlink(path.c_str());
  return fdopen(descriptor, "w");
}

}  // namespace

void SpillingBytes::append(std::string_view bytes) {
  const std::string_view first = bytes.substr(0, head_bytes - head_.size());
  head_ += first;
  tail_ += bytes.substr(first.size());
  if (tail_.size() >= tail_bytes) spill();
}

void SpillingBytes::spill() {
  if (!file_) file_.reset(unnamed_file());
  cache_.resize(cached_pages);
  const std::size_t size = tail_.size() - tail_.size() % page_bytes;
  if (!file_ || std::fwrite(tail_.data(), 1, size, file_.get()) != size || std::fflush(file_.get()) != 0) {
    throw file_error();
  }
  spilled_bytes_ += size;
  tail_.erase(0, size);
}

std::string_view SpillingBytes::from(std::uint64_t offset) {
  if (offset < head_.size()) return std::string_view(head_).substr(offset);
  offset -= head_.size();
  if (offset >= spilled_bytes_) return std::string_view(tail_).substr(offset - spilled_bytes_);
  const std::uint64_t number = offset / page_bytes;
  Page& page = cache_[number % cached_pages];
  if (page.number != number) {
    page.bytes.resize(page_bytes);
    const auto size =
        pread(fileno(file_.get()), page.bytes.data(), page_bytes, static_cast<off_t>(number * page_bytes));
    if (size != static_cast<ssize_t>(page_bytes)) throw file_error();
    page.number = number;
  }
  return std::string_view(page.bytes).substr(offset % page_bytes);
}

void SpillingBytes::read(std::uint64_t offset, char* out, std::size_t length) {
  for (std::size_t done = 0; done < length;) done += from(offset + done).copy(out + done, length - done);
}

}  // namespace sluice::archive_module::excel
