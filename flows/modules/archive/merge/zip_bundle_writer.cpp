// A ZIP file, after PKWARE's APPNOTE. An entry's checksum is known only after its data, and Java reads such an entry
// only if it is deflated. libarchive cannot deflate at level 0, so the headers are written here.

#include <algorithm>
#include <ctime>
#include <set>
#include <string>

#include <zlib.h>

#include <sluice/flows/modules/archive/merge/entry_metadata.hpp>
#include <sluice/flows/modules/archive/merge/zip_bundle_writer.hpp>
#include <sluice/flows/sdk/codecs.hpp>
#include <sluice/flows/sdk/encoding.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::archive_module {
namespace {

/// A ZIP file ends with a list of its entries, which is in memory until then.
constexpr std::size_t max_directory_bytes = mebibytes(64).bytes;
constexpr std::size_t entry_memory_bytes = 128;

/// What zlib writes depends on how its input is cut up, so that is always cut in the same way.
constexpr std::size_t piece_bytes = kibibytes(128).bytes;

/// A size or an offset from this on is in a Zip64 field, and this stands in its place.
constexpr std::uint64_t zip64_from = 0xFFFFFFFF;
constexpr std::uint64_t zip64_count_from = 0xFFFF;

constexpr unsigned plain_version = 20;
constexpr unsigned zip64_version = 45;
constexpr unsigned made_on_unix = 3U << 8U;
constexpr unsigned has_descriptor = 1U << 3U;
constexpr unsigned name_is_utf8 = 1U << 11U;
constexpr unsigned method_deflate = 8;
constexpr unsigned zip64_field = 0x0001;
constexpr unsigned unix_times_field = 0x5455;
constexpr std::uint64_t regular_file = 0100000;

/// Low byte first.
std::string number(std::uint64_t value, std::size_t bytes) {
  std::string text;
  for (; bytes > 0; --bytes, value >>= 8U) text += static_cast<char>(value);
  return text;
}

std::string narrow(std::uint64_t value) { return number(std::min(value, zip64_from), 4); }

std::string extra_field(unsigned id, const std::string& data) {
  return data.empty() ? "" : number(id, 2) + number(data.size(), 2) + data;
}

/// In the local zone, and within the years that it can hold.
std::uint64_t dos_time(std::int64_t seconds) {
  constexpr std::int64_t year_2107 = 4'323'283'200;
  const std::time_t time = std::clamp(seconds, default_entry_time, year_2107);
  std::tm parts{};
  localtime_r(&time, &parts);
  const auto at = [](int value, unsigned shift) { return static_cast<std::uint64_t>(value) << shift; };
  return at(parts.tm_year - 80, 25) | at(parts.tm_mon + 1, 21) | at(parts.tm_mday, 16) | at(parts.tm_hour, 11) |
         at(parts.tm_min, 5) | at(parts.tm_sec / 2, 0);
}

struct ZipEntry {
  std::string name;
  std::int64_t modified = 0;
  std::uint64_t size = 0;
  std::uint64_t header_offset = 0;
  std::uint64_t packed_size = 0;
  std::uint64_t crc = 0;

  std::string local_header() const {
    const bool is_wide = size >= zip64_from;
    const std::string extras = extra_field(zip64_field, is_wide ? std::string(16, '\0') : "") + time_field();
    const std::string size_to_come = number(is_wide ? zip64_from : 0, 4);
    return "PK\3\4" + shared_fields(is_wide) + number(0, 4) + size_to_come + size_to_come + number(name.size(), 2) +
           number(extras.size(), 2) + name + extras;
  }

  std::string descriptor() const {
    const std::size_t width = std::max(size, packed_size) >= zip64_from ? 8 : 4;
    return "PK\7\10" + number(crc, 4) + number(packed_size, width) + number(size, width);
  }

  std::string directory_record() const {
    std::string wide;
    for (const std::uint64_t value : {size, packed_size, header_offset}) {
      if (value >= zip64_from) wide += number(value, 8);
    }
    const std::string extras = extra_field(zip64_field, wide) + time_field();
    // The zeros are the size of its comment, the number of its disk and its internal attributes.
    return "PK\1\2" + number(made_on_unix | zip64_version, 2) + shared_fields(!wide.empty()) + number(crc, 4) +
           narrow(packed_size) + narrow(size) + number(name.size(), 2) + number(extras.size(), 2) + number(0, 6) +
           number((regular_file | default_entry_permissions) << 16U, 4) + narrow(header_offset) + name + extras;
  }

