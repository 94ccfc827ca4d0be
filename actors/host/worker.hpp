#pragma once

// An actor that calls each function that it is sent, in order. Its owner uses it for long or blocking work, and stays
// free to handle messages.

#include <sluice/actors/host/actor_group.hpp>

namespace sluice::host {

class Worker {
 public:
  Worker(ActorGroup& group, Thread thread) : mailbox_(group, thread) {}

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
