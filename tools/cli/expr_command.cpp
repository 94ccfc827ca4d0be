#include <memory>

#include <sluice/flows/base/text.hpp>
#include <sluice/tools/cli/commands.hpp>
#include <sluice/tools/command/shared_options.hpp>

namespace sluice::cli {
namespace {

using command::Command;
using command::ExitCode;

struct Arguments {
  std::string source;
  AttributeMap attributes;
  Parameters parameters;
};

/// A flowfile with these attributes and no others, `uuid` included.
FlowFile flowfile_with(const AttributeMap& attributes) {
  AttributeChanges changes;
  for (const auto& [name, value] : attributes) changes.put(name, AttributeChanges::Source::text, value);
  const TimePoint now = std::chrono::system_clock::now();
  return {
      std::make_shared<Traits>(Traits{
          .attributes = AttributeLayer::stack(nullptr, std::move(changes)), .entered = now, .lineage_started = now}),
      {}};
}

ExitCode expr_command(const std::string& source, const AttributeMap& attributes, const Parameters& parameters) {
  try {
    fmt::print("{}\n", Expression::compile(source, parameters).text(flowfile_with(attributes)));
    return ExitCode::fine;
  } catch (const SyntaxError& error) {
    fmt::print(stderr, "sluice: {}\n", printable(error.what()));
    if (source.size() <= 200 && printable(source) == source) {
      fmt::print(stderr, "  {}\n  {:>{}}\n", source, '^', error.column());
    }
    return ExitCode::not_started;
  } catch (const Error& error) {
    fmt::print(stderr, "sluice: {}\n", printable(error.what()));
    return ExitCode::failed;
  }
}

}  // namespace

void add_expr_command(Command sluice) {
  const auto arguments = std::make_shared<Arguments>();
  const Command expr = sluice.subcommand("expr", "Evaluate an expression");
  expr.option("EXPRESSION", arguments->source, "Such as '${filename:toUpper()}'").required();
  command::add_assignments(expr, "--attr", arguments->attributes, "Set an attribute; may be repeated");
  command::add_assignments(expr, "--param", arguments->parameters, "Set a parameter; may be repeated");
  expr.on_run([arguments] { return expr_command(arguments->source, arguments->attributes, arguments->parameters); });
}

}  // namespace sluice::cli
