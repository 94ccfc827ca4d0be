#include <sluice/flows/modules/amqp/client/connection.hpp>
#include <sluice/flows/modules/amqp/consume/queue_depth_monitor.hpp>
#include <sluice/flows/sdk/input_metrics.hpp>

namespace sluice::amqp_module {
namespace {

constexpr Duration interval = std::chrono::seconds(2);
constexpr Duration pause_after_failure = std::chrono::seconds(10);

}  // namespace

std::jthread monitor_queue_depth(const BrokerSettings& settings, const std::string& queue, Step& step) {
  return std::jthread([settings, queue, name = fmt::format("{} (queue depth)", step.name()),
                       &network = step.environment().network(),
                       metrics = step.input_metrics()](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      try {
        const std::unique_ptr<Connection> connection = Connection::open(settings, name, network, stop);
        for (; !stop.stop_requested(); sleep_for(interval, stop)) {
          metrics->set_lag({queue, std::nullopt, depth_of(queue, *connection, stop)});
        }
        connection->close(std::chrono::milliseconds(100));
      } catch (const std::exception&) {
        // The consumer meets the same failure, and reports it.
        metrics->clear_lag(queue, std::nullopt);
        sleep_for(pause_after_failure, stop);
      }
    }
    metrics->clear_lag(queue, std::nullopt);
  });
}

}  // namespace sluice::amqp_module
