#include <algorithm>
#include <map>
#include <tuple>
#include <unordered_map>
#include <unordered_set>

#include <zstd.h>

#include <sluice/flows/base/error.hpp>
#include <sluice/storage/content/checksum.hpp>
#include <sluice/storage/provenance/block.hpp>

namespace sluice::provenance {
namespace {

constexpr int compression_level = 1;
/// The best that zstd can do: four bytes stand for a run of 128 KB.
constexpr std::uint64_t max_compression_ratio = 32'768;

/// How a Transition stores what its flowfiles were before.
enum class Before : std::uint8_t { nothing = 0, same_rows = 1, other_rows = 2 };

[[noreturn]] void damaged() { throw Error("a block of events cannot be decoded"); }

std::string compress(std::string_view bytes) {
  // Making a context costs more than compressing a small block.
  thread_local const std::unique_ptr<ZSTD_CCtx, std::size_t (*)(ZSTD_CCtx*)> context(ZSTD_createCCtx(), ZSTD_freeCCtx);
  if (!context) throw std::bad_alloc();
  std::string packed(ZSTD_compressBound(bytes.size()), '\0');
  const std::size_t size =
      ZSTD_compressCCtx(context.get(), packed.data(), packed.size(), bytes.data(), bytes.size(), compression_level);
  if (ZSTD_isError(size) != 0) throw Error("cannot compress events: {}", ZSTD_getErrorName(size));
  packed.resize(size);
  return packed;
}

std::string decompress(std::string_view packed) {
  const std::uint64_t size = ZSTD_getFrameContentSize(packed.data(), packed.size());
  if (size == ZSTD_CONTENTSIZE_UNKNOWN || size == ZSTD_CONTENTSIZE_ERROR) damaged();
  if (size / max_compression_ratio > packed.size()) damaged();
  std::string bytes(size, '\0');
  if (ZSTD_decompress(bytes.data(), bytes.size(), packed.data(), packed.size()) != size) damaged();
  return bytes;
}

void write_event_header(Encoder& out, const EventHeader& header) {
  out.number(static_cast<std::uint64_t>(header.kind)).time(header.time);
  out.text(header.processor).text(header.processor_type).text(header.relationship).text(header.details);
  out.number(static_cast<std::uint64_t>(header.relative.kind));
  if (header.relative.kind != Relative::Kind::none) out.uuid(header.relative.id);
  out.number(header.replay_into ? static_cast<unsigned char>(header.replay_into->kind) : 0);
  if (header.replay_into) out.text(header.replay_into->name);
}

EventHeader read_event_header(Decoder& in) {
  const auto text = [&] { return std::string(in.text()); };
  const std::uint64_t kind = in.number();
  if (kind >= event_kind_names.size()) damaged();
  EventHeader header{static_cast<EventKind>(kind), in.time(), text(), text(), text(), text()};
  header.relative.kind = static_cast<Relative::Kind>(in.number());
  if (header.relative.kind != Relative::Kind::none) header.relative.id = in.uuid();
  if (const std::uint64_t queue_kind = in.number())
    header.replay_into = {static_cast<QueueName::Kind>(queue_kind), text()};
  return header;
}

/// Numbers that mostly count up are stored as differences, which compress to next to nothing.
class Deltas {
 public:
  void write(Encoder& out, std::uint64_t value) {
    out.integer(static_cast<std::int64_t>(value - last_));
    last_ = value;
  }
  std::uint64_t read(Decoder& in) { return last_ += static_cast<std::uint64_t>(in.integer()); }

 private:
  std::uint64_t last_ = 0;
};

struct References {
  Deltas traits;
  Deltas rows;
};

Before how_stored(const Transition& transition) {
  if (!transition.before.traits) return Before::nothing;
  return transition.before.rows().data() == transition.after.rows().data() ? Before::same_rows : Before::other_rows;
}

class BlockWriter {
 public:
  explicit BlockWriter(const std::vector<EventGroup>& groups) {
    for (const EventGroup& group : groups) {
      for (const Transition& transition : group.transitions) {
        if (how_stored(transition) == Before::other_rows) rows_.expect(transition.before);
        rows_.expect(transition.after);
      }
    }
    for (const EventGroup& group : groups) add(group);
  }

