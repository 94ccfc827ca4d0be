#pragma once

// The scheduler policy that makes CAF's pool use a RunQueue. CAF's work stealing polls when it is idle, and its work
// sharing wakes a thread for nearly every message. Only actor_group.cpp includes this.

#include <caf/policy/unprofiled.hpp>
#include <caf/scheduler/abstract_coordinator.hpp>

#include <sluice/actors/host/run_queue.hpp>

namespace sluice::host {

/// CAF chooses the names of its members.
class PoolPolicy : public caf::policy::unprofiled {
 public:
  /// Set while this thread sends to an actor of Thread::spare. CAF schedules the receiver within the send.
  static inline thread_local bool is_receiver_spare = false;

  struct coordinator_data {  // NOLINT(readability-identifier-naming)
    explicit coordinator_data(caf::scheduler::abstract_coordinator* /*pool*/) {}
    RunQueue queue;
  };

  struct worker_data {  // NOLINT(readability-identifier-naming)
    explicit worker_data(caf::scheduler::abstract_coordinator* /*pool*/) {}
  };

  template <class Pool>
  void central_enqueue(Pool* pool, caf::resumable* job) {
    pool->data().queue.push(job, is_receiver_spare);
  }

  template <class PoolThread>
  void external_enqueue(PoolThread* thread, caf::resumable* job) {
    central_enqueue(thread->parent(), job);
  }

  template <class PoolThread>
  void internal_enqueue(PoolThread* thread, caf::resumable* job) {
    central_enqueue(thread->parent(), job);
  }

  template <class PoolThread>
  void resume_job_later(PoolThread* thread, caf::resumable* job) {
    central_enqueue(thread->parent(), job);
  }

  template <class PoolThread>
  caf::resumable* dequeue(PoolThread* thread) {
    return thread->parent()->data().queue.pop();
  }

  template <class PoolThread, class Visit>
  void foreach_resumable(PoolThread* /*thread*/, Visit /*visit*/) {}

  template <class Pool, class Visit>
  void foreach_central_resumable(Pool* pool, Visit visit) {
    while (caf::resumable* job = pool->data().queue.try_pop()) visit(job);
  }
};

}  // namespace sluice::host
