#include <archive_entry.h>

#include <sluice/flows/processors/files/file_facts.hpp>
#include <sluice/flows/processors/unpack/archive_input.hpp>
#include <sluice/flows/processors/unpack/entry_attributes.hpp>
#include <sluice/flows/processors/unpack/tar_reader.hpp>

namespace sluice::unpack {
namespace {

std::string text_of(const char* bytes) { return bytes != nullptr ? decode_name(bytes) : std::string(); }

class TarReader final : public EntryReader {
 public:
  TarReader(const Content& content, std::uint64_t offset) : window_(content), start_(offset), input_(window_, offset) {}

  std::optional<Entry> next() override {
    if (is_sparse_) input_.skip_data();
    const std::uint64_t header_offset = offset();
    header_ = input_.next();
    if (header_ == nullptr) return std::nullopt;
    data_offset_ = offset();
    entry_ = {text_of(archive_entry_pathname(header_)), static_cast<std::uint64_t>(archive_entry_size(header_)),
              archive_entry_filetype(header_) == AE_IFDIR, data_offset_ - header_offset};
    left_ = entry_.size;
    is_sparse_ = archive_entry_sparse_count(header_) > 0;
    if (!is_sparse_) input_.skip_data();
    return entry_;
  }

  OpenEntry open() override {
    AttributeMap attributes = file_attributes(entry_.name, "/", entry_.size);
    attributes["file.permissions"] = permissions_text(archive_entry_perm(header_));
    attributes["file.owner"] = text_of(archive_entry_uname(header_));
    attributes["file.group"] = text_of(archive_entry_gname(header_));
    attributes["file.lastModifiedTime"] = attributes["file.creationTime"] =
        entry_time_text(archive_entry_mtime(header_));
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

  std::size_t read(std::span<char> buffer) override {
    if (left_ == 0) {
      input_.skip_data();
      is_sparse_ = false;
      return 0;
    }
    buffer = buffer.first(std::min<std::uint64_t>(buffer.size(), left_));
    const std::size_t size = input_.read(buffer);
    // libarchive leaves out a hole at the end.
    std::ranges::fill(buffer.subspan(size), '\0');
    left_ -= buffer.size();
    return buffer.size();
  }

  std::uint64_t offset() const override { return start_ + input_.consumed(); }

 private:
  ContentWindow window_;
  std::uint64_t start_;
  ArchiveInput input_;

  archive_entry* header_ = nullptr;
  Entry entry_;
  std::uint64_t data_offset_ = 0;
  bool is_sparse_ = false;  ///< and not yet passed
  std::uint64_t left_ = 0;
};

}  // namespace

std::unique_ptr<EntryReader> read_tar(const Content& content, std::uint64_t offset) {
  return std::make_unique<TarReader>(content, offset);
}

}  // namespace sluice::unpack
