#include <algorithm>
#include <charconv>
#include <clocale>
#include <cstring>
#include <ctime>
#include <set>

#include <archive.h>
#include <archive_entry.h>

#include <sluice/flows/encoding.hpp>
#include <sluice/flows/processors/merge/archive_packer.hpp>
#include <sluice/flows/text.hpp>

namespace sluice {
namespace {

constexpr unsigned default_permissions = 0644;

/// The most that ZIP can store.
constexpr std::size_t max_name_bytes = 65'535;

/// A ZIP file ends with a list of its entries, which is in memory until then.
constexpr std::size_t max_zip_directory_bytes = mebibytes(64).bytes;
constexpr std::size_t zip_entry_bytes = 128;

/// libarchive takes names to be in the character set of the thread's locale.
class Utf8Locale {
 public:
  Utf8Locale() : locale_(newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr)) {
    if (locale_ == nullptr) throw Outage("archives need the locale C.UTF-8, which this system lacks: install it");
  }
  Utf8Locale(const Utf8Locale&) = delete;
  ~Utf8Locale() { freelocale(locale_); }

  template <class Call>
  int during(Call call) const {
    const locale_t before = uselocale(locale_);
    const int status = call();
    uselocale(before);
    return status;
  }

 private:
  locale_t locale_;
};

/// Writes an archive to the end of a string.
class ArchiveWriter {
 public:
  ArchiveWriter(std::string& output, int format, const std::string& options = {}) : output_(&output) {
    const auto append = [](archive*, void* self, const void* bytes, std::size_t size) noexcept {
      std::string* target = static_cast<ArchiveWriter*>(self)->output_;
      if (target != nullptr) target->append(static_cast<const char*>(bytes), size);
      return static_cast<la_ssize_t>(size);
    };
    check(archive_write_set_format(archive_.get(), format));
    check(archive_write_set_options(archive_.get(), options.c_str()));
    check(archive_write_set_bytes_per_block(archive_.get(), 0));
    check(archive_write_open(archive_.get(), this, nullptr, append, nullptr));
  }
  ArchiveWriter(const ArchiveWriter&) = delete;

  /// Freeing an unfinished archive pads its entry to the full size, which goes nowhere.
  ~ArchiveWriter() {
    output_ = nullptr;
    archive_.reset();
  }

  /// `locale` is for a format that says which character set its names are in.
  void open(const std::string& name, std::uint64_t size, std::int64_t modified, unsigned permissions,
            const Utf8Locale* locale = nullptr) {
    archive_entry* entry = archive_entry_clear(entry_.get());
    archive_entry_set_pathname(entry, name.c_str());
    archive_entry_set_mode(entry, AE_IFREG | permissions);
    archive_entry_set_size(entry, static_cast<la_int64_t>(size));
    archive_entry_set_mtime(entry, modified, 0);
    const auto write_header = [&] { return archive_write_header(archive_.get(), entry); };
    check(locale != nullptr ? locale->during(write_header) : write_header());
  }

  void write(std::string_view bytes) { check(archive_write_data(archive_.get(), bytes.data(), bytes.size())); }
  void finish() { check(archive_write_close(archive_.get())); }

 private:
  void check(la_ssize_t status) {
    if (status >= ARCHIVE_OK) return;
    const char* cause = archive_error_string(archive_.get());
    throw Error("the archive cannot be written: {}", printable(cause != nullptr ? cause : "no cause is given"));
  }

  std::string* output_;
  std::unique_ptr<archive, int (*)(archive*)> archive_{archive_write_new(), archive_write_free};
  std::unique_ptr<archive_entry, void (*)(archive_entry*)> entry_{archive_entry_new(), archive_entry_free};
};

std::int64_t epoch_seconds(TimePoint time) { return epoch_millis(time) / 1000; }

/// A name that stays inside the directory that it is unpacked in, on Windows too.
std::string entry_name(const FlowFile& member, bool keeps_path) {
  std::string wanted = (keeps_path ? member.get("path").text() + "/" : "") + member.get("filename").text();
  std::ranges::replace(wanted, '\\', '/');
  std::ranges::replace(wanted, '\0', '_');

  std::string name;
  for (std::size_t start = 0, end = 0; start < wanted.size(); start = end + 1) {
    end = std::min(wanted.find('/', start), wanted.size());
    const std::string_view part = std::string_view(wanted).substr(start, end - start);
    if (!part.empty() && part != ".") name.append(name.empty() ? "" : "/").append(part == ".." ? "__" : part);
  }
  if (name.size() >= 2 && name[1] == ':' && std::isalpha(static_cast<unsigned char>(name[0])) != 0) name[1] = '_';
  if (name.size() > max_name_bytes) throw Error("an entry's name may have at most {} bytes", max_name_bytes);
  return name.empty() ? member.uuid().text() : name;
}

class TarPacker final : public Packer {
 public:
  TarPacker(bool keeps_path, Expression modified, TimePoint now)
      : keeps_path_(keeps_path), modified_(std::move(modified)), now_(epoch_seconds(now)) {}

