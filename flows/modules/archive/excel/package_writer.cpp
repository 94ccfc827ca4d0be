#include <new>

#include <archive.h>
#include <archive_entry.h>

#include <sluice/flows/modules/archive/excel/package_writer.hpp>
#include <sluice/flows/sdk/errors.hpp>

namespace sluice::archive_module::excel {

PackageWriter::PackageWriter(std::uint64_t& room_bytes)
    : room_bytes_(room_bytes), archive_(archive_write_new(), archive_write_free) {
  if (!archive_) throw std::bad_alloc();
  check(archive_write_set_format_zip(archive_.get()));
  // Otherwise each part of unknown size gets Zip64 fields, which some spreadsheet programs refuse.
  check(archive_write_set_options(archive_.get(), "zip:!zip64,zip:compression-level=3"));
  check(archive_write_set_bytes_per_block(archive_.get(), 0));
  const auto append = [](archive* /*archive*/, void* output, const void* bytes, std::size_t size) {
    static_cast<std::string*>(output)->append(static_cast<const char*>(bytes), size);
    return static_cast<la_ssize_t>(size);
  };
  check(archive_write_open(archive_.get(), &output_, nullptr, append, nullptr));
}

void PackageWriter::begin_part(const std::string& name) {
  const std::unique_ptr<archive_entry, void (*)(archive_entry*)> entry(archive_entry_new(), archive_entry_free);
  if (!entry) throw std::bad_alloc();
  archive_entry_set_pathname(entry.get(), name.c_str());
  archive_entry_set_mode(entry.get(), AE_IFREG | 0644U);
  check(archive_write_header(archive_.get(), entry.get()));
}

void PackageWriter::write(std::string_view bytes) {
  if (bytes.size() > room_bytes_) throw Error("its sheets together expand past the limit for a workbook of its size");
  room_bytes_ -= bytes.size();
  if (bytes.empty()) return;
  const la_ssize_t written = archive_write_data(archive_.get(), bytes.data(), bytes.size());
  check(written);
  if (std::cmp_less(written, bytes.size())) throw Error("a sheet takes more than 4 GB");
}

void PackageWriter::finish() { check(archive_write_close(archive_.get())); }

void PackageWriter::check(std::int64_t status) const {
  if (status >= ARCHIVE_OK) return;
  const char* const reason = archive_error_string(archive_.get());
  throw Error("a sheet's workbook cannot be written: {}", reason != nullptr ? reason : "no reason is given");
}

}  // namespace sluice::archive_module::excel
