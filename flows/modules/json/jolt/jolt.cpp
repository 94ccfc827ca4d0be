#include <algorithm>
#include <array>

#include <sluice/flows/base/spelling.hpp>
#include <sluice/flows/json/reader.hpp>
#include <sluice/flows/modules/json/jolt/jolt.hpp>
#include <sluice/flows/modules/json/jolt/operation.hpp>

namespace sluice::json {
namespace {

using namespace jolt;

struct Compiler {
  std::string_view name;
  Operation (*compile)(const Value& spec);
};

template <Overwrites overwrites>
Operation compile_modify_as(const Value& spec) {
  return compile_modify(spec, overwrites);
}

constexpr auto compilers = std::to_array<Compiler>({
    {"shift", compile_shift},
    {"default", compile_default},
    {"remove", compile_remove},
    {"cardinality", compile_cardinality},
    {"modify-overwrite-beta", compile_modify_as<Overwrites::all>},
    {"modify-default-beta", compile_modify_as<Overwrites::nulls>},
    {"modify-define-beta", compile_modify_as<Overwrites::nothing>},
    {"sort", nullptr},
});

void sort_members(Value& value, WorkBudget& work) {
  value.each([&](Value& item) { sort_members(item, work); });
  if (value.object() == nullptr) return;
  value.object()->rearrange([](std::vector<Member>& members) {
    std::ranges::sort(members, {}, [](const Member& member) {
      return std::pair(!member.name.starts_with('~'), std::string_view(member.name));
    });
  });
}

Operation compile(std::string_view name, const Value* spec) {
  const auto known = std::ranges::find_if(compilers, [&](const Compiler& compiler) {
    return compiler.name == name || compiler.name == std::string(name) + "-beta";
  });
  if (known == compilers.end()) {
    throw Error("there is no operation {}: {}", quote(name), suggest(name, names_of(compilers)));
  }
  if (known->compile == nullptr) return sort_members;
  if (spec == nullptr || spec->object() == nullptr) throw Error("the spec of {} must be an object", name);
  return known->compile(*spec);
}

}  // namespace

struct Jolt::Chain {
  std::vector<Operation> operations;
};

Jolt::Jolt(std::string_view operation, std::string_view spec) {
  const Value tree = operation == "sort" ? Value() : parse(spec, {.allows_comments = true});
  if (tree.depth() > max_spec_depth) throw Error("the spec nests more than {} levels deep", max_spec_depth);
  auto chain = std::make_shared<Chain>();
  chain_ = chain;
  if (operation != "chain") {
    chain->operations.push_back(compile(operation, &tree));
    return;
  }
  if (tree.array() == nullptr || tree.size() == 0) {
    throw Error(R"(a chain is an array of operations, such as [{"operation": "shift", "spec": {"a": "b"}}])");
  }
  for (const Value& link : *tree.array()) {
    try {
      const Value* name = link.find("operation");
      if (name == nullptr) throw Error("it has no \"operation\"");
      chain->operations.push_back(compile(name->text(), link.find("spec")));
    } catch (const Error& error) {
      throw Error("operation {} of the chain: {}", chain->operations.size() + 1, error.what());
    }
  }
}

Value Jolt::apply(Value document) const {
  WorkBudget work;
  for (const Operation& operation : chain_->operations) {
    operation(document, work);
    if (document.depth() > max_depth) throw Error("the result nests more than {} levels deep", max_depth);
  }
  return document;
}

}  // namespace sluice::json
