#include <algorithm>

#include <sluice/actors/engine/caller_errors.hpp>
#include <sluice/actors/engine/ports/input_buffer.hpp>
#include <sluice/actors/host/actor_group.hpp>
#include <sluice/flows/base/assert.hpp>

namespace sluice::engine {
namespace {

Load load_of(std::span<const Input> inputs) {
  Load load{inputs.size(), 0};
  for (const Input& input : inputs) {
    load.bytes += input.content.size();
    for (const auto& [name, value] : input.attributes) load.bytes += name.size() + value.size();
  }
  return load;
}

std::exception_ptr failure_for(const std::string& reason) {
  return std::make_exception_ptr(
      OutageForCaller("not all the flowfiles may have been stored, so send them again: " + reason));
}

}  // namespace

bool InputBuffer::offer(std::vector<Input>& inputs, InputPort::OnDurable on_durable, std::optional<Duration> timeout) {
  const Load load = load_of(inputs);
  std::unique_lock lock(mutex_);
  const auto may_offer = [&] { return inputs.empty() || is_ready(); };
  if (!changed_.wait_for(
          lock, std::min(timeout.value_or(host::ActorGroup::longest_wait), host::ActorGroup::longest_wait), may_offer))
    return false;
  if (is_stopping_) throw StoppedForCaller();
  if (inputs.empty()) {
    lock.unlock();
    if (on_durable) on_durable(nullptr);
    return true;
  }
  const auto send = std::make_shared<Send>(Send{std::exchange(inputs, {}), std::move(on_durable)});
  unfinished_.insert(send);
  waiting_.push_back(send);
  load_ += load;
  if (wake_) wake_();
  return true;
}

void InputBuffer::set_limit(const Load& limit) {
  const std::lock_guard lock(mutex_);
  limit_ = limit;
  announce_change();
}

void InputBuffer::attach(const void* listener, std::function<void()> wake) {
  const std::lock_guard lock(mutex_);
  listener_ = listener;
  wake_ = std::move(wake);
}

void InputBuffer::detach(const void* listener) {
  const std::lock_guard lock(mutex_);
  if (listener_ == listener) wake_ = nullptr;
}

bool InputBuffer::has_input() const {
  const std::lock_guard lock(mutex_);
  return !waiting_.empty();
}

void InputBuffer::when_ready(std::function<void()> call) {
  const std::lock_guard lock(mutex_);
  is_ready() ? call() : when_ready_.push_back(std::move(call));
}

void InputBuffer::when_closed(std::function<void()> call) {
  const std::lock_guard lock(mutex_);
  is_closed_ ? call() : when_closed_.push_back(std::move(call));
}

void InputBuffer::announce_change() {
  changed_.notify_all();
  if (!is_ready()) return;
  for (const auto& call : std::exchange(when_ready_, {})) call();
}

void InputBuffer::stop_accepting(Duration grace) {
  std::unique_lock lock(mutex_);
  if (std::exchange(is_stopping_, true)) return;
  announce_change();
  changed_.wait_for(lock, grace, [&] { return waiting_.empty(); });
}

std::size_t InputBuffer::close() {
  std::unique_lock lock(mutex_);
  const Sends sends(unfinished_.begin(), unfinished_.end());
  lock.unlock();
  end(sends, failure_for("the engine has stopped"));
  lock.lock();
  is_closed_ = true;
  for (const auto& call : std::exchange(when_closed_, {})) call();
  return sends.size();
}

void InputBuffer::end(const Sends& sends, const std::exception_ptr& failure) {
  std::vector<InputPort::OnDurable> calls;
  {
    const std::lock_guard lock(mutex_);
    for (const std::shared_ptr<Send>& send : sends) {
      if (unfinished_.erase(send) == 0) continue;
      load_ -= load_of(std::span(send->inputs).subspan(send->taken));
      calls.push_back(std::move(send->on_durable));
    }
    if (failure) {
      std::erase_if(waiting_, [&](const std::shared_ptr<Send>& send) { return !unfinished_.contains(send); });
      announce_change();
    }
  }
  for (const InputPort::OnDurable& call : calls) {
    if (call) call(failure);
  }
}

std::vector<Input> InputBuffer::Claim::take(const Load& room) {
  std::vector<Input> inputs;
  Load taken;
  const auto has_room = [&] { return inputs.empty() || (taken.count < room.count && taken.bytes < room.bytes); };
  const std::lock_guard lock(buffer_->mutex_);
  while (!buffer_->waiting_.empty() && has_room()) {
    auto& [send, count] = parts_.emplace_back(buffer_->waiting_.front(), 0);
    for (; send->taken < send->inputs.size() && has_room(); ++count) {
      taken += load_of({&inputs.emplace_back(std::move(send->inputs[send->taken++])), 1});
    }
    if (send->taken == send->inputs.size()) buffer_->waiting_.pop_front();
  }
  buffer_->load_ -= taken;
  buffer_->announce_change();
  return inputs;
}

void InputBuffer::Claim::commit() {
  Sends whole;
  {
    const std::lock_guard lock(buffer_->mutex_);
    for (const auto& [send, count] : std::exchange(parts_, {})) {
      send->committed += count;
      SLUICE_ASSERT(send->committed <= send->taken);
      if (send->committed == send->inputs.size()) whole.push_back(send);
    }
  }
  buffer_->end(whole, nullptr);
}

void InputBuffer::Claim::fail(const std::string& reason) {
  if (parts_.empty()) return;
  Sends sends;
  for (const auto& part : std::exchange(parts_, {})) sends.push_back(part.first);
  buffer_->end(sends, failure_for(reason));
}

}  // namespace sluice::engine
