#include <algorithm>
#include <map>
#include <mutex>
#include <shared_mutex>
#include <utility>
#include <vector>

#include <sluice/actors/engine/service_lease.hpp>
#include <sluice/flows/os/environment.hpp>

namespace sluice::engine {

/// The environments of a service's leases. The service gets this object as its own environment, which passes each call
/// to the oldest of them, because the engine that started the service may be the first to go.
class ServiceLease::Holders final : public Environment {
 public:
  void add(Service& service, Environment& environment) {
    const std::lock_guard changing(change_mutex_);
    insert(environment);
    if (environments_.size() > 1) return;
    try {
      service.start(*this);
    } catch (...) {
      erase(environment);
      throw;
    }
  }

  void remove(Service& service, Environment& environment) {
    const std::lock_guard changing(change_mutex_);
    try {
      if (environments_.size() == 1) service.stop();
    } catch (...) {
      erase(environment);
      throw;
    }
    erase(environment);
  }

  TimePoint now() const override { return with_oldest<TimePoint>(&Environment::now); }
  TimePoint time_of_day() const override { return with_oldest<TimePoint>(&Environment::time_of_day); }
  Uuid random_uuid() override { return with_oldest<Uuid>(&Environment::random_uuid); }
  FileSystem& files() override { return with_oldest<FileSystem&>(&Environment::files); }
  Network& network() override { return with_oldest<Network&>(&Environment::network); }

 private:
  template <class Result, class Method>
  Result with_oldest(Method method) const {
    const std::shared_lock lock(list_mutex_);
    return (environments_.front()->*method)();
  }

  void insert(Environment& environment) {
    const std::lock_guard lock(list_mutex_);
    environments_.push_back(&environment);
  }

  void erase(Environment& environment) {
    const std::lock_guard lock(list_mutex_);
    environments_.erase(std::ranges::find(environments_, &environment));
  }

  std::mutex change_mutex_;  ///< held during start() and stop(), which may use the environment
  mutable std::shared_mutex list_mutex_;
  std::vector<Environment*> environments_;  ///< changed under both mutexes
};

std::shared_ptr<ServiceLease::Holders> ServiceLease::holders_of(const Service& service) {
  static std::mutex mutex;
  static std::map<const Service*, std::weak_ptr<Holders>> all;
  const std::lock_guard lock(mutex);
  std::erase_if(all, [](const auto& entry) { return entry.second.expired(); });
  std::shared_ptr<Holders> holders = all[&service].lock();
  if (!holders) all[&service] = holders = std::make_shared<Holders>();
  return holders;
}

ServiceLease::ServiceLease(std::shared_ptr<Service> service, Environment& environment)
    : service_(std::move(service)), environment_(environment), holders_(holders_of(*service_)) {
  holders_->add(*service_, environment_);
}

void ServiceLease::release() { holders_->remove(*service_, environment_); }

}  // namespace sluice::engine
