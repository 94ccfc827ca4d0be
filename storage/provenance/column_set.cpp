#include <algorithm>
#include <set>
#include <utility>

#include <lz4.h>

#include <sluice/flows/base/error.hpp>
#include <sluice/flows/base/units.hpp>
#include <sluice/storage/metadata/column_codec.hpp>
#include <sluice/storage/provenance/column_set.hpp>

namespace sluice::provenance {
namespace {

constexpr int acceleration = 4;
constexpr std::size_t min_compressed_bytes = 128;
/// LZ4 is slowest on what shrinks least, such as addresses and amounts, and it costs less to write those as they are.
/// So a large column is compressed only if a sample of it shrinks to this share.
constexpr std::size_t sample_bytes = kibibytes(2).bytes;
constexpr std::size_t max_sample_percent = 65;
/// The best that LZ4 can do.
constexpr std::uint64_t max_compression_ratio = 255;

/// A column is compared with only so many earlier ones of its size.
constexpr std::size_t max_compared_columns = 8;

/// A catalog has up to two generations of this size.
constexpr std::size_t max_generation_bytes = mebibytes(1).bytes;
constexpr std::size_t max_entries_per_id = 4;

[[noreturn]] void damaged() { throw Error("a set of columns cannot be decoded"); }

std::vector<std::uint64_t> serials_of(const ColumnSet& set) {
  std::vector<std::uint64_t> serials;
  for (const auto& part : set.parts()) serials.insert(serials.end(), part->serials().begin(), part->serials().end());
  if (set.parts().size() == 1) return serials;
  std::ranges::sort(serials);
  serials.erase(std::ranges::unique(serials).begin(), serials.end());
  return serials;
}

std::shared_ptr<const AttributeColumns> united(const ColumnSet& set) {
  const auto& largest =
      *std::ranges::max_element(set.parts(), {}, [](const auto& part) { return part->serials().size(); });
  if (set.parts().size() == 1) return largest;
  std::vector<std::uint64_t> serials = serials_of(set);
  if (serials.size() == largest->serials().size()) return largest;

  std::vector<std::pair<const AttributeColumns*, std::size_t>> sources(serials.size());
  for (const auto& part : set.parts()) {
    if (serials.size() > AttributeColumns::max_rows || part->columns().size() != largest->columns().size())
      throw Error("attribute columns with the same id do not agree");
    for (std::size_t position = 0; position < part->serials().size(); ++position) {
      const auto found = std::ranges::lower_bound(serials, part->serials()[position]);
      sources[static_cast<std::size_t>(found - serials.begin())] = {part.get(), position};
    }
  }
  std::vector<AttributeColumn> columns;
  for (std::size_t index = 0; index < largest->columns().size(); ++index) {
    AttributeColumn& column = columns.emplace_back(largest->columns()[index].name());
    for (const auto& [part, position] : sources) column.append(part->columns()[index][position]);
  }
  return std::make_shared<AttributeColumns>(set.id(), std::move(serials), std::move(columns));
}

bool have_same_cells(const AttributeColumn& one, const AttributeColumn& other) {
  if (one.texts() != other.texts()) return false;
  for (std::size_t position = 0; position < one.size(); ++position) {
    const AttributeColumn::Cell cell = one[position];
    if (cell.state != other[position].state || cell.text.size() != other[position].text.size()) return false;
  }
  return true;
}

/// The result is a view of `scratch`, or else `bytes` if compressing does not make them fewer.
std::string_view compressed(std::string_view bytes, ByteBuffer& scratch) {
  if (bytes.size() < min_compressed_bytes || bytes.size() > LZ4_MAX_INPUT_SIZE) return bytes;
  const int bound = LZ4_compressBound(static_cast<int>(bytes.size()));
  scratch.clear();
  char* packed = scratch.extend(static_cast<std::size_t>(bound));
  const auto size = static_cast<std::size_t>(
      LZ4_compress_fast(bytes.data(), packed, static_cast<int>(bytes.size()), bound, acceleration));
  return size > 0 && size < bytes.size() ? std::string_view(packed, size) : bytes;
}

/// A stored column is its descriptors and then its texts.
void write_compressed(Encoder& out, std::string descriptors, std::string_view texts, ByteBuffer& scratch) {
  const std::size_t size = descriptors.size() + texts.size();
  const bool pays =
      size < 4 * sample_bytes || texts.size() < sample_bytes ||
      compressed(texts.substr(texts.size() - sample_bytes), scratch).size() * 100 <= sample_bytes * max_sample_percent;
  out.number(size);
  if (pays) {
    out.text(compressed(descriptors.append(texts), scratch));
  } else {
    out.number(size).raw(descriptors).raw(texts);
  }
}

/// A column as write_compressed() left it.
struct PackedColumn {
  std::uint64_t size = 0;
  std::string_view bytes;

