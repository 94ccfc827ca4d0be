#pragma once

#include <sluice/actors/host/actor_group.hpp>

namespace sluice::host {

/// An actor that runs whatever it is sent, so that its owner stays free to take messages.
class Worker {
 public:
  Worker(ActorGroup& stage, Thread thread) : mailbox_(stage, thread) {}

  const Address<Worker>& address() const { return address_; }

  template <class Call>
  void on(Call&& call) {
    call();
  }

 private:
  Mailbox mailbox_;
  Address<Worker> address_{*this, mailbox_};
};

}  // namespace sluice::host
