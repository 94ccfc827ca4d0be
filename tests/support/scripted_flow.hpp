#pragma once

#include <functional>
#include <string_view>

#include <sluice/config/load/flow_file.hpp>
#include <sluice/flows/sdk/step.hpp>

namespace sluice::testing {

using Script = std::function<void(FlowFile&, Step&)>;

/// A flow in which the type `Scripted` runs the script on each flowfile, and sends it to `success`.
inline Flow scripted_flow(std::string_view json, const Script& script) {
  struct Scripted final : Plain {
    Scripted(Setup& setup, Script what) : script(std::move(what)), success(setup.relationship("success")) {}
    Relationship process(FlowFile& flowfile, Step& step) const override {
      script(flowfile, step);
      return success;
    }
    bool keeps_state() const override { return true; }
    Script script;
    Relationship success;
  };
  Catalog catalog = Catalog::built_in();
  catalog.add({.type = "Scripted", .relationships = {{"success"}}, .create = [script](Setup& setup) {
                 return std::make_unique<Scripted>(setup, script);
               }});
  return parse_flow(json, {.catalog = &catalog, .allow_loose_ends = true});
}

}  // namespace sluice::testing
