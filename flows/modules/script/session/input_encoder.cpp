#include <algorithm>
#include <array>
#include <chrono>
#include <utility>

#include <sluice/flows/modules/script/session/call_context.hpp>
#include <sluice/flows/modules/script/session/input_encoder.hpp>

namespace sluice::script_module {
namespace {

constexpr std::uint64_t small_bytes = Triggered::OfferLimits{}.small_content_bytes;

/// No further input is added to a frame of this size. Only the values of properties can make it so large.
constexpr std::size_t full_frame_bytes = std::size_t{32} << 20U;

/// These read the clock, a sequence or the state, or may call a function that does.
constexpr auto functions_of_the_moment =
    std::to_array<std::string_view>({"now", "nextInt", "getStateValue", "evaluateELString"});

bool calls(std::string_view source, std::string_view function) {
  for (std::size_t at = source.find(function); at != std::string_view::npos; at = source.find(function, at + 1)) {
    const std::size_t next = source.find_first_not_of(" \t\r\n", at + function.size());
    if (next != std::string_view::npos && source[next] == '(') return true;
  }
  return false;
}

std::int64_t milliseconds_of(TimePoint time) {
  return std::chrono::floor<std::chrono::milliseconds>(time.time_since_epoch()).count();
}

std::optional<std::string_view> small_content(TriggerRun& run, InputId id, std::uint64_t size) {
  if (size > small_bytes) return std::nullopt;
  try {
    return run.read(id);
  } catch (const Error&) {
    return std::nullopt;  // It is damaged. The code learns that if it reads it.
  }
}

}  // namespace

void InputEncoder::prefetch(std::string_view property) {
  const ComponentProperty* found = component_.find_property(property);
  if (found == nullptr || !found->is_expression || std::ranges::find(prefetched_, found) != prefetched_.end()) return;
  if (std::ranges::none_of(functions_of_the_moment, [&](std::string_view name) { return calls(found->value, name); }))
    prefetched_.push_back(found);
}

std::size_t InputEncoder::encode(TriggerRun& run, std::span<const InputId> inputs, FrameWriter& out) {
  out.u32(prefetched_.size());
  for (const ComponentProperty* property : prefetched_) out.str(property->name);

  attributes_.clear();
  const std::size_t count_place = out.reserve_u32();
  std::size_t count = 0;
  for (const InputId id : inputs) {
    const FlowFile& flowfile = run.input(id);
    const std::uint64_t size = flowfile.size();
    out.u64(wire_id(id)).u64(size);
    out.i64(milliseconds_of(flowfile.entered())).i64(milliseconds_of(flowfile.lineage_started()));
    encode_changes(flowfile, out);
    out.opt_str(small_content(run, id, size));
    encode_values(flowfile, out);
    ++count;
    if (out.frame_size() >= full_frame_bytes) break;
  }
  out.set_u32(count_place, count);
  traits_.reset();
  return count;
}

void InputEncoder::encode_changes(const FlowFile& flowfile, FrameWriter& out) {
  flowfile.list_attributes(keys_);
  is_new_.clear();
  if (std::ranges::equal(keys_, attributes_, {}, &AttributeKey::name, &Attribute::name)) {
    out.u32(0);
  } else {
    encode_removed(out);
  }

  std::shared_ptr<const Traits> traits = flowfile.traits();
  const bool is_sibling = traits == traits_;
  traits_ = std::move(traits);
  const std::size_t count_place = out.reserve_u32();
  std::size_t count = 0;
  AttributeValue::Buffer buffer;
  for (std::size_t index = 0; index < keys_.size(); ++index) {
    Attribute& known = attributes_[index];
    if (is_sibling && !known.is_own) continue;
    const AttributeValue value = flowfile.get(keys_[index]);
    const std::string_view text = value.text(buffer);
    known.is_own = value.is_own;
    if (text == known.value && (is_new_.empty() || !is_new_[index])) continue;
    known.value = text;
    out.str(known.name).str(text);
    ++count;
  }
  out.set_u32(count_place, count);
}

/// Leaves `attributes_` with the names in `keys_`.
void InputEncoder::encode_removed(FrameWriter& out) {
  std::vector<Attribute> before = std::exchange(attributes_, {});
  attributes_.reserve(keys_.size());
  const std::size_t count_place = out.reserve_u32();
  std::size_t count = 0;
  auto old = before.begin();
  const auto remove_old = [&] {
    out.str((old++)->name);
    ++count;
  };
  for (const AttributeKey& key : keys_) {
    while (old != before.end() && old->name < key.name()) remove_old();
    const bool is_new = old == before.end() || old->name != key.name();
    attributes_.push_back(is_new ? Attribute{.name = std::string(key.name())} : std::move(*old++));
    is_new_.push_back(is_new);
  }
  while (old != before.end()) remove_old();
  out.set_u32(count_place, count);
}

void InputEncoder::encode_values(const FlowFile& flowfile, FrameWriter& out) {
  for (const ComponentProperty* property : prefetched_) {
    std::optional<std::string_view> value;
    try {
      value = property->expression.text(flowfile, value_);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the code gets the error if it asks for the value
    }
    out.opt_str(value && value->size() <= small_bytes ? value : std::nullopt);
  }
}

}  // namespace sluice::script_module
