#include <sluice/flows/modules/archive/unpack/zip_directory.hpp>
#include <sluice/flows/sdk/archives.hpp>

namespace sluice::archive_module {
namespace {

constexpr std::size_t record_size = 46;
constexpr std::size_t end_record_size = 22;
constexpr std::size_t locator_size = 20;
constexpr std::size_t zip64_end_record_size = 56;
constexpr std::size_t max_comment_size = 0xFFFF;

constexpr std::uint16_t zip64_field = 0x0001;
constexpr std::uint64_t in_zip64_field = 0xFFFFFFFF;
constexpr std::uint64_t made_on_unix = 3;

Error damaged_directory() { return Error("its directory of entries is damaged"); }

}  // namespace

std::uint64_t little_endian(std::string_view bytes, std::size_t offset, std::size_t size) {
  if (offset + size > bytes.size()) throw Error("a field in one of its headers is cut short");
  std::uint64_t number = 0;
  while (size-- > 0) number = (number << 8U) | static_cast<unsigned char>(bytes[offset + size]);
  return number;
}

std::string_view extra_field(std::string_view extras, std::uint16_t id) {
  while (extras.size() >= 4) {
    const std::string_view data = extras.substr(4, little_endian(extras, 2, 2));
    if (little_endian(extras, 0, 2) == id) return data;
    extras.remove_prefix(4 + data.size());
  }
  return {};
}

ZipDirectory::ZipDirectory(const Content& content, std::uint64_t offset) : window_(content) {
  end_ = find_end_record();
  std::string_view record = window_.at(end_, end_record_size);
  std::uint64_t disk = little_endian(record, 4, 2);
  std::uint64_t count = little_endian(record, 10, 2);
  std::uint64_t size = little_endian(record, 12, 4);
  std::uint64_t declared_start = little_endian(record, 16, 4);

  constexpr std::size_t zip64_size = zip64_end_record_size + locator_size;
  if (end_ >= zip64_size) {
    record = window_.at(end_ - zip64_size, zip64_size);
    if (record.starts_with("PK\6\6") && record.substr(zip64_end_record_size).starts_with("PK\6\7")) {
      end_ -= zip64_size;
      disk = little_endian(record, 16, 4);
      count = little_endian(record, 32, 8);
      size = little_endian(record, 40, 8);
      declared_start = little_endian(record, 48, 8);
    }
  }
  if (disk != 0) throw Error("it is one part of an archive in several parts; join them first");
  formats::archives::limit_entries(count);
  if (size > end_ || declared_start > end_ - size || count > size / record_size) throw damaged_directory();
  prefix_size_ = end_ - size - declared_start;
  offset_ = offset > 0 ? offset : end_ - size;
  if (offset > 0) return;
  records_left_ = count;
  // An end record may be that of an archive that is stored in this one, or that was appended to it.
  if (prefix_size_ > 0 && window_.from(0).starts_with(entry_signature)) {
    throw Error(
        "its directory leaves out its first entries: it is cut short or damaged, or is several archives in a row");
  }
}

std::uint64_t ZipDirectory::find_end_record() {
  const std::size_t length = std::min<std::uint64_t>(window_.size(), end_record_size + max_comment_size);
  const std::uint64_t start = window_.size() - length;
  const std::string_view tail = window_.at(start, length);
  for (std::size_t before = length; before > 0;) {
    before = tail.rfind("PK\5\6", before - 1);
    if (before == std::string_view::npos) break;
    const std::size_t after = before + end_record_size;
    if (after > length) continue;
    const std::size_t comment_end = after + little_endian(tail, after - 2, 2);
    if (comment_end > length) continue;
    if (tail.find(entry_signature, comment_end) != std::string_view::npos) break;
    return start + before;
  }
  throw Error("it does not end in a directory of entries, so it is cut short or of another format");
}

std::optional<ZipRecord> ZipDirectory::next() {
  if (offset_ == end_) {
    // Writers that lack Zip64 let the count wrap round.
    if (records_left_.value_or(0) % 0x10000 != 0) throw damaged_directory();
    return std::nullopt;
  }
  if (records_left_) --*records_left_;
  std::string_view bytes = window_.at(offset_, std::min<std::uint64_t>(record_size, end_ - offset_));
  if (!bytes.starts_with("PK\1\2") || bytes.size() < record_size) throw damaged_directory();
  const std::size_t name_size = little_endian(bytes, 28, 2);
  const std::size_t extras_size = little_endian(bytes, 30, 2);
  const std::size_t size = record_size + name_size + extras_size + little_endian(bytes, 32, 2);
  if (size > end_ - offset_) throw damaged_directory();
  bytes = window_.at(offset_, size);
  offset_ += size;

  ZipRecord record{.name = std::string(bytes.substr(record_size, name_size)),
                   .extras = std::string(bytes.substr(record_size + name_size, extras_size)),
                   .flags = little_endian(bytes, 8, 2),
                   .method = little_endian(bytes, 10, 2),
                   .dos_time = little_endian(bytes, 12, 4),
                   .crc = little_endian(bytes, 16, 4),
                   .packed_size = little_endian(bytes, 20, 4),
                   .size = little_endian(bytes, 24, 4),
                   .header_offset = little_endian(bytes, 42, 4)};
  if (little_endian(bytes, 5, 1) == made_on_unix) record.unix_mode = little_endian(bytes, 40, 2);

  std::size_t wide_fields = 0;
  for (std::uint64_t* number : {&record.size, &record.packed_size, &record.header_offset}) {
    if (*number == in_zip64_field)
      *number = little_endian(extra_field(record.extras, zip64_field), 8 * wide_fields++, 8);
  }
  if (record.header_offset > end_) throw damaged_directory();
  record.header_offset += prefix_size_;
  return record;
}

}  // namespace sluice::archive_module
