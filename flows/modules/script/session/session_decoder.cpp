#include <algorithm>
#include <array>

#include <sluice/flows/modules/script/session/reserved_uuid.hpp>
#include <sluice/flows/modules/script/session/session_decoder.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::script_module {
namespace {

using Kind = Destination::Kind;

/// By their numbers in the protocol.
constexpr std::array destinations{Kind::relationship, Kind::removed, Kind::requeued, Kind::rolled_back, Kind::failed};

/// The `origin` of an output that is new and has a reserved uuid.
constexpr std::uint8_t origin_reserved = 2;

// Estimates of what the engine keeps until the run ends, besides the texts.
constexpr std::size_t memory_per_output = 256;
constexpr std::size_t memory_per_parent = 64;
constexpr std::size_t memory_per_counter = 256;

}  // namespace

Destination SessionDecoder::read_destination(FrameReader& fields) const {
  const std::uint8_t kind = fields.u8();
  if (kind >= destinations.size()) throw ProtocolError(fmt::format("there is no destination {}", kind));
  Destination destination{.kind = destinations[kind], .reason = fields.str()};
  destination.is_penalized = fields.flag();
  if (destination.kind != Kind::relationship) return destination;

  const auto found = std::ranges::find(relationships_, destination.reason);
  if (found == relationships_.end()) {
    throw Error("the code sent a flowfile to {}, which is not one of the processor's relationships",
                quote(destination.reason));
  }
  destination.relationship = {static_cast<std::uint32_t>(found - relationships_.begin())};
  return destination;
}

void SessionDecoder::output(FrameReader& fields) {
  const std::size_t frame_bytes = fields.rest().size();
  const std::uint8_t origin = fields.u8();
  const bool is_new = origin != 0;
  const auto reserved = origin == origin_reserved ? std::optional(ReservedUuid::read(fields)) : std::nullopt;
  read_input_ids(fields, ids_);
  if (!is_new && ids_.size() != 1) throw ProtocolError("an output is several inputs, or none");
  named_.insert(named_.end(), ids_.begin(), ids_.end());
  context_.use_memory(memory_per_output + (ids_.size() * memory_per_parent));

  const Destination destination = read_destination(fields);
  FlowFile& flowfile = is_new ? run_.create(ids_, destination) : run_.take(ids_.front(), destination);
  if (reserved) reserved->give_to(flowfile);
  if (!is_new) taken_.push_back({ids_.front(), destination.kind == Kind::rolled_back && !destination.is_penalized});
  destination.kind == Kind::failed ? read_masked_changes(fields, flowfile, context_.step().redactor())
                                   : read_changes(fields, flowfile);
  context_.use_memory(frame_bytes - fields.rest().size());
  if (fields.flag()) flowfile.set_content(context_.store_content(fields));
}

void SessionDecoder::commit(FrameReader& fields) {
  const std::optional<std::string_view> state = fields.flag() ? std::optional(state_.check(fields)) : std::nullopt;
  FrameReader counters = fields;
  for (std::size_t count = fields.count(); count > 0; --count) {
    const std::string_view name = fields.str();
    fields.i64();
    if (!counter_names_.contains(name))
      context_.use_memory(memory_per_counter + counter_names_.emplace(name).first->size());
  }
  if (const std::string_view uri = fields.str(); uri != transit_uri_) {
    context_.use_memory(memory_per_output + uri.size());
    context_.step().set_transit_uri(transit_uri_ = uri);
  }

  run_.commit();
  if (state) state_.replace(*state);
  for (std::size_t count = counters.count(); count > 0; --count) {
    const std::string_view name = counters.str();
    run_.add_to_counter(name, counters.i64());
  }
  for (const auto& [id, stays] : taken_) stays ? ledger_.give_back(id) : ledger_.settle(id);
  taken_.clear();
  named_.clear();
}

void SessionDecoder::fault(FrameReader& fields) {
  read_input_ids(fields, ids_);
  const std::string_view message = fields.str();
  const bool is_outage = fields.flag();
  if (!is_outage) context_.use_memory(ids_.size() * message.size());
  run_.fault(is_outage ? std::span<const InputId>() : ids_, std::string(message));
  for (const InputId id : ids_) is_outage ? ledger_.give_back(id) : ledger_.settle(id);
  taken_.clear();
  named_.clear();
}

}  // namespace sluice::script_module
