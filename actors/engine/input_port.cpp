#include <sluice/actors/engine/input_port.hpp>
#include <sluice/actors/engine/ports/input_buffer.hpp>

namespace sluice {
namespace {

std::optional<std::future<void>> promised(engine::InputBuffer& buffer, std::vector<Input>& inputs,
                                          std::optional<Duration> timeout) {
  const auto promise = std::make_shared<std::promise<void>>();
  std::future<void> future = promise->get_future();
  const auto fulfil = [promise](const std::exception_ptr& failure) {
    failure ? promise->set_exception(failure) : promise->set_value();
  };
  if (!buffer.offer(inputs, fulfil, timeout)) return std::nullopt;
  return future;
}

}  // namespace

std::future<void> InputPort::send(std::vector<Input> inputs) { return *promised(*buffer_, inputs, std::nullopt); }

std::optional<std::future<void>> InputPort::try_send(std::vector<Input>& inputs, Duration timeout) {
  return promised(*buffer_, inputs, timeout);
}

bool InputPort::try_send(std::vector<Input>& inputs, OnDurable on_durable, Duration timeout) {
  return buffer_->offer(inputs, std::move(on_durable), timeout);
}

}  // namespace sluice