  std::string shared_fields(bool is_wide) const {
    return number(is_wide ? zip64_version : plain_version, 2) + number(has_descriptor | name_is_utf8, 2) +
           number(method_deflate, 2) + number(dos_time(modified), 4);
  }

  std::string time_field() const {
    const bool fits = modified >= 0 && modified <= INT32_MAX;
    return extra_field(unix_times_field, fits ? "\1" + number(static_cast<std::uint64_t>(modified), 4) : "");
  }
};

class ZipBundleWriter final : public BundleWriter {
 public:
  ZipBundleWriter(bool keeps_path, int level) : keeps_path_(keeps_path), level_(level) {}

  std::optional<std::string_view> open(const FlowFile& member) override {
    const std::string name = decode_text(entry_name(member, keeps_path_), "UTF-8");
    limit_entry_name(name);
    if (!names_.insert(digest(name)).second) {
      return "it is not in its bundle, since a ZIP file holds each name once: change `filename`, or set Keep Path";
    }
    memory_bytes_ += entry_memory_bytes + name.size();
    if (memory_bytes_ > max_directory_bytes) {
      throw Error("the list of a ZIP file's entries may take {} MB, and is full after {}: use smaller bins, or TAR",
                  max_directory_bytes >> 20U, names_.size() - 1);
    }
    const std::optional<std::int64_t> modified = parse_entry_time(member.get("file.lastModifiedTime").text());
    entry_ = {name, modified.value_or(default_entry_time), member.size(), offset_};
    deflater_ = codecs::raw_deflate_compressor(level_);
    put(entry_.local_header());
    return std::nullopt;
  }

  void write(std::string_view content) override {
    entry_.crc = crc32_z(entry_.crc, reinterpret_cast<const Bytef*>(content.data()), content.size());
    while (!content.empty()) {
      const std::string_view part = content.substr(0, piece_bytes - piece_.size());
      piece_ += part;
      content.remove_prefix(part.size());
      if (piece_.size() == piece_bytes) deflate_piece(false);
    }
  }

  void close() override {
    deflate_piece(true);
    put(entry_.descriptor());
    directory_ += entry_.directory_record();
  }

  void finish() override {
    const std::uint64_t start = offset_;
    const std::uint64_t count = names_.size();
    put(directory_);
    if (count >= zip64_count_from || offset_ >= zip64_from) {
      constexpr std::uint64_t rest_of_record_bytes = 44;
      const std::uint64_t record_offset = offset_;
      put("PK\6\6" + number(rest_of_record_bytes, 8) + number(made_on_unix | zip64_version, 2) +
          number(zip64_version, 2) + number(0, 8) + number(count, 8) + number(count, 8) + number(directory_.size(), 8) +
          number(start, 8));
      put("PK\6\7" + number(0, 4) + number(record_offset, 8) + number(1, 4));
    }
    const std::string short_count = number(std::min(count, zip64_count_from), 2);
    put("PK\5\6" + number(0, 4) + short_count + short_count + narrow(directory_.size()) + narrow(start) + number(0, 2));
  }

 private:
  void put(std::string_view bytes) {
    output += bytes;
    offset_ += bytes.size();
  }

  void deflate_piece(bool is_last) {
    const codecs::Codec::Emit emit = [this](std::string_view bytes) {
      entry_.packed_size += bytes.size();
      put(bytes);
    };
    std::string_view rest = piece_;
    for (bool is_done = false; !is_done;)
      is_done = deflater_->convert(rest, is_last, emit) || (!is_last && rest.empty());
    piece_.clear();
  }

  bool keeps_path_;
  int level_;
  std::set<Uuid> names_;
  std::size_t memory_bytes_ = 0;
  std::string directory_;
  std::uint64_t offset_ = 0;

  ZipEntry entry_;
  std::unique_ptr<codecs::Codec> deflater_;
  std::string piece_;
};

}  // namespace

std::unique_ptr<BundleWriter> zip_bundle_writer(bool keeps_path, int compression_level) {
  return std::make_unique<ZipBundleWriter>(keeps_path, compression_level);
}

}  // namespace sluice::archive_module
