#include <sluice/actors/cluster/wire/link_table.hpp>
#include <sluice/actors/cluster/wire/links.hpp>

namespace sluice::wire {

struct Links::Parts : LinkTable {
  using LinkTable::LinkTable;
};

Links::Links(Options options) : parts_(std::make_unique<Parts>(std::move(options))) {}

// A callback that is still running may call us, so it must end while `parts_` is whole.
Links::~Links() { parts_->close(); }

std::uint16_t Links::port() const { return parts_->port(); }
void Links::set_peers(std::map<std::string, std::string> addresses) { parts_->set_peers(std::move(addresses)); }
void Links::set_revoked(std::set<std::string> serials) { parts_->set_revoked(std::move(serials)); }
void Links::reset(const std::string& node) { parts_->reset(node); }
void Links::send(const std::string& node, std::string message) { parts_->send(node, std::move(message)); }
std::map<std::string, Links::Traffic> Links::traffic() const { return parts_->traffic(); }

}  // namespace sluice::wire
