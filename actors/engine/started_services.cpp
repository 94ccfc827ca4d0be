#include <algorithm>
#include <utility>

#include <spdlog/logger.h>

#include <sluice/actors/engine/started_services.hpp>
#include <sluice/flows/base/exception_message.hpp>
#include <sluice/flows/base/text.hpp>
#include <sluice/flows/model/redactor.hpp>
#include <sluice/flows/session/service_uses.hpp>

namespace sluice::engine {
namespace {

std::string masked_message_in_flight(const std::shared_ptr<const Redactor>& redactor) {
  return (redactor ? *redactor : Redactor()).message(message_in_flight());
}

}  // namespace

StartedServices::Entry::Entry(std::string service_name, const FlowService& service, const Flow& flow,
                              Environment& environment)
    : name(std::move(service_name)),
      definition(service.definition),
      redactor(flow.redactor),
      lease(service.instance, environment) {}

void StartedServices::start(const Flow& flow) {
  for (const std::string& name : session::services_in_start_order(flow)) {
    const FlowService& service = flow.services.at(name);
    const auto is_same = [&](const Entry& entry) { return &entry.lease.service() == service.instance.get(); };
    if (std::ranges::any_of(entries_, is_same)) continue;
    try {
      entries_.emplace_front(name, service, flow, environment_);
    } catch (...) {
      throw Error("{}: the service cannot start: {}", name, masked_message_in_flight(flow.redactor));
    }
  }
}

void StartedServices::stop_unused(const Flow& flow, const std::function<bool(const Service&)>& is_in_use) {
  for (auto entry = entries_.begin(); entry != entries_.end();) {
    const Service& service = entry->lease.service();
    const auto is_same = [&](const auto& named) { return named.second.instance.get() == &service; };
    const auto uses_it = [&](const Entry& kept) { return session::refers_to(kept.definition, service); };
    if (std::ranges::any_of(flow.services, is_same) || is_in_use(service) ||
        std::any_of(entries_.begin(), entry, uses_it)) {
      ++entry;
      continue;
    }
    try {
      entry->lease.release();
    } catch (...) {
      logger_.warn("{}: the service did not stop cleanly: {}", entry->name,
                   printable(masked_message_in_flight(entry->redactor)));
    }
    entry = entries_.erase(entry);
  }
}

void StartedServices::stop_all() {
  stop_unused({}, [](const Service&) { return false; });
}

}  // namespace sluice::engine
