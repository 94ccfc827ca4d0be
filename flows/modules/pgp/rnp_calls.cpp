#include <ctime>

#include <sluice/flows/modules/pgp/rnp_calls.hpp>

namespace sluice::pgp_module {

void check_result(rnp_result_t result, std::string_view failure) {
  if (result != RNP_SUCCESS) throw Error("{}: {}", failure, rnp_result_to_string(result));
}

std::string take_text(char* text) {
  std::string copy = text != nullptr ? text : "";
  rnp_buffer_destroy(text);
  return copy;
}

std::uint32_t seconds_now() { return static_cast<std::uint32_t>(std::time(nullptr)); }

/// No exception may pass through RNP.
template <class Work>
bool ContentStreams::guard(Work work) {
  try {
    if (step_.stop_token().stop_requested()) throw Stopped();
    if (!thrown_) work();
  } catch (...) {
    thrown_ = std::current_exception();
  }
  return !thrown_;
}

ContentStreams::ContentStreams(const FlowFile& flowfile, Step& step)
    : ContentStreams(flowfile, step, [&step](std::string_view bytes) { step.content().write(bytes); }) {}

ContentStreams::ContentStreams(const FlowFile& flowfile, Step& step, Write write_output)
    : content_(flowfile.content()), step_(step), write_(std::move(write_output)) {
  const auto read = [](void* streams, void* buffer, std::size_t size, std::size_t* count) {
    auto& self = *static_cast<ContentStreams*>(streams);
    return self.guard([&] {
      *count = self.content_.read(self.offset_, {static_cast<char*>(buffer), size});
      self.offset_ += *count;
    });
  };
  const auto write = [](void* streams, const void* bytes, std::size_t size) {
    auto& self = *static_cast<ContentStreams*>(streams);
    return self.guard([&] { self.write_({static_cast<const char*>(bytes), size}); });
  };
  rnp_input_t input = nullptr;
  check_result(rnp_input_from_callback(&input, read, nullptr, this));
  input_.reset(input);
  rnp_output_t output = nullptr;
  check_result(rnp_output_to_callback(&output, write, nullptr, this));
  output_.reset(output);
}

void ContentStreams::rethrow() const {
  if (thrown_) std::rethrow_exception(thrown_);
}

Content ContentStreams::finish() {
  const rnp_result_t result = rnp_output_finish(output());
  rethrow();
  check_result(result);
  return step_.content().finish();
}

}  // namespace sluice::pgp_module
