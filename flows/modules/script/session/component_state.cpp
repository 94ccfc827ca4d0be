#include <utility>

#include <sluice/flows/modules/script/session/call_context.hpp>
#include <sluice/flows/modules/script/session/component_state.hpp>
#include <sluice/flows/sdk/encoding.hpp>

namespace sluice::script_module {
namespace {

constexpr std::string_view state_key = "state";
constexpr ByteSize max_state_size = mebibytes(64);

std::string encode(const AttributeMap& map) {
  FrameWriter writer;
  const std::size_t header_bytes = writer.begin(FrameType::run).frame_size();
  writer.map(map).end();
  return std::string(writer.pending().substr(header_bytes));
}

}  // namespace

ComponentState::ComponentState(bool is_available) : is_available_(is_available), encoded_(encode({})) {}

void ComponentState::load(Step& step) {
  if (!is_available_) return;
  std::string stored = step.state().get(state_key).value_or(StoredValue{}).bytes;
  if (stored != stored_ || has_changed_)
    encoded_ = encode(stored.empty() ? AttributeMap() : Decoder(stored).attributes());
  stored_ = std::move(stored);
  has_changed_ = false;
}

void ComponentState::save(Step& step) {
  if (!has_changed_) return;
  FrameReader fields(encoded_);
  stored_ = Encoder().attributes(read_map(fields)).take();
  step.state().put(state_key, {stored_});
  has_changed_ = false;
}

std::string_view ComponentState::check(FrameReader& fields) const {
  if (!is_available_) throw Error("the code keeps state, which needs a single task: set its \"tasks\" to 1");
  const std::string_view start = fields.rest();
  for (std::size_t texts = 2 * fields.count(); texts > 0; --texts) fields.str();
  const std::size_t size = start.size() - fields.rest().size();
  if (size > max_state_size.bytes) throw Error("the code's state may take at most {}", to_text(max_state_size));
  return start.substr(0, size);
}

void ComponentState::replace(std::string_view encoded) {
  has_changed_ = has_changed_ || encoded != encoded_;
  encoded_ = encoded;
}

}  // namespace sluice::script_module
