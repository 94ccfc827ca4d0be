#pragma once

// The processing strategy RECORD.

#include <memory>
#include <vector>

#include <sluice/flows/modules/kafka/consume/output/output_base.hpp>

namespace sluice::kafka_module {

/// They have no effect under another strategy.
std::vector<PropertySpec> record_output_properties();

std::unique_ptr<MessageOutput> make_record_output(const OutputSetup& output);

}  // namespace sluice::kafka_module
