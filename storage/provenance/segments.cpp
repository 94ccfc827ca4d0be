#include <sluice/storage/provenance/segments.hpp>

namespace sluice::provenance {
namespace {

constexpr std::string_view segments_prefix = "ps";
constexpr const char* state_key = "pl";
constexpr std::string_view extension = ".events";

std::string key_of(std::uint64_t number) { return Encoder(segments_prefix).ordered(number).take(); }

}  // namespace

std::string Segment::file_name() const { return fmt::format("{:010}{}", number, extension); }

std::optional<std::uint64_t> Segment::number_in(std::string_view file_name) {
  if (!file_name.ends_with(extension)) return std::nullopt;
  return parse_integer(file_name.substr(0, file_name.size() - extension.size()));
}

std::optional<std::string> Segment::find(const store::Store& store, FileSystem& files) const {
  for (const std::string& directory : store.provenance_directories()) {
    std::string path = directory + '/' + file_name();
    if (files.status(path)) return path;
  }
  return std::nullopt;
}

void Segment::write(store::Changes& changes) const {
  Encoder out;
  range.encode(out.number(size));
  changes[key_of(number)] = StoredValue{out.take()};
}

void Segment::erase(store::Changes& changes) const { changes[key_of(number)] = std::nullopt; }

std::deque<Segment> read_segments(const store::Store& store) {
  std::deque<Segment> segments;
  store.scan(segments_prefix, {}, [&](std::string_view key, const StoredValue& record) {
    Decoder in(record.bytes);
    segments.push_back({Decoder(key.substr(segments_prefix.size())).ordered(), in.number(), EventRange::decode(in)});
    return true;
  });
  return segments;
}

EventLogState EventLogState::read(const store::Store& store) {
  const std::optional<StoredValue> record = store.get(state_key);
  if (!record) return {};
  Decoder in(record->bytes);
  return {{in.flag(), {in.number()}, Duration(in.integer())}, in.number(), in.number(), EventRange::decode(in)};
}

std::string EventLogState::encode() const {
  Encoder out;
  out.flag(settings.enabled).number(settings.max_size.bytes).integer(settings.max_age.count());
  lost.encode(out.number(next_id).number(next_segment));
  return out.take();
}

void EventLogState::write(store::Changes& changes) const { changes[state_key] = StoredValue{encode()}; }

}  // namespace sluice::provenance
