#pragma once

// What DetectDuplicate, PutDistributedMapCache and FetchDistributedMapCache share. NiFi keeps their entries in a cache
// server; Sluice keeps them in the state that the flow's processors share.

#include <string>
#include <string_view>

#include <sluice/flows/modules/standard/cache/cache_entry.hpp>
#include <sluice/flows/sdk/encoding.hpp>
#include <sluice/flows/sdk/setup.hpp>
#include <sluice/flows/sdk/step.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::standard_module {

/// The base of the processors that use the flow's cache.
class CacheClient : public Plain {
 public:
  static constexpr auto identifier_property = "Cache Entry Identifier";

  static PropertySpec space_property() {
    return {
        "Distributed Cache Service",
        "No service is needed. A name given here is a namespace: only processors with the same name share entries."};
  }

  /// `cache_name` is the namespace. The step's processor must use the cache.
  static CacheEntry entry_in(std::string_view cache_name, std::string_view identifier, Step& step) {
    return {step.state(), Encoder().text(cache_name).raw(identifier).take(), step.environment().now()};
  }

  Relationship process(FlowFile& flowfile, Step& step) const final {
    const std::string identifier = identifier_.text(flowfile);
    if (trim(identifier).empty()) {
      return step.fail(fmt::format("{} {} is empty", identifier_property, identifier_.source()));
    }
    return use_cache(identifier, flowfile, step);
  }

  bool keeps_state() const final { return true; }
  bool shares_state() const final { return true; }
  bool uses_cache() const final { return true; }

 protected:
  explicit CacheClient(Setup& setup)
      : cache_name_(setup.text(space_property().name)), identifier_(setup.expression(identifier_property)) {}

  CacheEntry look_up(std::string_view identifier, Step& step) const { return entry_in(cache_name_, identifier, step); }

 private:
  /// The identifier is not blank.
  virtual Relationship use_cache(const std::string& identifier, FlowFile& flowfile, Step& step) const = 0;

  std::string cache_name_;
  Expression identifier_;
};

}  // namespace sluice::standard_module
