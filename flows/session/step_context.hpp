#pragma once

// The inputs of a ProcessSession: what the engine lends to one run of a processor, and the limits of that run.

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/flows/model/table.hpp>
#include <sluice/flows/os/environment.hpp>

namespace spdlog {
class logger;
}

namespace sluice {
class Executor;
class InputMetrics;
class Redactor;
}  // namespace sluice

namespace sluice::session {

class TroubleList;

/// All that it refers to must outlive the run.
struct StepContext {
  std::string_view processor;
  std::span<const std::string> relationships;
  Environment& environment;
  ContentWriter& content;
  Table* state;  ///< null if the processor keeps none
  spdlog::logger& logger;
  std::stop_token stop;
  Load room{4096, mebibytes(16).bytes};           ///< a run ends when any relationship has been sent this much
  std::size_t memory_bytes = mebibytes(1).bytes;  ///< or when its output takes this much memory
  Duration time_slice = std::chrono::hours(1);    ///< or after this long
  bool single_pass = false;
  bool follows_splits = false;                      ///< a merge downstream reassembles what it splits
  bool one_by_one = false;                          ///< for sinks, whose every call has an effect outside
  std::vector<std::uint64_t> room_by_relationship;  ///< for InputProcessor::picks_by_room()
  Term term;                                        ///< for the lineages that begin here
  MemberId member = 0;                              ///< this node, in a cluster
  bool only_finishes = false;                       ///< see Step::only_finishes()
  bool is_paced = false;                            ///< see Step::is_paced()
  Executor* executor = nullptr;                     ///< the pool's other threads, if it has any
  TroubleList* troubles = nullptr;                  ///< for Step::report_trouble()
  std::shared_ptr<InputMetrics> input_metrics;      ///< may be null
  std::size_t task = 0;                             ///< see Step::task()
  std::shared_ptr<const Redactor> redactor;         ///< the flow's, or null
  /// By relationship, whether its flowfiles become dead letters, which keep what Step::explain() says. May be null.
  std::shared_ptr<const std::vector<bool>> dead_ends;
};

}  // namespace sluice::session
