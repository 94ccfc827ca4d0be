#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include <sluice/flows/modules/script/session/call_handler.hpp>
#include <sluice/flows/modules/script/session/reserved_uuid.hpp>
#include <sluice/flows/sdk/secrets.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::script_module {
namespace {

/// Evaluates a text that the worker has made up. Like one from a flowfile, it sees no parameter and no variable of the
/// engine's environment.
std::string evaluate_untrusted(std::string_view source, Scope scope, std::vector<Variable>& variables) {
  static const Expression indirect = Expression::compile("${sluice.source:evaluateELString()}");
  variables.insert(variables.begin(), {"sluice.source", source});
  scope.variables = variables;
  try {
    return indirect.text(scope);
  } catch (const Error& error) {
    std::string_view cause = error.what();
    cause.remove_prefix(std::min(cause.size(), cause.find(": ") + 2));
    throw Error("cannot evaluate {}: {}", quote(source), cause);
  }
}

}  // namespace

void CallHandler::handle(Frame& frame) {
  if (frame.type == FrameType::log) return log_frame(frame.fields, context_.step());
  if (frame.type == FrameType::store) {
    const std::uint64_t id = frame.fields.u64();
    return context_.store_chunk(id, frame.fields.str());
  }
  // A worker that does not read its answers must not fill the engine's memory with them.
  if (out_.pending().size() > max_frame_bytes) throw ProtocolError("it makes calls, and does not read the answers");
  try {
    answer(frame);
  } catch (const ProtocolError&) {
    throw;
  } catch (const Outage& outage) {
    refuse(true, outage.what());
  } catch (const Error& error) {
    refuse(false, error.what());
  }
}

void CallHandler::answer(Frame& frame) {
  switch (frame.type) {
    case FrameType::read:
      return read(frame.fields);
    case FrameType::evaluate:
      return evaluate(frame.fields);
    case FrameType::service:
      return call_service(frame.fields);
    case FrameType::reserve:
      return reserve(frame.fields);
    default:
      throw ProtocolError(fmt::format("a frame of type {} is out of place", static_cast<int>(frame.type)));
  }
}

// The message of a service may quote that service's own secrets.
void CallHandler::refuse(bool is_outage, std::string_view message) {
  out_.begin(FrameType::refusal).flag(is_outage).str(context_.step().redactor().message(message)).end();
}

void CallHandler::read(FrameReader& fields) {
  const Content whole = context_.find_content(fields.u64());
  const std::uint64_t offset = std::min(fields.u64(), whole.size());
  const std::size_t wanted = fields.u32();
  if (wanted > max_chunk_bytes) throw ProtocolError(fmt::format("it asked for {} bytes at once", wanted));
  const std::size_t length = std::min<std::uint64_t>(wanted, whole.size() - offset);
  whole.read(offset, {out_.begin(FrameType::answer).extend_str(length), length});
  out_.end();
}

void CallHandler::evaluate(FrameReader& fields) {
  const bool is_text = fields.flag();
  const std::string_view subject = fields.str();
  const std::optional<FlowFile> flowfile = context_.read_flowfile(fields);
  const AttributeMap given = read_map(fields);
  const AttributeMap state = read_map(fields);

  std::vector<Variable> variables;
  for (const auto& [name, value] : given) variables.push_back({name, value});
  Scope scope;
  scope.flowfile = flowfile ? &*flowfile : nullptr;
  scope.state = &state;
  scope.variables = variables;

  std::string value;
  if (is_text) {
    value = evaluate_untrusted(subject, scope, variables);
  } else if (const ComponentProperty* property = context_.component().find_property(subject)) {
    value = property->is_expression ? property->expression.text(scope) : property->value;
  } else {
    throw Error("the property {} has no value", quote(subject));
  }
  out_.begin(FrameType::answer).str(value).end();
}

void CallHandler::reserve(FrameReader& fields) {
  std::vector<InputId> parents;
  read_input_ids(fields, parents);
  const ReservedUuid reserved = ReservedUuid::reserve(context_.run(), parents);
  reserved.write(out_.begin(FrameType::answer).str(reserved.uuid().text()));
  out_.end();
}

void CallHandler::call_service(FrameReader& fields) {
  ServiceCall call;
  call.request = fields.str();
  call.flowfile = context_.read_flowfile(fields);
  call.content = context_.read_content(fields);
  call.payload = fields.str();
  const ServiceAnswer answer = services_.call(std::move(call), &context_.step());
  out_.begin(FrameType::answer).str(answer.body).str(answer.payload).end();
}

}  // namespace sluice::script_module
