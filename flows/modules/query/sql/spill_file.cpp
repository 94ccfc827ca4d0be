#include <algorithm>

#include <sluice/flows/modules/query/sql/spill_file.hpp>

namespace sluice::query_module::sql {
namespace {

template <class Call>
void on_disk(Call call) {
  try {
    call();
  } catch (const FileError& error) {
    throw Outage("a query cannot use its temporary file: {}", error.what());
  }
}

}  // namespace

SpillFile::~SpillFile() {
  budget_.return_memory(memory_bytes());
  budget_.return_disk(disk_bytes_);
}

void SpillFile::grow(std::uint64_t size) {
  while (!file_ && memory_bytes() < size && budget_.free_memory() >= chunk_bytes) {
    chunks_.push_back(std::make_unique_for_overwrite<char[]>(chunk_bytes));
    budget_.take_memory(chunk_bytes);
  }
  if (size > memory_bytes() + disk_bytes_) {
    if (!file_) file_ = budget_.open_file();
    const std::uint64_t more = size - memory_bytes() - disk_bytes_;
    budget_.take_disk(more);
    disk_bytes_ += more;
  }
  size_ = size;
}

void SpillFile::flush() {
  if (!pending_.empty()) on_disk([&] { file_->write(pending_offset_, pending_); });
  pending_.clear();
}

void SpillFile::write(std::uint64_t offset, std::string_view bytes) {
  if (offset + bytes.size() > size_) grow(offset + bytes.size());
  while (!bytes.empty() && offset < memory_bytes()) {
    const std::size_t within = offset % chunk_bytes;
    const std::size_t count = bytes.copy(chunks_[offset / chunk_bytes].get() + within, chunk_bytes - within);
    bytes.remove_prefix(count);
    offset += count;
  }
  if (bytes.empty()) return;
  offset -= memory_bytes();
  if (offset != pending_offset_ + pending_.size() || pending_.size() >= chunk_bytes) flush();
  if (pending_.empty()) pending_offset_ = offset;
  pending_ += bytes;
}

void SpillFile::read(std::uint64_t offset, std::span<char> buffer) {
  while (!buffer.empty() && offset < memory_bytes()) {
    const std::size_t within = offset % chunk_bytes;
    const std::size_t count = std::min(buffer.size(), chunk_bytes - within);
    std::copy_n(chunks_[offset / chunk_bytes].get() + within, count, buffer.data());
    buffer = buffer.subspan(count);
    offset += count;
  }
  if (buffer.empty()) return;
  flush();
  on_disk([&] { file_->read(offset - memory_bytes(), buffer); });
}

std::string_view SpillFile::view(std::uint64_t offset, std::size_t size, std::string& buffer) {
  if (offset < memory_bytes() && offset % chunk_bytes + size <= chunk_bytes) {
    return {chunks_[offset / chunk_bytes].get() + offset % chunk_bytes, size};
  }
  buffer.resize(size);
  read(offset, buffer);
  return buffer;
}

}  // namespace sluice::query_module::sql
