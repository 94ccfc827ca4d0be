#pragma once

// All that a processor's file needs. It derives from a form in flows/sdk/processor.hpp, reads its properties from a
// Setup, acts through a Step, and describes itself in a Spec. Catalog::add() registers that, in the application or in a
// plugin.

#include <sluice/flows/sdk/batch_sink.hpp>
#include <sluice/flows/sdk/catalog.hpp>
#include <sluice/flows/sdk/input_metrics.hpp>
#include <sluice/flows/sdk/nifi_conversion.hpp>
#include <sluice/flows/sdk/plugin.hpp>
#include <sluice/flows/sdk/setup.hpp>
#include <sluice/flows/sdk/step.hpp>
#include <sluice/flows/sdk/stubbable_sink.hpp>
