#include <functional>
#include <map>
#include <memory>
#include <string>

#include <sluice/flows/modules/sql/pool/connection_pool.hpp>
#include <sluice/flows/sdk/setup.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::sql_module {
namespace {

class DbcpConnectionPoolLookup final : public ConnectionPool {
 public:
  explicit DbcpConnectionPoolLookup(Setup& setup) {
    for (const std::string& name : setup.dynamic_names()) pools_.emplace(name, setup.service<ConnectionPool>(name));
    if (pools_.empty()) setup.refuse("", "it has no pools; add a property for each value of database.name");
  }

  bool picks_by_attribute() const override { return true; }

  std::string database_name(const FlowFile* flowfile) const override {
    return flowfile != nullptr ? flowfile->get("database.name").text() : "";
  }

  const Database& database(std::string_view name) const override {
    if (name.empty()) {
      throw Error("a DBCPConnectionPoolLookup needs a flowfile with the attribute database.name, to pick a pool by");
    }
    const auto found = pools_.find(name);
    if (found == pools_.end()) {
      throw Error("no pool is listed for the database.name {}; {}", quote(name), suggest(name, keys_of(pools_)));
    }
    return found->second->database(name);
  }

 private:
  std::map<std::string, std::shared_ptr<ConnectionPool>, std::less<>> pools_;
};

}  // namespace

Spec dbcp_connection_pool_lookup_spec() {
  return {
      .type = "DBCPConnectionPoolLookup",
      .summary = "Picks one of several connection pools by a flowfile's attribute `database.name`.",
      .details =
          "A flowfile fails if it lacks the attribute, or names no pool. A source has no flowfile to pick by, "
          "and so cannot use this service.",
      .dynamic_properties = PropertySpec{.name = "A value of `database.name`",
                                         .summary = "The pool for that value.",
                                         .type = PropertyType::service,
                                         .service = ConnectionPool::kind},
      .example = R"({"europe": "europe-db", "asia": "asia-db"})",
      .provides = ConnectionPool::kind,
      .create_service = construct_service<DbcpConnectionPoolLookup>,
  };
}

}  // namespace sluice::sql_module