  std::optional<std::string_view> open(const FlowFile& member) override {
    const std::string digits = member.get("tar.permissions").text();
    unsigned permissions = 0;
    const char* end = digits.data() + digits.size();
    const bool is_valid = !digits.empty() && std::from_chars(digits.data(), end, permissions, 8).ptr == end;
    writer_.open(entry_name(member, keeps_path_), member.size(),
                 parse_entry_time(modified_.text(member)).value_or(now_),
                 is_valid ? permissions & 0777U : default_permissions);
    return std::nullopt;
  }
  void write(std::string_view content) override { writer_.write(content); }
  void finish() override { writer_.finish(); }

 private:
  bool keeps_path_;
  Expression modified_;
  std::int64_t now_;
  ArchiveWriter writer_{output, ARCHIVE_FORMAT_TAR_GNUTAR};
};

class ZipPacker final : public Packer {
 public:
  ZipPacker(bool keeps_path, const std::string& level, TimePoint now)
      : keeps_path_(keeps_path),
        now_(epoch_seconds(now)),
        writer_(output, ARCHIVE_FORMAT_ZIP, "compression-level=" + level) {}

  std::optional<std::string_view> open(const FlowFile& member) override {
    const std::string name = decode_text(entry_name(member, keeps_path_), "UTF-8");
    if (name.size() > max_name_bytes) throw Error("an entry's name may have at most {} bytes", max_name_bytes);
    if (!names_.insert(digest(name)).second) {
      return "it is not in its bundle, since a ZIP file holds each name once: change `filename`, or set Keep Path";
    }
    directory_bytes_ += zip_entry_bytes + name.size();
    if (directory_bytes_ > max_zip_directory_bytes) {
      throw Error("the list of a ZIP file's entries may take {} MB, and is full after {}: use smaller bins, or TAR",
                  max_zip_directory_bytes >> 20U, names_.size() - 1);
    }
    writer_.open(name, member.size(), now_, default_permissions, &locale_);
    return std::nullopt;
  }
  void write(std::string_view content) override { writer_.write(content); }
  void finish() override { writer_.finish(); }

 private:
  bool keeps_path_;
  std::int64_t now_;
  Utf8Locale locale_;
  ArchiveWriter writer_;
  std::set<Uuid> names_;
  std::size_t directory_bytes_ = 0;
};

std::string as_xml(std::string_view text) {
  std::string xml;
  for (const char c : decode_text(text, "UTF-8")) {
    if (static_cast<unsigned char>(c) < ' ' && c != '\t' && c != '\n' && c != '\r') {
      throw Error("XML cannot hold the control character in '{}': use FlowFile Stream, v3",
                  printable(text.substr(0, 100)));
    }
    const bool is_markup = std::string_view("<>&\"\t\n\r").find(c) != std::string_view::npos;
    xml += is_markup ? fmt::format("&#{};", static_cast<int>(c)) : std::string(1, c);
  }
  return xml;
}

class FlowFileTarPacker final : public Packer {
 public:
  explicit FlowFileTarPacker(TimePoint now) : now_(epoch_seconds(now)) {}

  std::optional<std::string_view> open(const FlowFile& member) override {
    // Java reads properties from XML only under this DOCTYPE, which it knows without fetching.
    std::string xml = R"(<?xml version="1.0" encoding="UTF-8"?>)"
                      R"(<!DOCTYPE properties SYSTEM "http://java.sun.com/dtd/properties.dtd">)"
                      "\n<properties>";
    for (const auto& [name, value] : member.attributes()) {
      xml += fmt::format("\n  <entry key=\"{}\">{}</entry>", as_xml(name), as_xml(value));
    }
    xml += "</properties>";

    writer_.emplace(output, ARCHIVE_FORMAT_TAR_GNUTAR);
    writer_->open("flowfile.attributes", xml.size(), now_, default_permissions);
    writer_->write(xml);
    writer_->open("flowfile.content", member.size(), now_, default_permissions);
    return std::nullopt;
  }
  void write(std::string_view content) override { writer_->write(content); }
  void close() override { writer_->finish(); }

 private:
  std::int64_t now_;
  std::optional<ArchiveWriter> writer_;
};

}  // namespace

std::optional<std::int64_t> parse_entry_time(const std::string& text) {
  std::tm time{};
  const char* rest = strptime(text.c_str(), "%Y-%m-%dT%H:%M:%S", &time);
  if (rest == nullptr) return std::nullopt;
  if (*rest == '.') rest += 1 + std::strspn(rest + 1, "0123456789");
  rest = strptime(rest, "%z", &time);
  if (rest == nullptr || *rest != '\0') return std::nullopt;
  const std::int64_t offset = time.tm_gmtoff;  // timegm() clears it
  return timegm(&time) - offset;
}

std::unique_ptr<Packer> tar_packer(bool keeps_path, Expression modified, TimePoint now) {
  return std::make_unique<TarPacker>(keeps_path, std::move(modified), now);
}

std::unique_ptr<Packer> zip_packer(bool keeps_path, const std::string& compression_level, TimePoint now) {
  return std::make_unique<ZipPacker>(keeps_path, compression_level, now);
}

std::unique_ptr<Packer> flowfile_tar_packer(TimePoint now) { return std::make_unique<FlowFileTarPacker>(now); }

}  // namespace sluice
