#include <algorithm>
#include <array>
#include <cerrno>
#include <exception>
#include <utility>

#include <archive.h>

#include <sluice/flows/modules/files/tail/decompressed_file.hpp>
#include <sluice/flows/sdk/codecs.hpp>
#include <sluice/flows/sdk/errors.hpp>

namespace sluice::files_module {
namespace {

constexpr std::size_t piece_bytes = kibibytes(128).bytes;
constexpr std::size_t head_bytes = kibibytes(1).bytes;

struct Format {
  std::string_view extension;
  std::unique_ptr<codecs::Codec> (*decompressor)();  ///< null for zip
};

constexpr std::array<Format, 6> compression_formats{{{".gz", codecs::gzip_decompressor},
                                                     {".bz2", codecs::bzip2_decompressor},
                                                     {".xz", codecs::xz_decompressor},
                                                     {".zst", codecs::zstd_decompressor},
                                                     {".lz4", codecs::lz4_decompressor},
                                                     {".zip", nullptr}}};

const Format* format_of(std::string_view name) {
  const auto* found =
      std::ranges::find_if(compression_formats, [&](const Format& it) { return name.ends_with(it.extension); });
  return found == compression_formats.end() ? nullptr : found;
}

class CompressedBytes {
 public:
  explicit CompressedBytes(File& file) : file_(file), size_(file.status().size) {}

  bool is_at_end() const { return offset_ >= size_; }

  std::string_view next() {
    const std::size_t count = file_.read(offset_, buffer_);
    offset_ = count == 0 ? size_ : offset_ + count;
    return {buffer_.data(), count};
  }

 private:
  File& file_;
  std::uint64_t size_;
  std::uint64_t offset_ = 0;
  std::string buffer_ = std::string(piece_bytes, '\0');
};

/// One stream after another, since `gzip -c >>` is a way to append.
class CodecStream {
 public:
  CodecStream(File& file, const Format& format) : bytes_(file), format_(format) {}

  bool next(std::string& out) {
    if (input_.empty()) input_ = bytes_.next();
    if (!codec_) codec_ = format_.decompressor();
    if (codec_->convert(input_, bytes_.is_at_end(), [&](std::string_view bytes) { out += bytes; })) codec_.reset();
    return codec_ || !input_.empty() || !bytes_.is_at_end();
  }

 private:
  CompressedBytes bytes_;
  const Format& format_;
  std::unique_ptr<codecs::Codec> codec_;
  std::string_view input_;
};

/// One entry after another.
class ZipStream {
 public:
  explicit ZipStream(File& file) : bytes_(file), archive_(archive_read_new(), archive_read_free) {
    archive_read_support_format_zip_streamable(archive_.get());
    check(archive_read_open(archive_.get(), this, nullptr, supply, nullptr));
  }

  bool next(std::string& out) {
    archive_entry* entry = nullptr;
    if (!is_in_entry_) {
      const int status = archive_read_next_header(archive_.get(), &entry);
      if (status == ARCHIVE_EOF) return false;
      if (status != ARCHIVE_WARN) check(status);  // a warning is about the entry's name
    }
    std::string piece(piece_bytes, '\0');
    const la_ssize_t count = archive_read_data(archive_.get(), piece.data(), piece.size());
    check(count);
    out.append(piece, 0, static_cast<std::size_t>(count));
    is_in_entry_ = count > 0;
    return true;
  }

 private:
  static la_ssize_t supply(archive* /*archive*/, void* stream, const void** buffer) {
    auto& self = *static_cast<ZipStream*>(stream);
    try {
      const std::string_view bytes = self.bytes_.next();
      *buffer = bytes.data();
      return static_cast<la_ssize_t>(bytes.size());
    } catch (const FileError&) {
      self.failure_ = std::current_exception();
      return ARCHIVE_FATAL;
    }
  }

  void check(la_ssize_t status) const {
    if (failure_) std::rethrow_exception(failure_);
    if (status >= 0) return;
    const char* reason = archive_error_string(archive_.get());
    throw codecs::BadInput(reason != nullptr ? reason : "it is damaged");
  }

  CompressedBytes bytes_;
  std::exception_ptr failure_;  ///< which must not unwind through C
  bool is_in_entry_ = false;
  std::unique_ptr<archive, int (*)(archive*)> archive_;
};

DecompressedFile::Stream open_stream(File& file, const Format& format) {
  if (format.decompressor == nullptr) {
    return [stream = std::make_shared<ZipStream>(file)](std::string& out) { return stream->next(out); };
  }
  return [stream = std::make_shared<CodecStream>(file, format)](std::string& out) { return stream->next(out); };
}

}  // namespace

bool is_compressed(std::string_view name) { return format_of(name) != nullptr; }

DecompressedFile::DecompressedFile(std::shared_ptr<File> compressed, std::string path, std::stop_token stop)
    : compressed_(std::move(compressed)), path_(std::move(path)), stop_(std::move(stop)) {}

void DecompressedFile::refuse() const { throw FileError("change", path_, EBADF); }

void DecompressedFile::fill(std::uint64_t from, std::uint64_t to) {
  if (!stream_ || from < window_start_) {
    const Format* format = format_of(path_);
    if (format == nullptr) throw codecs::BadInput("its name no longer says how it is compressed");
    stream_ = open_stream(*compressed_, *format);
    window_.clear();
    window_start_ = 0;
  }
  while (window_start_ + window_.size() < std::min(to, size_)) {
    if (stop_.stop_requested()) throw Stopped();
    const std::uint64_t behind = std::min<std::uint64_t>(from - window_start_, window_.size());
    if (behind > 2 * look_back.bytes) {
      window_.erase(0, behind - look_back.bytes);
      window_start_ += behind - look_back.bytes;
    }
    if (!stream_(window_)) size_ = window_start_ + window_.size();
    if (window_start_ == 0 && head_.size() < head_bytes) head_ = window_.substr(0, head_bytes);
  }
}

std::size_t DecompressedFile::read(std::uint64_t offset, std::span<char> buffer) {
  if (offset + buffer.size() <= head_.size()) return head_.copy(buffer.data(), buffer.size(), offset);
  fill(offset, offset + buffer.size());
  SLUICE_ASSERT(offset >= window_start_);
  return offset >= size_ ? 0 : window_.copy(buffer.data(), buffer.size(), offset - window_start_);
}

FileStatus DecompressedFile::status() {
  if (size_ == UINT64_MAX) fill(UINT64_MAX, UINT64_MAX);
  FileStatus status = compressed_->status();
  status.size = size_;
  return status;
}

}  // namespace sluice::files_module
