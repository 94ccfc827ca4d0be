#pragma once

// For testing the classes that commit and queue flowfiles, without an Engine: a real store with one queue.

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include <gmock/gmock.h>

#include <sluice/actors/commit/commit_group.hpp>
#include <sluice/flows/os/environment.hpp>
#include <sluice/storage/provenance/event_log.hpp>

#include "tests/support/intercepted_files.hpp"
#include "tests/support/scratch_directory.hpp"

namespace sluice::testing {

using Serials = std::vector<std::uint64_t>;

/// Flowfiles without content, whose serials count from `first`.
inline Batch batch_of(std::uint64_t first, std::size_t count = 1) {
  auto rows = std::make_shared<std::vector<Row>>();
  while (rows->size() < count) rows->push_back({.serial = first + rows->size()});
  return Batch(Siblings{std::make_shared<Traits>(), rows, 0, count});
}

inline Serials serials_in(const Batch& batch) {
  Serials serials;
  for (const FlowFile& flowfile : batch.flowfiles()) serials.push_back(flowfile.row().serial);
  return serials;
}

class StoredQueue : public ::testing::Test {
 protected:
  transactions::Transaction delivering(const Batch& batch) {
    transactions::Transaction transaction;
    transaction.deliver(queue, batch);
    return transaction;
  }

  transactions::Transaction finishing(const store::QueueEntry& entry) {
    transactions::Transaction transaction;
    transaction.progress.push_back(transactions::InputProgress::all_of(queue, entry));
    return transaction;
  }

  /// Adds a transaction that delivers the batch, and returns the entry with its complete key.
  store::QueueEntry deliver(commit::CommitGroup& group, const Batch& batch) {
    transactions::Transaction transaction = delivering(batch);
    group.add(transaction);
    return transaction.deliveries.at(0).entry;
  }

  /// Commits the group, and replaces it with the next.
  void write(commit::CommitGroup& group) {
    provenance::EventLog log(store, environment, &settings, [](const std::string& warning) { FAIL() << warning; });
    group.seal();
    group.commit(log);
    group = commit::CommitGroup(group.last_sequence());
  }

  /// The flowfiles that a restart would find in the queue.
  Serials stored() const {
    Batch all;
    queue.records.read(store, {}, {}, [&](const store::QueueEntry& entry) {
      all.append(entry.rest());
      return true;
    });
    return serials_in(all);
  }

  const ScratchDirectory scratch;
  InterceptedFiles files;
  SystemEnvironment environment;
  const Settings settings{.provenance = {.enabled = false}};
  store::Store store{scratch / "data", files, settings};
  transactions::QueueState queue{{QueueName::Kind::connection, "a -> b"}};
};

}  // namespace sluice::testing
