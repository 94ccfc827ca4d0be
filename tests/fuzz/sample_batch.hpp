// Flowfiles for the seeds of the targets that decode stored or sent batches.
#pragma once

#include <memory>
#include <vector>

#include <sluice/flows/model/attribute_columns.hpp>
#include <sluice/flows/model/batch.hpp>
#include <sluice/flows/model/failure_marks.hpp>

#include "tests/fuzz/fuzz_input.hpp"

namespace sluice::fuzzing {

/// With a gap in its serials, and a cell in each state.
inline std::shared_ptr<const AttributeColumns> sample_columns() {
  using State = AttributeColumn::State;
  std::vector<AttributeColumn> columns{AttributeColumn(AttributeName("ip")),
                                       AttributeColumn(AttributeName("filename"))};
  for (const char* text : {"10.0.0.1", "", "a text that is so long that its size takes a second byte to store", "b"}) {
    columns[0].append({State::text, text});
  }
  for (const State state : {State::unset, State::removed, State::masked, State::text}) columns[1].append({state, {}});
  return std::make_shared<AttributeColumns>(Uuid{5, 6}, std::vector<std::uint64_t>{1, 2, 3, 7}, std::move(columns));
}

/// Three fragments of a nested split, with every optional part of the stored form.
inline Siblings sample_siblings(bool has_content = true) {
  FlowFile model(std::make_shared<Traits>(), {});
  model.set("filename", "a.csv");
  auto traits = std::make_shared<Traits>(*model.traits());
  traits->attributes = AttributeLayer::stack(traits->attributes, {}, sample_columns());
  const auto outer = std::make_shared<Split>(Split{.splitter = "outer", .id = {1, 2}, .count = 2});
  traits->split = std::make_shared<Split>(Split{"inner", {3, 4}, 3, 1, outer, 1, {{"k", "v"}}, true, 2});
  traits->is_fragment = true;
  traits->term = {1, 2};
  traits->awaited_by = std::make_shared<std::vector<Uuid>>(1);
  traits->failures = std::make_shared<std::vector<FailureMark>>(1, FailureMark{{}, std::make_shared<FailureCause>()});
  const std::uint64_t length = has_content ? 2 : 0;
  if (has_content) {
    traits->file = std::make_shared<MemoryFile>("h:aabbcc");
    traits->head = Content(Slice{traits->file, 0, 2});
  }
  const std::vector<Row> rows{{1, 0, 2, length}, {2, 0, 4, length}, {3, 0, 6, length}};
  return {traits, std::make_shared<std::vector<Row>>(rows), 0, rows.size()};
}

inline std::shared_ptr<const Batch> sample_batch() { return std::make_shared<Batch>(sample_siblings()); }

/// Reads all of the flowfiles but their content's bytes.
inline void inspect(const Siblings& siblings) {
  for (std::size_t index = 0; index < std::min<std::size_t>(siblings.count, 10); ++index) {
    const FlowFile flowfile = siblings[index];
    flowfile.attributes();
    flowfile.content();
    flowfile.fragment_index();
  }
}

inline void inspect(const std::shared_ptr<const Batch>& batch) {
  if (!batch) return;
  for (const Siblings& siblings : batch->groups()) inspect(siblings);
}

}  // namespace sluice::fuzzing
