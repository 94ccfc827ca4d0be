#include <sluice/flows/base/text.hpp>
#include <sluice/tools/command/commands.hpp>

namespace sluice::command {
namespace {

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

}  // namespace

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

}  // namespace sluice::command
