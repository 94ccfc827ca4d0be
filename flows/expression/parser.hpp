#pragma once

// Parses the Expression Language. parser.cpp opens with the grammar.

#include <cstddef>
#include <deque>
#include <string>
#include <string_view>

#include <sluice/flows/expression/expression.hpp>
#include <sluice/flows/expression/term.hpp>

namespace sluice::expression {

/// How deep `${...}` may nest. It bounds the stack that parsing and evaluation take.
inline constexpr std::size_t max_nesting = 100;

/// The most `${...}`, calls and arguments in one text, with those that parameters bring.
inline constexpr std::size_t max_pieces = 1'000'000;

/// Compiles a property's text into a term whose constants are views of `texts`. Throws SyntaxError.
Term parse(std::string_view source, const Parameters& parameters, std::deque<std::string>& texts);

/// The same for text from a flowfile, which may read neither parameters nor the environment.
Term parse_data(std::string_view source, std::deque<std::string>& texts);

}  // namespace sluice::expression
