#pragma once

// RNP's handles, results and streams as C++.

#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include <rnp/rnp.h>
#include <rnp/rnp_err.h>

#include <sluice/flows/sdk/step.hpp>

namespace sluice::pgp_module {

template <class Type, rnp_result_t (*destroy)(Type*)>
using Handle = std::unique_ptr<Type, std::integral_constant<rnp_result_t (*)(Type*), destroy>>;

using Key = Handle<rnp_key_handle_st, rnp_key_handle_destroy>;
using Input = Handle<rnp_input_st, rnp_input_destroy>;

/// Throws Error, which starts with `failure`, unless the result is success.
void check_result(rnp_result_t result, std::string_view failure = "the OpenPGP library failed");

/// Calls a function of RNP's whose last argument receives its answer.
template <class Answer, class Function, class... Arguments>
Answer ask(Function function, Arguments... arguments) {
  Answer answer{};
  check_result(function(arguments..., &answer));
  return answer;
}

/// Copies and frees a text that RNP has made, which may be null.
std::string take_text(char* text);

/// The time for a message. It is the system's and not the engine's, since RNP judges keys by that.
std::uint32_t seconds_now();

/// Streams a flowfile's content into one operation of RNP's, and its output into new content.
class ContentStreams {
 public:
  using Write = std::function<void(std::string_view)>;

  ContentStreams(const FlowFile& flowfile, Step& step);
  /// The output goes to `write_output` instead.
  ContentStreams(const FlowFile& flowfile, Step& step, Write write_output);
  ContentStreams(const ContentStreams&) = delete;
  ContentStreams& operator=(const ContentStreams&) = delete;
  ~ContentStreams() = default;

  rnp_input_t input() const { return input_.get(); }
  rnp_output_t output() const { return output_.get(); }

  /// Throws what reading or writing threw during the operation, such as an Outage for a full disk. Call it before
  /// looking at the operation's result.
  void rethrow() const;

  /// The new content. Call it only once the operation has passed all checks.
  Content finish();

 private:
  template <class Work>
  bool guard(Work work);

  Content content_;
  std::uint64_t offset_ = 0;
  Step& step_;
  Write write_;
  std::exception_ptr thrown_;
  Input input_;
  Handle<rnp_output_st, rnp_output_destroy> output_;
};

}  // namespace sluice::pgp_module
