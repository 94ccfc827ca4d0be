#pragma once

// JSON: values, a streaming reader and writer, and JSONPath.

#include <sluice/flows/json/json_writer.hpp>
#include <sluice/flows/json/lenient.hpp>
#include <sluice/flows/json/output.hpp>
#include <sluice/flows/json/path.hpp>
#include <sluice/flows/json/reader.hpp>
#include <sluice/flows/json/token_list.hpp>
#include <sluice/flows/json/tree_builder.hpp>
#include <sluice/flows/json/utf8_view.hpp>
#include <sluice/flows/json/value.hpp>
#include <sluice/flows/json/value_pool.hpp>
