#include <sluice/flows/os/file_system.hpp>
#include <sluice/storage/provenance/block.hpp>
#include <sluice/storage/provenance/column_reader.hpp>

namespace sluice::provenance {
namespace {

constexpr std::size_t max_cached_bytes = mebibytes(16).bytes;

/// `read` gives the columns for the offset in a placeholder.
template <class Read>
std::shared_ptr<const AttributeLayer> filled(const std::shared_ptr<const AttributeLayer>& layer, const Read& read) {
  if (!layer || layer->column_rows == 0) return layer;
  return AttributeLayer::stack(filled(layer->below, read), layer->changes,
                               layer->columns ? read(layer->columns->id().low) : nullptr);
}

template <class Read>
std::shared_ptr<const Traits> filled(const std::shared_ptr<const Traits>& traits, const Read& read) {
  if (!traits->attributes || traits->attributes->column_rows == 0) return traits;
  auto copy = std::make_shared<Traits>(*traits);
  copy->attributes = filled(traits->attributes, read);
  return copy;
}

}  // namespace

std::shared_ptr<const AttributeColumns> ColumnReader::placeholder(std::uint64_t offset) {
  return std::make_shared<AttributeColumns>(Uuid{0, offset}, std::vector<std::uint64_t>(1),
                                            std::vector<AttributeColumn>());
}

std::shared_ptr<const Traits> ColumnReader::with_columns(const std::shared_ptr<const Traits>& traits,
                                                         const AttributeMap& names) {
  return filled(traits, [&](std::uint64_t offset) { return read(offset, &names); });
}

FlowFile ColumnReader::flowfile(const Siblings& siblings, std::size_t index) {
  const Row& row = siblings.rows()[index];
  const auto own_cells = [&](std::uint64_t offset) {
    const std::shared_ptr<const AttributeColumns> all = read(offset, nullptr);
    return all ? all->select({&row.serial, 1}) : nullptr;
  };
  return {filled(siblings.traits, own_cells), row};
}

std::shared_ptr<const AttributeColumns> ColumnReader::read(std::uint64_t offset, const AttributeMap* names) {
  const std::pair key(offset, names == nullptr);
  if (const auto found = cache_.find(key); found != cache_.end()) return found->second;

  std::string bytes(BlockHeader::size, '\0');
  if (offset > size_ || size_ - offset < bytes.size() || file_.read(offset, bytes) != bytes.size())
    throw DamagedColumns();
  const BlockHeader header = BlockHeader::decode(bytes);
  if (!header.is_column_set() || header.body_size > size_ - offset - BlockHeader::size) throw DamagedColumns();
  bytes.resize(header.body_size);
  if (file_.read(offset + BlockHeader::size, bytes) != bytes.size() || !header.matches_body(bytes))
    throw DamagedColumns();

  std::shared_ptr<const AttributeColumns> columns =
      ColumnSet::unpack(bytes, [&](std::string_view name) { return names == nullptr || names->contains(name); });
  if (cached_bytes_ > max_cached_bytes) {
    cache_.clear();
    cached_bytes_ = 0;
  }
  cached_bytes_ += columns ? columns->memory_bytes() : sizeof(AttributeColumns);
  return cache_[key] = std::move(columns);
}

}  // namespace sluice::provenance