  AttributeColumn unpack(std::string_view name, std::size_t count) const {
    ByteBuffer plain;
    if (bytes.size() != size) {
      if (size < bytes.size() || size > LZ4_MAX_INPUT_SIZE || size / max_compression_ratio > bytes.size()) damaged();
      const auto wanted = static_cast<int>(size);
      if (LZ4_decompress_safe(bytes.data(), plain.extend(size), static_cast<int>(bytes.size()), wanted) != wanted)
        damaged();
    }
    Decoder in(bytes.size() == size ? bytes : plain.view());
    return metadata::read_cells(in, AttributeName(std::string(name)), count);
  }
};

}  // namespace

std::string ColumnSet::pack() const {
  const std::shared_ptr<const AttributeColumns> set = united(*this);
  const std::vector<AttributeColumn>& columns = set->columns();
  metadata::ColumnSelection all(*set);
  all.add_all();
  Encoder out;
  out.reserve(set->memory_bytes());
  all.write_serials(out.uuid(set->id()).number(set->serials().size()));
  out.number(columns.size());

  ByteBuffer scratch;
  std::map<std::size_t, std::vector<std::size_t>> stored_by_size;
  for (std::size_t index = 0; index < columns.size(); ++index) {
    const AttributeColumn& column = columns[index];
    std::vector<std::size_t>& alike = stored_by_size[column.texts().size()];
    const auto same =
        std::ranges::find_if(alike, [&](std::size_t earlier) { return have_same_cells(columns[earlier], column); });
    out.text(column.name().name()).number(same != alike.end() ? index - *same : 0);
    if (same != alike.end()) continue;
    if (alike.size() == max_compared_columns) alike.erase(alike.begin());
    alike.push_back(index);
    Encoder descriptors;
    all.write_descriptors(descriptors, column);
    write_compressed(out, descriptors.take(), column.texts(), scratch);
  }
  std::string packed = out.take();
  if (packed.size() < packed.capacity() / 2) packed.shrink_to_fit();
  return packed;
}

std::shared_ptr<const AttributeColumns> ColumnSet::unpack(std::string_view bytes,
                                                          const std::function<bool(std::string_view)>& wanted) {
  Decoder in(bytes);
  const Uuid id = in.uuid();
  const std::uint64_t count = in.number();
  if (count == 0 || count > AttributeColumns::max_rows) damaged();
  std::vector<std::uint64_t> serials = metadata::read_serials(in, count);

  std::vector<PackedColumn> packed;
  std::vector<AttributeColumn> columns;
  std::set<std::string_view> names;
  for (std::size_t left = in.count(); left > 0; --left) {
    const std::string_view name = in.text();
    const std::uint64_t distance = in.number();
    if (distance > packed.size() || !names.insert(name).second) damaged();
    packed.push_back(distance > 0 ? packed[packed.size() - distance] : PackedColumn{in.number(), in.text()});
    if (wanted(name)) columns.push_back(packed.back().unpack(name, count));
  }
  if (columns.empty()) return nullptr;
  return std::make_shared<AttributeColumns>(id, std::move(serials), std::move(columns));
}

bool ColumnCatalog::Entry::covers(const std::vector<std::uint64_t>& wanted) const {
  if (wanted.front() < first || wanted.back() > last) return false;
  if (serials.empty() || serials == wanted) return true;
  const auto start = std::ranges::lower_bound(serials, wanted.front());
  return std::includes(start, serials.end(), wanted.begin(), wanted.end());
}

std::optional<std::uint64_t> ColumnCatalog::find(const ColumnSet& set) const {
  for (const Entries* entries : {&newer_, &older_}) {
    const auto found = entries->find(set.id());
    if (found == entries->end()) continue;
    for (const Entry& entry : found->second) {
      if (std::ranges::all_of(set.parts(), [&](const auto& part) { return entry.covers(part->serials()); }))
        return entry.offset;
    }
  }
  return std::nullopt;
}

void ColumnCatalog::add(const ColumnSet& set, std::uint64_t offset) {
  constexpr std::size_t bytes_per_entry = 160;
  if (newer_bytes_ > max_generation_bytes) {
    older_ = std::exchange(newer_, {});
    newer_bytes_ = 0;
  }
  std::vector<std::uint64_t> serials = serials_of(set);
  Entry entry{offset, serials.front(), serials.back()};
  if (entry.last - entry.first >= serials.size()) entry.serials = std::move(serials);
  newer_bytes_ += bytes_per_entry + entry.serials.capacity() * sizeof(std::uint64_t);
  // The first is usually the whole, of which the others are selections.
  std::vector<Entry>& entries = newer_[set.id()];
  if (entries.size() == max_entries_per_id) entries.pop_back();
  entries.push_back(std::move(entry));
}

}  // namespace sluice::provenance
