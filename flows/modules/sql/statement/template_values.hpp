#pragma once

// Puts the values of expressions into one segment of a statement, such that they cannot add SQL.

#include <span>
#include <string>
#include <string_view>

#include <sluice/flows/modules/sql/statement/template_plan.hpp>

namespace sluice::sql_module {

/// Appends the segment to `sql`, with one of `values` for each of its expressions. Returns why they cannot stand there,
/// with advice, or else the empty text.
std::string_view append_segment(const TemplateSegment& segment, std::span<const std::string_view> values,
                                Product product, std::string& sql);

/// Appends the texts, with one of `values` between each two.
void interleave(std::span<const std::string> texts, std::span<const std::string_view> values, std::string& out);

}  // namespace sluice::sql_module
