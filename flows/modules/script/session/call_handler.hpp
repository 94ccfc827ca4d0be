#pragma once

// Deals with the frames that a worker may send at any point of a run or a request: `log`, `store`, and the calls.

#include <sluice/flows/modules/script/services/native_services.hpp>
#include <sluice/flows/modules/script/session/call_context.hpp>

namespace sluice::script_module {

/// There is one for each channel. Not thread-safe.
class CallHandler {
 public:
  /// Both must outlive it.
  CallHandler(CallContext& context, FrameWriter& out) : context_(context), out_(out), services_(context.component()) {}

  /// A call that fails is answered with a `refusal`. Throws ProtocolError for a frame of any other type, Stopped, and
  /// what CallContext::store_chunk() throws.
  void handle(Frame& frame);

  /// Call it when the run or the request has ended.
  void end() { services_.end_run(); }

 private:
  void answer(Frame& frame);
  void read(FrameReader& fields);
  void evaluate(FrameReader& fields);
  void call_service(FrameReader& fields);
  void reserve(FrameReader& fields);
  void refuse(bool is_outage, std::string_view message);

  CallContext& context_;
  FrameWriter& out_;
  NativeServices services_;
};

}  // namespace sluice::script_module
