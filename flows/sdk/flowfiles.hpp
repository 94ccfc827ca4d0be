#pragma once

// The data that a processor handles: flowfiles, their attributes and content, and the table that holds its state.

#include <sluice/flows/model/attribute_name_list.hpp>
#include <sluice/flows/model/attributes.hpp>
#include <sluice/flows/model/content.hpp>
#include <sluice/flows/model/content_window.hpp>
#include <sluice/flows/model/flowfile.hpp>
#include <sluice/flows/model/table.hpp>
