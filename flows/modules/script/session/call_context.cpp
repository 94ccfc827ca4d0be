#include <algorithm>
#include <memory>
#include <string>
#include <utility>

#include <sluice/flows/modules/script/session/call_context.hpp>
#include <sluice/flows/sdk/secrets.hpp>

namespace sluice::script_module {
namespace {

/// Each change searches the earlier ones.
constexpr std::size_t max_changes = 50'000;

/// Keeps sums of sizes far from an overflow, however often a worker repeats a range.
constexpr std::uint64_t max_content_bytes = std::uint64_t{1} << 44U;

constexpr std::size_t memory_per_chunk = 128;

/// Bytes in memory, followed by any number of zeros.
class BytesFile final : public ContentFile {
 public:
  explicit BytesFile(std::string_view bytes) : bytes_(bytes) {}

  static Content content(std::string_view bytes, std::uint64_t size) {
    return Content({std::make_shared<BytesFile>(bytes), 0, size});
  }

  std::uint64_t id() const override { return 0; }
  void read(std::uint64_t offset, std::span<char> buffer) const override {
    const std::size_t copied = offset < bytes_.size() ? bytes_.copy(buffer.data(), buffer.size(), offset) : 0;
    std::ranges::fill(buffer.subspan(copied), '\0');
  }

