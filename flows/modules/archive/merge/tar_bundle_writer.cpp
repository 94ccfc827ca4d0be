#include <charconv>

#include <archive.h>
#include <archive_entry.h>

#include <sluice/flows/modules/archive/merge/entry_metadata.hpp>
#include <sluice/flows/modules/archive/merge/tar_bundle_writer.hpp>
#include <sluice/flows/sdk/errors.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::archive_module {
namespace {

/// Writes a tar archive to the end of a string.
class TarWriter {
 public:
  explicit TarWriter(std::string& output) : output_(&output) {
    const auto append = [](archive*, void* self, const void* bytes, std::size_t size) noexcept {
      std::string* target = static_cast<TarWriter*>(self)->output_;
      if (target != nullptr) target->append(static_cast<const char*>(bytes), size);
      return static_cast<la_ssize_t>(size);
    };
    check(archive_write_set_format_gnutar(archive_.get()));
    check(archive_write_set_bytes_per_block(archive_.get(), 0));
    check(archive_write_open(archive_.get(), this, nullptr, append, nullptr));
  }
  TarWriter(const TarWriter&) = delete;

  /// Freeing an unfinished archive pads its entry to the full size, which goes nowhere.
  ~TarWriter() {
    output_ = nullptr;
    archive_.reset();
  }

  void open(const std::string& name, std::uint64_t size, std::int64_t modified, unsigned permissions) {
    archive_entry* entry = archive_entry_clear(entry_.get());
    archive_entry_set_pathname(entry, name.c_str());
    archive_entry_set_mode(entry, AE_IFREG | permissions);
    archive_entry_set_size(entry, static_cast<la_int64_t>(size));
    archive_entry_set_mtime(entry, modified, 0);
    check(archive_write_header(archive_.get(), entry));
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

class TarBundleWriter final : public BundleWriter {
 public:
  TarBundleWriter(bool keeps_path, Expression modified) : keeps_path_(keeps_path), modified_(std::move(modified)) {}

  std::optional<std::string_view> open(const FlowFile& member) override {
    const std::string digits = member.get("tar.permissions").text();
    unsigned permissions = 0;
    const char* end = digits.data() + digits.size();
    const bool is_valid = !digits.empty() && std::from_chars(digits.data(), end, permissions, 8).ptr == end;
    writer_.open(entry_name(member, keeps_path_), member.size(),
                 parse_entry_time(modified_.text(member)).value_or(default_entry_time),
                 is_valid ? permissions & 0777U : default_entry_permissions);
    return std::nullopt;
  }
  void write(std::string_view content) override { writer_.write(content); }
  void finish() override { writer_.finish(); }

 private:
  bool keeps_path_;
  Expression modified_;
  TarWriter writer_{output};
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

class FlowFileTarBundleWriter final : public BundleWriter {
 public:
  std::optional<std::string_view> open(const FlowFile& member) override {
    // Java reads properties from XML only under this DOCTYPE, which it knows without fetching.
    std::string xml = R"(<?xml version="1.0" encoding="UTF-8"?>)"
                      R"(<!DOCTYPE properties SYSTEM "http://java.sun.com/dtd/properties.dtd">)"
                      "\n<properties>";
    for (const auto& [name, value] : member.attributes()) {
      xml += fmt::format("\n  <entry key=\"{}\">{}</entry>", as_xml(name), as_xml(value));
    }
    xml += "</properties>";

    writer_.emplace(output);
    writer_->open("flowfile.attributes", xml.size(), default_entry_time, default_entry_permissions);
    writer_->write(xml);
    writer_->open("flowfile.content", member.size(), default_entry_time, default_entry_permissions);
    return std::nullopt;
  }
  void write(std::string_view content) override { writer_->write(content); }
  void close() override { writer_->finish(); }

 private:
  std::optional<TarWriter> writer_;
};

}  // namespace

std::unique_ptr<BundleWriter> tar_bundle_writer(bool keeps_path, Expression modified) {
  return std::make_unique<TarBundleWriter>(keeps_path, std::move(modified));
}

std::unique_ptr<BundleWriter> flowfile_tar_bundle_writer() { return std::make_unique<FlowFileTarBundleWriter>(); }

}  // namespace sluice::archive_module