  std::string summary() {
    std::ranges::sort(spans_, {}, [](const SiblingRange& span) { return std::tie(span.seed, span.serials.first); });
    std::vector<SiblingRange> merged;
    for (const SiblingRange& span : spans_) cover(merged, span);
    std::ranges::sort(relatives_);
    relatives_.erase(std::ranges::unique(relatives_).begin(), relatives_.end());

    Encoder out;
    out.number(kinds_).number(merged.size());
    for (const auto& [seed, serials] : merged)
      out.uuid(seed).number(serials.first).number(serials.last - serials.first);
    out.number(relatives_.size());
    for (const Uuid& relative : relatives_) out.uuid(relative);
    return out.take();
  }

  std::string body(std::vector<EncodedBlock::Columns>& sets) {
    std::map<Uuid, std::size_t> numbers;
    std::unordered_set<const AttributeColumns*> seen;
    const auto number_of_set = [&](const std::shared_ptr<const AttributeColumns>& columns) {
      const std::size_t number = numbers.try_emplace(columns->id(), sets.size()).first->second;
      if (number == sets.size()) sets.emplace_back();
      if (seen.insert(columns.get()).second) sets[number].set.add(columns);
      return number;
    };
    metadata::ContentFiles files;
    const std::string traits = metadata::encode_value({{}, models_}, files, number_of_set);
    return compress(Encoder().text(traits).text(rows_.take()).raw(groups_.take()).take());
  }

 private:
  using SiblingRange = BlockIndex::SiblingRange;

  static void cover(std::vector<SiblingRange>& spans, const SiblingRange& span) {
    if (spans.empty() || spans.back().seed != span.seed || !spans.back().serials.absorb(span.serials)) {
      spans.push_back(span);
    }
  }

  void add(const EventGroup& group) {
    const Relative& relative = group.header.relative;
    kinds_ |= 1U << static_cast<unsigned>(group.header.kind);
    if (relative.kind == Relative::Kind::parent || relative.kind == Relative::Kind::bundle)
      relatives_.push_back(relative.id);
    write_event_header(groups_, group.header);
    groups_.number(group.transitions.size());
    for (const Transition& transition : group.transitions) add(transition, relative);
  }

  void add(const Transition& transition, const Relative& relative) {
    const auto& [before, after] = transition;
    const Before how = how_stored(transition);
    groups_.number(after.count).number(static_cast<std::uint64_t>(how));
    if (how != Before::nothing) before_.traits.write(groups_, number_of(before.traits));
    if (how == Before::other_rows) before_.rows.write(groups_, rows_.add(before));

    const std::uint64_t position = rows_.add(after);
    after_.traits.write(groups_, number_of(after.traits));
    after_.rows.write(groups_, position);
    for (const RowTable::Serials& serials : rows_.serials_of(after.rows(), position)) {
      cover(spans_, {after.traits->seed, serials});
      if (relative.kind == Relative::Kind::original) cover(spans_, {relative.id, serials});
    }
  }

  std::uint64_t number_of(const std::shared_ptr<const Traits>& traits) {
    const auto [entry, is_new] = numbers_.try_emplace(traits.get(), numbers_.size());
    if (is_new) models_->append({traits, blank_row_, 0, 1});
    return entry->second;
  }

  Encoder groups_;
  References before_;
  References after_;
  RowTable rows_;

  /// A blank flowfile for each of the traits, so that they are stored as those in queues are.
  std::shared_ptr<Batch> models_ = std::make_shared<Batch>();
  std::shared_ptr<const std::vector<Row>> blank_row_ = std::make_shared<std::vector<Row>>(1);
  std::unordered_map<const Traits*, std::uint64_t> numbers_;

