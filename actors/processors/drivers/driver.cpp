#include <algorithm>
#include <new>
#include <utility>
#include <variant>

#include <sluice/actors/processors/drivers/batch_sink_driver.hpp>
#include <sluice/actors/processors/drivers/gathering_driver.hpp>
#include <sluice/actors/processors/drivers/parking_driver.hpp>
#include <sluice/actors/processors/drivers/resumable_driver.hpp>
#include <sluice/actors/processors/drivers/sink_driver.hpp>
#include <sluice/actors/processors/drivers/triggered_driver.hpp>
#include <sluice/flows/base/assert.hpp>
#include <sluice/flows/base/error.hpp>
#include <sluice/flows/base/exception_message.hpp>

namespace sluice::processors {
namespace {

struct DriverMaker {
  using Made = std::unique_ptr<Driver>;

  Made operator()(Plain* plain) const { return std::make_unique<PlainDriver>(*plain); }
  Made operator()(Resumable* resumable) const { return std::make_unique<ResumableDriver>(*resumable); }
  Made operator()(Parking* parking) const { return std::make_unique<ParkingDriver>(*parking); }
  Made operator()(Gathering* gathering) const { return std::make_unique<GatheringDriver>(*gathering); }
  Made operator()(Sink* sink) const { return std::make_unique<SinkDriver>(*sink, request_tending); }
  Made operator()(BatchSink* sink) const { return std::make_unique<BatchSinkDriver>(*sink); }
  Made operator()(Triggered* triggered) const { return std::make_unique<TriggeredDriver>(*triggered); }
  Made operator()(Source* /*source*/) const { return nullptr; }

  std::function<void()> request_tending;
};

}  // namespace

std::unique_ptr<Driver> make_driver(Processor& processor, std::function<void()> request_tending) {
  std::unique_ptr<Driver> driver = std::visit(DriverMaker{std::move(request_tending)}, processor.as_form());
  SLUICE_ASSERT(driver != nullptr);
  return driver;
}

bool has_put_off(const transactions::Transaction& run) {
  return !run.outcome.penalties.empty() || std::ranges::any_of(run.deliveries, &transactions::Delivery::is_retry);
}

std::string fault_in_flight() {
  try {
    throw;
  } catch (const Outage&) {
    throw;
  } catch (const Stopped&) {
    throw;
  } catch (const std::bad_alloc&) {
    throw;
  } catch (...) {
    return message_in_flight();
  }
}

}  // namespace sluice::processors
