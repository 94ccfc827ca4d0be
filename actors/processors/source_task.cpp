#include <sluice/actors/processors/source_task.hpp>
#include <sluice/flows/base/exception_message.hpp>
#include <sluice/flows/session/process_session.hpp>

namespace sluice::processors {
namespace {

/// For start(), poll() and drain(). If anything throws, all that the call did through its step is undone.
void run_with_step(SourceTask& task, const session::StepContext& context, SourceTask::Result& result) {
  const TimePoint start = context.environment.now();
  session::ProcessSession step(context);
  try {
    if (result.call == SourceTask::Call::start) {
      task.driver->start(step);
    } else if (result.call == SourceTask::Call::drain) {
      task.driver->drain(step);
    } else {
      result.next = task.driver->poll(step);
    }
    task.content->flush();
    result.transaction.outcome = step.finish();
  } catch (...) {
    step.abandon();
    throw;
  }
  result.transaction.busy = context.environment.now() - start;
}

}  // namespace

SourceTask::SourceTask(runtime::Runtime& runtime, std::size_t task_index)
    : index(task_index), content(runtime.store.content_writer()), worker(runtime.actors, host::Thread::dedicated) {}

SourceTask::Result SourceTask::run(Call call, const std::optional<session::StepContext>& context) {
  Result result{index, call};
  try {
    switch (call) {
      case Call::start:
      case Call::poll:
      case Call::drain:
        run_with_step(*this, *context, result);
        break;
      case Call::pause:
        result.repeat_after = driver->pause();
        break;
      case Call::resume:
        driver->resume();
        break;
      case Call::stop:
        driver->stop();
        break;
    }
  } catch (const Stopped&) {
    result.has_thrown = true;
  } catch (...) {
    result.has_thrown = true;
    result.outage = message_in_flight();
    if (result.outage.empty()) result.outage = "the processor threw an exception with no message";
  }
  if (call == Call::drain) driver->end_drain(result.has_thrown);
  if (context) result.refusal = content->take_refusal();
  if (call == Call::stop && (must_be_replaced || (result.has_thrown && !driver->survives_errors()))) driver.reset();
  return result;
}

}  // namespace sluice::processors