  std::uint64_t kinds_ = 0;
  std::vector<SiblingRange> spans_;
  std::vector<Uuid> relatives_;
};

}  // namespace

EventRange EventRange::of(const std::vector<EventGroup>& groups, std::uint64_t first_id) {
  EventRange range{first_id};
  for (const EventGroup& group : groups) {
    for (const Transition& transition : group.transitions) {
      range.extend({first_id, transition.after.count, group.header.time, group.header.time});
    }
  }
  return range;
}

void EventRange::extend(const EventRange& later) {
  *this = {count == 0 ? later.first_id : first_id, count + later.count, std::min(earliest, later.earliest),
           std::max(latest, later.latest)};
}

void EventRange::encode(Encoder& out) const { out.number(first_id).number(count).time(earliest).time(latest); }
EventRange EventRange::decode(Decoder& in) { return {in.number(), in.number(), in.time(), in.time()}; }

void BlockIndex::decode(std::string_view bytes) {
  Decoder in(bytes);
  range = EventRange::decode(in);
  kinds = in.number();
  sibling_ranges.resize(in.count());
  for (auto& [seed, serials] : sibling_ranges) {
    seed = in.uuid();
    serials.first = in.number();
    serials.last = serials.first + in.number();
  }
  relatives.resize(in.count());
  for (Uuid& relative : relatives) relative = in.uuid();
  column_sets.clear();
  while (!in.at_end()) column_sets.push_back(in.number());
}

BlockHeader BlockHeader::of(std::string_view index, std::string_view body) {
  return {index.size(), body.size(), content::checksum_of(index) ^ body.size(), content::checksum_of(body)};
}

std::string BlockHeader::encode() const {
  return Encoder().ordered(index_size).ordered(body_size).ordered(index_checksum).ordered(body_checksum).take();
}

BlockHeader BlockHeader::decode(std::string_view bytes) {
  Decoder in(bytes);
  return {in.ordered(), in.ordered(), in.ordered(), in.ordered()};
}

bool BlockHeader::matches_index(std::string_view index) const {
  return (content::checksum_of(index) ^ body_size) == index_checksum;
}
bool BlockHeader::matches_body(std::string_view body) const { return content::checksum_of(body) == body_checksum; }

std::string EncodedBlock::index(std::uint64_t first_id, std::span<const std::uint64_t> column_offsets) const {
  Encoder out;
  EventRange{first_id, range.count, range.earliest, range.latest}.encode(out);
  out.raw(summary);
  for (const std::uint64_t offset : column_offsets) out.number(offset);
  return out.take();
}

EncodedBlock BlockEncoder::encode(const std::vector<EventGroup>& groups) {
  EncodedBlock block{EventRange::of(groups, 0)};
  if (block.range.count == 0) return block;
  try {
    BlockWriter writer(groups);
    block.summary = writer.summary();
    block.body = writer.body(block.columns);
    for (auto& [set, packed] : block.columns) {
      if (packed_.find(set)) continue;
      packed = set.pack();
      packed_.add(set, 0);
    }
  } catch (const std::exception& error) {
    block.failure = error.what();
  }
  return block;
}

std::vector<EventGroup> decode_block_body(std::string_view body, std::uint64_t event_count,
                                          const metadata::FileLookup& lookup, const metadata::ColumnLookup& columns) {
  const std::string bytes = decompress(body);
  Decoder in(bytes);
  const std::shared_ptr<const Batch> models = metadata::decode_value(in.text(), lookup, columns).batch;
  // An event has at most two rows: its flowfile before and after.
  const auto rows = std::make_shared<std::vector<Row>>(RowTable::decode(in.text(), 2 * event_count));
  const auto siblings = [&](std::uint64_t traits, std::uint64_t position, std::uint64_t count) {
    if (!models || traits >= models->groups().size() || position > rows->size() || count > rows->size() - position)
      damaged();
    return Siblings{models->groups()[traits].traits, rows, position, count};
  };

  std::vector<EventGroup> groups;
  References before;
  References after;
  while (!in.at_end()) {
    EventGroup& group = groups.emplace_back(EventGroup{read_event_header(in)});
    group.transitions.resize(in.count());
    for (Transition& transition : group.transitions) {
      const std::uint64_t count = in.number();
      const auto how = static_cast<Before>(in.number());
      const std::uint64_t old_traits = how != Before::nothing ? before.traits.read(in) : 0;
      const std::uint64_t old_rows = how == Before::other_rows ? before.rows.read(in) : 0;
      const std::uint64_t traits = after.traits.read(in);
      transition.after = siblings(traits, after.rows.read(in), count);
      if (how == Before::nothing) continue;
      transition.before = siblings(old_traits, how == Before::same_rows ? transition.after.first : old_rows, count);
    }
  }
  return groups;
}

}  // namespace sluice::provenance
