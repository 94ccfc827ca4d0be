#include <algorithm>
#include <ctime>

#include <zlib.h>

#include <sluice/flows/modules/archive/unpack/zip_directory.hpp>
#include <sluice/flows/modules/archive/unpack/zip_reader.hpp>
#include <sluice/flows/sdk/archives.hpp>
#include <sluice/flows/sdk/files.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::archive_module {
namespace {

constexpr std::size_t local_header_size = 30;

constexpr std::uint64_t method_stored = 0;
constexpr std::uint64_t method_deflate = 8;
constexpr std::uint64_t method_bzip2 = 12;
constexpr std::uint64_t method_in_aes_field = 99;

constexpr std::uint16_t ntfs_times_field = 0x000A;
constexpr std::uint16_t unix_times_field = 0x5455;
constexpr std::uint16_t unicode_name_field = 0x7075;
constexpr std::uint16_t aes_field = 0x9901;

std::uint64_t add_to_crc(std::uint64_t crc, std::string_view bytes) {
  return crc32_z(crc, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

std::string name_of(const ZipRecord& record, std::string_view charset) {
  const std::string_view unicode = extra_field(record.extras, unicode_name_field);
  // That field is stale unless it has the CRC of the plain name.
  const bool has_unicode = unicode.size() > 5 && little_endian(unicode, 1, 4) == add_to_crc(0, record.name);
  std::string name = has_unicode ? formats::archives::decode_name(unicode.substr(5))
                                 : formats::archives::decode_name(
                                       record.name, record.has(ZipRecord::name_is_utf8) ? "UTF-8" : charset);
  // Some programs for Windows write its separator.
  if (name.find('/') == std::string::npos) std::ranges::replace(name, '\\', '/');
  return name;
}

/// Some programs spell a separator, or a letter outside ASCII, in one way in the header and in another in the
/// directory.
bool is_same_name(std::string_view one, std::string_view other) {
  const auto unified = [](char letter) { return letter == '\\' ? '/' : letter; };
  return (!is_ascii(one) && !is_ascii(other)) || std::ranges::equal(one, other, {}, unified, unified);
}

/// A DOS time is in whatever zone the reader is in.
std::int64_t seconds_of_dos_time(std::uint64_t time) {
  const auto bits = [&](unsigned first, unsigned count) {
    return static_cast<int>((time >> first) & ((1U << count) - 1));
  };
  std::tm parts{.tm_sec = 2 * bits(0, 5),
                .tm_min = bits(5, 6),
                .tm_hour = bits(11, 5),
                .tm_mday = bits(16, 5),
                .tm_mon = bits(21, 4) - 1,
                .tm_year = bits(25, 7) + 80,
                .tm_isdst = -1};
  return std::mktime(&parts);
}

void add_times(const ZipRecord& record, std::string_view local_extras, AttributeMap& attributes) {
  const auto field = [&](std::uint16_t id) {
    const std::string_view local = extra_field(local_extras, id);
    return local.empty() ? extra_field(record.extras, id) : local;
  };
  std::optional<std::int64_t> modified;
  std::optional<std::int64_t> accessed;
  const std::string_view posix = field(unix_times_field);
  const std::string_view ntfs = field(ntfs_times_field);
  if (ntfs.size() >= 32) {
    // In tenths of a microsecond since 1601.
    const auto seconds_at = [&](std::size_t offset) {
      return static_cast<std::int64_t>(little_endian(ntfs, offset, 8) / 10'000'000) - 11'644'473'600;
    };
    if (little_endian(ntfs, 8, 8) != 0) modified = seconds_at(8);
    if (little_endian(ntfs, 16, 8) != 0) accessed = seconds_at(16);
  } else if (posix.size() >= 5 && (little_endian(posix, 0, 1) & 1U) != 0) {
    modified = little_endian(posix, 1, 4);
    if (posix.size() >= 9 && (little_endian(posix, 0, 1) & 2U) != 0) accessed = little_endian(posix, 5, 4);
  }
  attributes["file.lastModifiedTime"] = attributes["file.creationTime"] =
      formats::archives::entry_time_text(modified ? *modified : seconds_of_dos_time(record.dos_time));
  if (accessed) attributes["file.lastAccessTime"] = formats::archives::entry_time_text(*accessed);
}

/// A local header that tells libarchive the sizes. The archive's own may leave them to a descriptor after the data,
/// which can only be found by guessing.
std::string header_for_decoding(const ZipRecord& record, std::string_view aes) {
  std::string header(entry_signature);
  const auto put = [&](std::uint64_t number, std::size_t size) {
    for (; size > 0; --size, number >>= 8U) header += static_cast<char>(number);
  };
  put(45, 2);  // the version that has Zip64
  put(record.flags & ~ZipRecord::has_descriptor, 2);
  put(record.method, 2);
  put(record.dos_time, 4);
  // ZipCrypto checks a password against the CRC's top byte or, if there is a descriptor, the time's.
  put(record.has(ZipRecord::has_descriptor) ? record.dos_time << 16U : record.crc, 4);
  put(UINT64_MAX, 8);  // the sizes are in the Zip64 field
  put(1, 2);
  put(20 + (aes.empty() ? 0 : 4 + aes.size()), 2);
  header += '_';
  put(1, 2);
  put(16, 2);
  put(record.size, 8);
  put(record.packed_size, 8);
  if (aes.empty()) return header;
  put(aes_field, 2);
  put(aes.size(), 2);
  return header.append(aes);
}

class ZipReader final : public formats::archives::EntryReader {
 public:
  ZipReader(const Content& content, std::uint64_t offset, ZipOptions options)
      : options_(std::move(options)), directory_(content, offset), window_(content) {}

  std::optional<formats::archives::ArchiveEntry> next() override {
    decoder_.reset();
    const std::uint64_t start = directory_.offset();
    auto record = directory_.next();
    if (!record) return std::nullopt;
    record_ = std::move(*record);
    name_ = name_of(record_, options_.charset);
    if (is_stored() && record_.has(ZipRecord::has_descriptor) && !options_.allows_stored_with_descriptor) {
      throw Error("{} is stored with a data descriptor; set Allow Stored Entries With Data Descriptor to take it",
                  quote(name_));
    }
    if (name_.ends_with('/') && record_.size > 0) {
      throw Error("it is damaged: {} has the name of a directory, and content", quote(name_));
    }
    return formats::archives::ArchiveEntry{name_, record_.size, name_.ends_with('/'), directory_.offset() - start};
  }

  formats::archives::OpenEntry open() override {
    const std::string_view header = window_.at(record_.header_offset, local_header_size);
    if (!header.starts_with(entry_signature)) throw Error("its header is damaged");
    const std::size_t name_size = little_endian(header, 26, 2);
    const std::size_t extras_size = little_endian(header, 28, 2);
    const std::uint64_t extras_offset = record_.header_offset + local_header_size + name_size;
    if (!is_same_name(window_.at(extras_offset - name_size, name_size), record_.name)) {
      throw Error("its header and the directory give it different names: one of them is damaged");
    }
    const std::string local_extras(window_.at(extras_offset, extras_size));
    data_offset_ = extras_offset + extras_size;
    Content data = window_.part(data_offset_, record_.packed_size);
    given_ = crc_ = 0;

    const std::string_view aes = record_.method == method_in_aes_field ? extra_field(record_.extras, aes_field) : "";
    // The second version of AES entries has an authentication code, which libarchive checks, in place of a CRC.
    has_crc_ = aes.empty() || little_endian(aes, 0, 2) != 2;

    AttributeMap attributes = formats::archives::file_attributes(name_, "", record_.size);
    add_times(record_, local_extras, attributes);
    if (record_.unix_mode != 0) attributes["file.permissions"] = os::permissions_text(record_.unix_mode);
    const char* encryption = aes.empty() ? "ZIP_STANDARD" : "AES";
    attributes["file.encryptionMethod"] = record_.has(ZipRecord::encrypted) ? encryption : "NONE";

    if (is_stored()) {
      if (record_.packed_size != record_.size) throw Error("its two sizes differ, though it is not compressed");
      return {std::move(attributes), std::move(data), true};
    }
    start_decoding(aes);
    return {std::move(attributes)};
  }

  std::size_t read(std::span<char> buffer) override {
    std::size_t size = 0;
    if (decoder_) {
      size = decoder_->read(buffer);
    } else if (given_ < record_.size) {
      size = window_.from(data_offset_ + given_)
                 .copy(buffer.data(), std::min<std::uint64_t>(buffer.size(), record_.size - given_));
    }
    given_ += size;
    crc_ = add_to_crc(crc_, {buffer.data(), size});
    if (given_ > record_.size) throw Error("it holds more than the {} bytes that it declares", record_.size);
    if (size == 0 && (given_ < record_.size || (has_crc_ && crc_ != record_.crc))) {
      throw Error("it does not match its checksum: it is damaged{}",
                  record_.has(ZipRecord::encrypted) ? ", or Password is wrong" : "");
    }
    return size;
  }

  std::uint64_t offset() const override { return directory_.offset(); }

 private:
  bool is_stored() const { return record_.method == method_stored && !record_.has(ZipRecord::encrypted); }

  void start_decoding(std::string_view aes) {
    if (record_.has(ZipRecord::encrypted) && options_.password.empty()) throw Error("it is encrypted; set Password");
    // With the other methods, the archive would choose how much memory is used.
    const std::uint64_t method = aes.empty() ? record_.method : little_endian(aes, 5, 2);
    if (method != method_stored && method != method_deflate && method != method_bzip2) {
      throw Error("it is compressed by method {}; pack it with deflate (8) or bzip2 (12)", method);
    }
    decoder_.emplace(window_, data_offset_, header_for_decoding(record_, aes), options_.password);
    decoder_->next();
  }

  ZipOptions options_;
  ZipDirectory directory_;
  formats::archives::ContentWindow window_;

  ZipRecord record_;
  std::string name_;
  std::uint64_t data_offset_ = 0;
  std::optional<formats::archives::ArchiveInput> decoder_;  ///< unless the entry is stored
  std::uint64_t given_ = 0;
  std::uint64_t crc_ = 0;
  bool has_crc_ = true;
};

}  // namespace

std::unique_ptr<formats::archives::EntryReader> read_zip(const Content& content, std::uint64_t offset,
                                                         const ZipOptions& options) {
  return std::make_unique<ZipReader>(content, offset, options);
}

}  // namespace sluice::archive_module
