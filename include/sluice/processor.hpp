#pragma once

// All that a processor's file needs. It derives from a form in flows/processor.hpp, reads its properties from a Setup,
// acts through a Step, and describes itself in a Spec. Catalog::add() registers that, in the application or in a
// plugin.

#include <sluice/flows/catalog.hpp>
#include <sluice/flows/plugin.hpp>
#include <sluice/flows/setup.hpp>
#include <sluice/flows/step.hpp>
#include <sluice/flows/stubbable_sink.hpp>
