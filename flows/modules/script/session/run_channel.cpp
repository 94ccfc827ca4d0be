#include <utility>

#include <sluice/flows/modules/script/session/run_channel.hpp>

namespace sluice::script_module {
namespace {

using Clock = std::chrono::steady_clock;

/// How long a run may go on once the engine is stopping. What the code has done by then is not repeated. The
/// command waits less than two seconds for a stop.
constexpr Duration stop_grace = std::chrono::seconds(1);

// The flags of `run`.
constexpr unsigned reports_taken = 1;
constexpr unsigned triggers_without_input = 2;
constexpr unsigned is_drained = 4;
constexpr unsigned has_no_state = 8;
constexpr unsigned logs_debug = 16;

// The flags of `end`.
constexpr unsigned awaits_sync = 1;
constexpr unsigned has_yielded = 2;

}  // namespace

RunChannel::RunChannel(const Component& component, std::span<const std::string> relationships, std::size_t task,
                       Sharing sharing, Step& step)
    : relationships_(relationships),
      sharing_(sharing),
      channel_(component.worker(), sharing, step.stop_token()),
      context_(component),
      calls_(context_, channel_.out()),
      encoder_(component) {
  context_.begin(step);
  try {
    channel_.request(component.open_request(step.name(), task), step.stop_token(),
                     [&](Frame& frame) { calls_.handle(frame); });
  } catch (const Error& error) {
    channel_.log_output(step);
    throw Outage("its code cannot start: {}", error.what());
  }
  calls_.end();
  context_.keep_chunks({});
}

std::optional<RunChannel::Failure> RunChannel::run(TriggerRun& run, Step& step, InputLedger& ledger,
                                                   ComponentState& state, const Options& options) {
  context_.begin(step, &run);
  stop_deadline_.reset();
  send_run(run, step, ledger, state, options);
  SessionDecoder sessions(run, context_, relationships_, ledger, state);
  try {
    std::optional<Failure> failure = receive_sessions(run, ledger, sessions);
    state_ = state.encoded();
    return failure;
  } catch (const Error& error) {
    return Failure{Failure::Cause::refused, sessions.named_inputs(), error.what()};
  }
}

void RunChannel::send_run(TriggerRun& run, Step& step, const InputLedger& ledger, const ComponentState& state,
                          const Options& options) {
  if (run.follows_sync()) synced_ = runs_;
  const unsigned flags = (options.reports_taken ? reports_taken : 0) |
                         (run.triggers_without_input() ? triggers_without_input : 0) |
                         (state.is_available() ? 0 : has_no_state) | (step.logs(LogLevel::debug) ? logs_debug : 0);
  FrameWriter& out = channel_.out().begin(FrameType::run).u64(++runs_).u64(synced_);
  const std::size_t flags_place = out.frame_size();
  out.u8(0).u32(run.max_triggers()).u64(std::max<std::size_t>(step.room(), 1));
  out.u32(static_cast<std::size_t>(options.time.count()));
  const bool sends_state = state.is_available() && state_ != state.encoded();
  out.flag(sends_state).raw(sends_state ? std::string_view(state.encoded()) : "");
  const std::size_t count = encoder_.encode(run, ledger.waiting(options.max_inputs), out);
  const bool offers_all = run.is_drained() && count == ledger.waiting_count();
  out.set_u8(flags_place, static_cast<std::uint8_t>(flags | (offers_all ? is_drained : 0)));
  out.end();
}

Frame RunChannel::receive(const std::stop_token& stop) {
  if (!stop.stop_requested()) {
    try {
      return channel_.receive(stop);
    } catch (const Stopped&) {  // NOLINT(bugprone-empty-catch): the grace begins
    }
  }
  const Clock::time_point now = Clock::now();
  if (!stop_deadline_) stop_deadline_ = now + stop_grace;
  if (now < *stop_deadline_) {
    if (const std::optional<Frame> frame = channel_.try_receive({}, *stop_deadline_ - now)) return *frame;
  }
  throw Stopped();
}

std::optional<RunChannel::Failure> RunChannel::receive_sessions(TriggerRun& run, InputLedger& ledger,
                                                                SessionDecoder& sessions) {
  const std::stop_token& stop = context_.step().stop_token();
  std::vector<InputId> ids;
  for (;;) {
    Frame frame = receive(stop);
    switch (frame.type) {
      case FrameType::output:
        sessions.output(frame.fields);
        break;
      case FrameType::commit:
        sessions.commit(frame.fields);
        break;
      case FrameType::fault:
        sessions.fault(frame.fields);
        break;
      case FrameType::taken:
        read_input_ids(frame.fields, ids);
        for (const InputId id : ids) ledger.take(id);
        break;
      case FrameType::dying:
        read_input_ids(frame.fields, ids);
        channel_.kill();
        return Failure{Failure::Cause::dying, std::move(ids), std::string(frame.fields.str())};
      case FrameType::end:
        read_end(frame.fields, run);
        return std::nullopt;
      default:
        calls_.handle(frame);
    }
  }
}

void RunChannel::read_end(FrameReader& fields, TriggerRun& run) {
  if (!channel_.out().pending().empty()) throw ProtocolError("it ended a run before it had read all that it was sent");
  const unsigned flags = fields.u8();
  read_input_ids(fields, held_);
  chunks_.clear();
  for (std::size_t count = fields.count(); count > 0; --count) chunks_.push_back(fields.u64());
  for (std::size_t count = fields.count(); count > 0; --count) encoder_.prefetch(fields.str());

  calls_.end();
  context_.keep_chunks(chunks_);
  run.roll_back();  // Outputs without a commit have no effect.
  run.hold(held_, !chunks_.empty());
  awaits_sync_ = (flags & awaits_sync) != 0;
  if (awaits_sync_) run.await_sync();
  if ((flags & has_yielded) != 0) run.yield();
}

}  // namespace sluice::script_module
