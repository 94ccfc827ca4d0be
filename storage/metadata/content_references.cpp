#include <algorithm>
#include <array>
#include <utility>

#include <sluice/flows/base/encoding.hpp>
#include <sluice/storage/metadata/content_references.hpp>
#include <sluice/storage/metadata/value_writer.hpp>

namespace sluice::metadata {
namespace {

/// For two sizes, and the checksum that the database appends.
constexpr std::size_t spare_bytes = 2 * max_number_bytes + sizeof(std::uint64_t);

/// Stands for a file where only its id matters.
class NumberedFile final : public ContentFile {
 public:
  explicit NumberedFile(std::uint64_t id) : id_(id) {}
  std::uint64_t id() const override { return id_; }
  void read(std::uint64_t, std::span<char>) const override { throw Error("content file {} is not open", id_); }

 private:
  std::uint64_t id_;
};

/// A stored record is the bytes that it needs of each of its files, and then the record.
struct Envelope {
  explicit Envelope(std::string_view stored) {
    Decoder in(stored);
    bytes_needed = in.text();
    record = in.text();
  }

  std::string_view bytes_needed;
  std::string_view record;
};

}  // namespace

bool is_internal_key(std::string_view key) {
  return key.starts_with(content::ContentFileRecord::prefix) || key.starts_with(next_id_key);
}

std::string encode_with_references(const StoredValue& record, ContentFiles& files) {
  ValueWriter writer(record, files, nullptr);
  Encoder bytes_needed;
  for (const std::uint64_t bytes : writer.bytes_needed()) bytes_needed.number(bytes);
  Encoder out;
  out.reserve(bytes_needed.size() + writer.expected_bytes() + spare_bytes);
  out.text(bytes_needed.take());

  // The record's size comes first. Guessing how many bytes that takes saves moving the record in most cases.
  std::array<char, max_number_bytes> digits{};
  const auto encode = [&](std::size_t size) {
    return std::string_view(digits.data(), write_number(size, digits.data()));
  };
  const std::size_t start = out.size();
  const std::size_t guess = encode(writer.expected_bytes()).size();
  out.extend(guess);
  writer.write(out);
  std::string stored = out.take();
  stored.replace(start, guess, encode(stored.size() - start - guess));
  return stored;
}

StoredValue decode_with_references(std::string_view stored, const FileLookup& lookup) {
  return decode_value(Envelope(stored).record, lookup);
}

void add_references(content::ReferenceCounts& counts, std::string_view stored, int sign) {
  const Envelope envelope(stored);
  Decoder bytes_needed(envelope.bytes_needed);
  for (const std::uint64_t id : files_of_value(envelope.record)) {
    content::ReferenceCount& count = counts[id];
    count.records += sign;
    count.bytes += sign * static_cast<std::int64_t>(bytes_needed.number());
  }
}

void add_ranges(std::string_view stored, const std::function<content::ByteRanges*(std::uint64_t)>& wanted) {
  if (std::ranges::none_of(files_of_value(Envelope(stored).record), wanted)) return;
  const StoredValue record =
      decode_with_references(stored, [](std::uint64_t id) { return std::make_shared<NumberedFile>(id); });
  if (!record.batch) throw Error("a stored value is damaged: it names content files, but has no flowfiles");
  const ContentFile* last = nullptr;
  content::ByteRanges* ranges = nullptr;
  for_each_range(*record.batch, [&](const ContentFile& file, content::ByteRange range) {
    if (std::exchange(last, &file) != &file) ranges = wanted(file.id());
    if (ranges != nullptr) ranges->add(range);
  });
}

}  // namespace sluice::metadata
