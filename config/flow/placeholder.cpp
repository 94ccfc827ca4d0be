#include <memory>
#include <utility>

#include <sluice/config/flow/placeholder.hpp>
#include <sluice/flows/base/error.hpp>

namespace sluice::config {
namespace {

class Placeholder final : public Plain {
 public:
  explicit Placeholder(std::string problem) : problem_(std::move(problem)) {}

  Relationship process(FlowFile& /*flowfile*/, Step& /*step*/) const override {
    throw Outage("it cannot run until the flow file is corrected: {}", problem_);
  }

 private:
  std::string problem_;
};

}  // namespace

Setup placeholder_setup(const std::string& type, const std::string& problem) {
  Spec spec{.type = type, .create = [problem](Setup&) { return std::make_unique<Placeholder>(problem); }};
  return {std::make_shared<const Spec>(std::move(spec)), {}, {}};
}

}  // namespace sluice::config
