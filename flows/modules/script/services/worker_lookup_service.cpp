#include <atomic>
#include <cstdint>
#include <utility>

#include <sluice/flows/modules/script/services/record_blocks.hpp>
#include <sluice/flows/modules/script/services/worker_lookup_service.hpp>
#include <sluice/flows/modules/script/session/call_handler.hpp>
#include <sluice/flows/sdk/records.hpp>

namespace sluice::script_module {
namespace {

/// The flowfile that lookups are for.
struct Subject {
  std::uint64_t number;  ///< no other has it
  json::Value attributes;
};

Subject subject_of(const FlowFile& flowfile) {
  static std::atomic<std::uint64_t> count = 0;
  json::Object attributes;
  for (const auto& [name, value] : flowfile.attributes()) attributes[name] = json::Value::string(value);
  return {++count, json::Value(std::move(attributes))};
}

}  // namespace

/// A channel on which the service is open. Not thread-safe.
class WorkerLookupService::Caller {
 public:
  Caller(const Component& component, Sharing sharing, Step& step)
      : channel_(component.worker(), sharing, step.stop_token()),
        context_(component),
        calls_(context_, channel_.out()) {
    context_.hold_chunks_in_memory();
    try {
      request(component.open_request(step.name(), 0), {}, step);
    } catch (const Error& error) {
      throw Outage("the lookup service cannot start: {}", error.what());
    }
  }

  bool has_ended() const { return channel_.has_ended(); }

  std::optional<records::Value> find(const Subject& subject, std::string_view coordinates, bool has_tags, Step& step,
                                     records::Arena& arena) {
    json::Object call;
    call["op"] = json::Value::string("call");
    call["method"] = json::Value::string("lookup");
    if (has_tags) call["tags"] = json::Value::boolean(true);
    if (std::exchange(subject_number_, subject.number) != subject.number) call["attributes"] = subject.attributes;
    BlockParser parser(request(json::Value(std::move(call)), coordinates, step).payload);
    if (!parser.next(answer_) || answer_.fields.members().empty()) return std::nullopt;
    return arena.keep(answer_.fields.members().front().value);
  }

 private:
  Reply request(const json::Value& body, std::string_view payload, Step& step) {
    context_.begin(step);
    try {
      Reply reply = channel_.request(body, step.stop_token(), [&](Frame& frame) { calls_.handle(frame); }, payload);
      end_request(step);
      return reply;
    } catch (const Exception&) {
      end_request(step);
      throw;
    }
  }

  void end_request(Step& step) {
    calls_.end();
    context_.keep_chunks({});
    channel_.log_output(step);
  }

  Channel channel_;
  CallContext context_;
  CallHandler calls_;
  std::uint64_t subject_number_ = 0;  ///< the one whose attributes the worker has
  records::Record answer_;
};

class WorkerLookupService::Lookups final : public records::CoordinateLookups {
 public:
  Lookups(const WorkerLookupService& service, const FlowFile& flowfile)
      : service_(service), subject_(subject_of(flowfile)) {}

  std::optional<records::Value> find(const records::Value& coordinates, Step& step, records::Arena& arena) override {
    printer_.clear();
    printer_.add(coordinates, nullptr);
    const std::string_view block = printer_.finish();
    std::unique_ptr<Caller> caller = service_.take_idle();
    if (!caller) caller = std::make_unique<Caller>(service_.component(), Sharing::shared, step);
    try {
      const std::optional<records::Value> found = caller->find(subject_, block, printer_.has_tags(), step, arena);
      service_.keep_idle(std::move(caller));
      return found;
    } catch (const WorkerEnded&) {
      caller.reset();
    } catch (const Error&) {
      service_.keep_idle(std::move(caller));
      throw;
    }
    // Other code may have ended the shared worker. If one with nothing else in it ends too, this lookup is at fault.
    Caller alone(service_.component(), Sharing::alone, step);
    try {
      return alone.find(subject_, block, printer_.has_tags(), step, arena);
    } catch (const WorkerEnded& ended) {
      throw Error("the lookup failed: {}", ended.what());
    }
  }

 private:
  const WorkerLookupService& service_;
  Subject subject_;
  BlockPrinter printer_;
};

WorkerLookupService::WorkerLookupService(Component component) : WorkerService(std::move(component)) {}

WorkerLookupService::~WorkerLookupService() = default;

void WorkerLookupService::stop() {
  while (take_idle()) {
  }
}

std::unique_ptr<records::CoordinateLookups> WorkerLookupService::open_coordinates(const FlowFile& flowfile) const {
  return std::make_unique<Lookups>(*this, flowfile);
}

std::unique_ptr<WorkerLookupService::Caller> WorkerLookupService::take_idle() const {
  const std::scoped_lock lock(mutex_);
  std::erase_if(idle_, [](const auto& caller) { return caller->has_ended(); });
  if (idle_.empty()) return nullptr;
  std::unique_ptr<Caller> caller = std::move(idle_.back());
  idle_.pop_back();
  return caller;
}

void WorkerLookupService::keep_idle(std::unique_ptr<Caller> caller) const {
  const std::scoped_lock lock(mutex_);
  idle_.push_back(std::move(caller));
}

}  // namespace sluice::script_module