 private:
  std::string bytes_;
};

InputId input_id(std::uint64_t id) {
  if (id % 2 == 0) throw ProtocolError(fmt::format("{} is not the id of an input", id));
  return id / 2;
}

/// Calls `change` with each name, and its value or nothing.
template <class Change>
void for_each_change(FrameReader& fields, Change change) {
  for (const bool has_values : {false, true}) {
    std::size_t count = fields.count();
    if (count > max_changes) throw Error("the code may change at most {} attributes of a flowfile", max_changes);
    for (; count > 0; --count) {
      const std::string_view name = fields.str();
      change(name, has_values ? std::optional(fields.str()) : std::nullopt);
    }
  }
}

}  // namespace

void read_input_ids(FrameReader& fields, std::vector<InputId>& ids) {
  ids.clear();
  for (std::size_t count = fields.count(); count > 0; --count) ids.push_back(input_id(fields.u64()));
}

void read_changes(FrameReader& fields, FlowFile& flowfile) {
  for_each_change(fields, [&](std::string_view name, std::optional<std::string_view> value) {
    value ? flowfile.set(name, *value) : flowfile.remove(name);
  });
}

void read_masked_changes(FrameReader& fields, FlowFile& flowfile, const Redactor& redactor) {
  for_each_change(fields, [&](std::string_view name, std::optional<std::string_view> value) {
    value ? flowfile.set(name, redactor.message(*value, &flowfile)) : flowfile.remove(name);
  });
}

AttributeMap read_map(FrameReader& fields) {
  AttributeMap map;
  for (std::size_t count = fields.count(); count > 0; --count) {
    std::string name(fields.str());
    map.insert_or_assign(std::move(name), fields.str());
  }
  return map;
}

void CallContext::begin(Step& step, TriggerRun* run) {
  step_ = &step;
  run_ = run;
  used_bytes_ = 0;
}

void CallContext::use_memory(std::size_t bytes) {
  used_bytes_ += bytes;
  if (const ByteSize limit = component_.worker().settings().memory; used_bytes_ > limit.bytes) {
    throw Error(
        "the flowfiles that the code has made in one run take more than {} of memory; make fewer at a time, "
        "or raise settings.workers.memory",
        to_text(limit));
  }
}

TriggerRun& CallContext::run() const {
  if (run_ == nullptr) throw Error("there are no flowfiles while the processor starts");
  return *run_;
}

const FlowFile& CallContext::input(std::uint64_t id) { return run().input(input_id(id)); }

std::optional<FlowFile> CallContext::read_flowfile(FrameReader& fields) {
  if (!fields.flag()) return std::nullopt;
  std::shared_ptr<Traits> traits;
  Row row;
  if (const std::uint64_t id = fields.u64(); id != 0) {
    const FlowFile& parent = input(id);
    traits = std::make_shared<Traits>(*parent.traits());
    row = parent.row();
  } else {
    const TimePoint now = step_->environment().now();
    traits = std::make_shared<Traits>(Traits{.entered = now, .lineage_started = now});
  }
  // Unlike FlowFile::set(), this takes the `uuid` by which the worker knows a new flowfile.
  AttributeChanges changes;
  for_each_change(fields, [&](std::string_view name, std::optional<std::string_view> value) {
    changes.put(name, value ? AttributeChanges::Source::text : AttributeChanges::Source::removed, value.value_or(""));
  });
  if (!changes.empty()) traits->attributes = AttributeLayer::stack(traits->attributes, std::move(changes));
  FlowFile flowfile(std::move(traits), row);
  flowfile.set_content(BytesFile::content({}, fields.u64()));
  return flowfile;
}

template <class Keep>
Content CallContext::read_pieces(FrameReader& fields, Keep keep) {
  const auto read_piece = [&] {
    const std::uint64_t id = fields.u64();
    if (id == 0) return keep(fields.str());
    const Content whole = find_content(id);
    const std::uint64_t offset = fields.u64();
    const std::uint64_t length = fields.u64();
    if (offset > whole.size() || length > whole.size() - offset)
      throw ProtocolError("a piece of content goes past the end of what it is taken from");
    return whole.part(offset, length);
  };
  std::size_t count = fields.count();
  if (count == 1) return read_piece();
  Content content;
  for (; count > 0; --count) {
    const Content piece = read_piece();
    use_memory(piece.slices().size() * sizeof(Slice));
    content.append(piece);
    if (content.size() > max_content_bytes)
      throw Error("the code may make content of at most {}", to_text(ByteSize{max_content_bytes}));
  }
  return content;
}

Content CallContext::read_content(FrameReader& fields) {
  return read_pieces(fields, [](std::string_view bytes) { return BytesFile::content(bytes, bytes.size()); });
}

Content CallContext::store_content(FrameReader& fields) {
  Content content = read_pieces(fields, [&](std::string_view bytes) {
    finish_chunks();
    return step_->store(bytes);
  });
  if (content.slices().size() > 1) use_memory(content.slices().size() * sizeof(Slice));
  return content;
}

void CallContext::store_chunk(std::uint64_t id, std::string_view bytes) {
  if (id == 0 || id % 2 != 0) throw ProtocolError(fmt::format("{} is not the id of a chunk", id));
  use_memory(memory_per_chunk);
  if (holds_chunks_in_memory_) {
    use_memory(bytes.size());
    chunks_[id] = BytesFile::content(bytes, bytes.size());
    return;
  }
  step_->content().write(bytes);
  unfinished_.push_back({id, bytes.size()});
}

void CallContext::finish_chunks() {
  if (unfinished_.empty()) return;
  const Content piece = step_->content().finish();
  std::uint64_t offset = 0;
  for (const auto& [id, length] : std::exchange(unfinished_, {})) {
    chunks_[id] = piece.part(offset, length);
    offset += length;
  }
}

Content CallContext::find_content(std::uint64_t id) {
  if (id % 2 != 0) return input(id).content();
  if (!chunks_.contains(id)) finish_chunks();
  const auto chunk = chunks_.find(id);
  if (chunk == chunks_.end()) throw ProtocolError(fmt::format("there is no chunk {}", id));
  return chunk->second;
}

void CallContext::keep_chunks(std::span<const std::uint64_t> ids) {
  finish_chunks();
  std::unordered_map<std::uint64_t, Content> kept;
  for (const std::uint64_t id : ids) kept.insert(chunks_.extract(id));
  chunks_ = std::move(kept);
}

}  // namespace sluice::script_module
