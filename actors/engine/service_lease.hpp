#pragma once

// Keeps one service started. Copies of a Flow share their services, so several engines may hold a lease on the same
// one: the first lease starts it, and the last stops it.

#include <memory>

#include <sluice/flows/sdk/service.hpp>

namespace sluice::engine {

/// Different leases may be used from different threads.
class ServiceLease {
 public:
  /// Throws what Service::start() throws. `environment` must last until release().
  ServiceLease(std::shared_ptr<Service> service, Environment& environment);
  ServiceLease(const ServiceLease&) = delete;
  ServiceLease& operator=(const ServiceLease&) = delete;

  /// Ends the lease, and throws what Service::stop() throws. Call it once, before the destructor.
  void release();

  const Service& service() const { return *service_; }

 private:
  class Holders;

  static std::shared_ptr<Holders> holders_of(const Service& service);

  std::shared_ptr<Service> service_;
  Environment& environment_;
  std::shared_ptr<Holders> holders_;
};

}  // namespace sluice::engine
