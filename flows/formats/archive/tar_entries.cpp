#include <algorithm>
#include <utility>

#include <archive_entry.h>

#include <sluice/flows/formats/archive/entry_attributes.hpp>
#include <sluice/flows/formats/archive/tar_entries.hpp>
#include <sluice/flows/os/file_metadata.hpp>

namespace sluice::formats::archives {
namespace {

constexpr std::uint64_t block_bytes = 512;

/// Where fields lie in a header.
constexpr std::size_t kind_field = 156;
constexpr std::size_t user_field = 265;
constexpr std::size_t group_field = 297;
constexpr std::size_t owner_bytes = 32;

std::string text_of(const char* bytes) { return bytes != nullptr ? decode_name(bytes) : std::string(); }

}  // namespace

TarEntries::TarEntries(const Content& content, std::uint64_t offset, AfterEnd after_end)
    : window_(content), start_(offset), after_end_(after_end), input_(std::in_place, window_, offset) {}

std::optional<ArchiveEntry> TarEntries::next() {
  if (std::exchange(is_sparse_, false)) input_->skip_data();
  do {
    header_offset_ = offset();
    header_ = input_->next();
  } while (header_ == nullptr && pass_end());
  if (header_ == nullptr) return std::nullopt;
  data_offset_ = offset();
  last_block_.resize(block_bytes);
  window_.copy(data_offset_ - block_bytes, last_block_);
  entry_ = {text_of(archive_entry_pathname(header_)), static_cast<std::uint64_t>(archive_entry_size(header_)),
            archive_entry_filetype(header_) == AE_IFDIR, data_offset_ - header_offset_};
  left_ = entry_.size;
  is_sparse_ = archive_entry_sparse_count(header_) > 0;
  if (!is_sparse_) input_->skip_data();
  return entry_;
}

/// libarchive stops without complaint at the end of its input, and at any block of zeros. Returns whether another
/// archive follows.
bool TarEntries::pass_end() {
  std::uint64_t end = header_offset_;
  for (std::string_view bytes = window_.from(end); bytes.starts_with('\0'); bytes = window_.from(end)) {
    end += std::min(bytes.find_first_not_of('\0'), bytes.size());
  }
  if (end - header_offset_ < block_bytes) {
    throw Error("it is cut short or damaged: at byte {} it has neither an entry nor the zeros that end an archive",
                header_offset_);
  }
  if (end == window_.size()) return false;
  if (after_end_ == AfterEnd::nothing) {
    throw Error("it has zeros at byte {} and more data at byte {}: a header was wiped, or something was appended",
                header_offset_, end);
  }
  start_ = end;
  input_.emplace(window_, end);
  return true;
}

std::optional<std::string> TarEntries::hard_link() const {
  const char* target = archive_entry_hardlink(header_);
  return target != nullptr && entry_.size == 0 ? std::optional(text_of(target)) : std::nullopt;
}

/// libarchive reads the names only from a header that is marked as `ustar`, but some writers omit the mark.
std::string TarEntries::owner_name(const char* known, std::size_t field_offset) const {
  return text_of(known != nullptr || is_sparse_ ? known : last_block_.substr(field_offset, owner_bytes).c_str());
}

OpenEntry TarEntries::open() {
  if (!is_sparse_ && last_block_[kind_field] == 'M') {
    throw Error("it holds only the rest of a file that begins in an earlier volume; unpack the volumes with tar");
  }
  AttributeMap attributes = file_attributes(entry_.name, "/", entry_.size);
  attributes["file.permissions"] = os::permissions_text(archive_entry_perm(header_));
  attributes["file.owner"] = owner_name(archive_entry_uname(header_), user_field);
  attributes["file.group"] = owner_name(archive_entry_gname(header_), group_field);
  attributes["file.lastModifiedTime"] = attributes["file.creationTime"] = entry_time_text(archive_entry_mtime(header_));
  if (archive_entry_birthtime_is_set(header_) != 0) {
    attributes["file.creationTime"] = entry_time_text(archive_entry_birthtime(header_));
  }
  if (archive_entry_ctime_is_set(header_) != 0) {
    attributes["file.lastMetadataChange"] = entry_time_text(archive_entry_ctime(header_));
  }
  if (archive_entry_atime_is_set(header_) != 0) {
    attributes["file.lastAccessTime"] = entry_time_text(archive_entry_atime(header_));
  }
  for (const char* target : {archive_entry_symlink(header_), archive_entry_hardlink(header_)}) {
    if (target != nullptr) attributes["file.linkTarget"] = text_of(target);
  }

  if (is_sparse_) return {std::move(attributes)};
  if (entry_.size > offset() - data_offset_) throw Error("it holds less than the size that it declares");
  return {std::move(attributes), window_.part(data_offset_, entry_.size)};
}

std::size_t TarEntries::read(std::span<char> buffer) {
  if (left_ == 0) {
    input_->skip_data();
    is_sparse_ = false;
    return 0;
  }
  buffer = buffer.first(std::min<std::uint64_t>(buffer.size(), left_));
  const std::size_t size = input_->read(buffer);
  // libarchive leaves out a hole at the end.
  std::ranges::fill(buffer.subspan(size), '\0');
  left_ -= buffer.size();
  return buffer.size();
}

}  // namespace sluice::formats::archives
