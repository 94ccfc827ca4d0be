#include <sluice/flows/base/error.hpp>
#include <sluice/flows/base/units.hpp>
#include <sluice/flows/model/content_window.hpp>

namespace sluice {
namespace {

/// Large enough to hide the cost of a system call, and small enough to stay in the second-level cache.
constexpr std::uint64_t window_bytes = kibibytes(120).bytes;

/// Reading through a longer gap between two rows costs more than another read.
constexpr std::uint64_t max_gap_bytes = kibibytes(8).bytes;

std::span<char> make_room(ByteBuffer& buffer, std::size_t size) {
  buffer.reserve(buffer.size() + size + ContentWindow::padding);
  return {buffer.extend(size), size};
}

}  // namespace

void ContentWindow::fill(const std::shared_ptr<const ContentFile>& file, std::uint64_t start, std::uint64_t end) {
  file_.reset();
  window_.clear();
  file->read(start, make_room(window_, end - start));
  file_ = file;
  start_ = start;
}

void ContentWindow::move_to(const std::shared_ptr<const ContentFile>& file, std::span<const Row> rows) {
  const std::uint64_t start = rows.front().offset;
  const std::uint64_t own_end = start + rows.front().length;
  std::uint64_t end = own_end;
  for (const Row& row : rows.subspan(1)) {
    if (row.length == 0) continue;
    if (!reads_ahead_ || row.offset - end > max_gap_bytes || row.offset + row.length - start > window_bytes) break;
    end = row.offset + row.length;
  }
  try {
    fill(file, start, end);
  } catch (const Error&) {
    if (end == own_end) throw;
    // The fault may lie in another row alone, or the bytes between the rows may have been trimmed away.
    reads_ahead_ = false;
    fill(file, start, own_end);
  }
}

std::string_view ContentWindow::read_slowly(const Traits& traits, std::span<const Row> rows) {
  const Row& row = rows.front();
  if (row.length == 0) return read(traits.head);
  if (!holds(traits, row)) move_to(traits.file, rows);
  const std::string_view own(window_.data() + (row.offset - start_), row.length);
  if (traits.head.size() == 0) return own;
  read(traits.head);
  own.copy(make_room(joined_, own.size()).data(), own.size());
  return joined_.view();
}

std::string_view ContentWindow::read(const Content& content) {
  if (content.size() == 0 || content != head_) {
    head_ = {};
    joined_.clear();
    content.read(0, make_room(joined_, content.size()));
    head_ = content;
  }
  joined_.truncate(content.size());
  return joined_.view();
}

}  // namespace sluice
