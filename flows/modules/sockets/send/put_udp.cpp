#include <sluice/flows/modules/sockets/send/message_sender.hpp>

namespace sluice::sockets_module {
namespace {

class PutUdp final : public MessageSender {
 public:
  explicit PutUdp(Setup& setup) : MessageSender({setup, Protocol::udp}), success_(setup.relationship("success")) {}

  Composed compose(const FlowFile& flowfile, MessageOutput& output, Step& /*step*/) const override {
    output.add_content(flowfile, {});
    return {success_};
  }

 private:
  Relationship success_;
};

}  // namespace

Spec put_udp_spec() {
  return {
      .type = "PutUDP",
      .summary = "Sends each flowfile's content as one UDP datagram.",
      .details = sender_details(false, true),
      .properties = sender_properties("15 seconds", false),
      .relationships = {{"success", "It has been sent."}, {"failure", "It is too large for a datagram."}},
      .example = R"({"Hostname": "collector.example", "Port": 5140})",
      .create = construct<PutUdp>,
  };
}

}  // namespace sluice::sockets_module
