#include <utility>

#include <sluice/flows/base/interruption.hpp>

namespace sluice {
namespace {

thread_local const std::stop_token* current_stop = nullptr;

}  // namespace

InterruptionScope::InterruptionScope(const std::stop_token& stop) : outer_(std::exchange(current_stop, &stop)) {}

InterruptionScope::~InterruptionScope() { current_stop = outer_; }

bool is_interrupted() { return current_stop != nullptr && current_stop->stop_requested(); }

}  // namespace sluice
