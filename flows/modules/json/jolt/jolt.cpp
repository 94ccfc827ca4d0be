#include <algorithm>
#include <array>

#include <sluice/flows/modules/json/jolt/jolt.hpp>
#include <sluice/flows/modules/json/jolt/operation.hpp>
#include <sluice/flows/sdk/json.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::json_module {
namespace {

struct Compiler {
  std::string_view name;
  jolt::Operation (*compile)(const json::Value& spec);
};

template <jolt::Overwrites overwrites>
jolt::Operation compile_modify_as(const json::Value& spec) {
  return jolt::compile_modify(spec, overwrites);
}

constexpr auto compilers = std::to_array<Compiler>({
    {"shift", jolt::compile_shift},
    {"default", jolt::compile_default},
    {"remove", jolt::compile_remove},
    {"cardinality", jolt::compile_cardinality},
    {"modify-overwrite-beta", compile_modify_as<jolt::Overwrites::all>},
    {"modify-default-beta", compile_modify_as<jolt::Overwrites::nulls>},
    {"modify-define-beta", compile_modify_as<jolt::Overwrites::nothing>},
    {"sort", nullptr},
});

void sort_members(json::Value& value, jolt::WorkBudget& work) {
  value.each([&](json::Value& item) { sort_members(item, work); });
  if (value.object() == nullptr) return;
  value.object()->rearrange([](std::vector<json::Member>& members) {
    std::ranges::sort(members, {}, [](const json::Member& member) {
      return std::pair(!member.name.starts_with('~'), std::string_view(member.name));
    });
  });
}

jolt::Operation compile(std::string_view name, const json::Value* spec) {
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
  void add(std::string_view operation, const json::Value* spec) {
    operations.push_back(compile(operation, spec));
    if (operations.size() == 1 && operation == "shift") input = jolt::input_of_shift(*spec);
  }

  std::vector<jolt::Operation> operations;
  std::optional<json::Projection> input;
};

Jolt::Jolt(std::string_view operation, std::string_view spec) {
  const json::Value tree = operation == "sort" ? json::Value() : json::parse(spec, {.allows_comments = true});
  if (tree.depth() > jolt::max_spec_depth) throw Error("the spec nests more than {} levels deep", jolt::max_spec_depth);
  auto chain = std::make_shared<Chain>();
  chain_ = chain;
  if (operation != "chain") {
    chain->add(operation, &tree);
    return;
  }
  if (tree.array() == nullptr || tree.size() == 0) {
    throw Error(R"(a chain is an array of operations, such as [{"operation": "shift", "spec": {"a": "b"}}])");
  }
  for (const json::Value& link : *tree.array()) {
    try {
      const json::Value* name = link.find("operation");
      if (name == nullptr) throw Error("it has no \"operation\"");
      chain->add(name->text(), link.find("spec"));
    } catch (const Error& error) {
      throw Error("operation {} of the chain: {}", chain->operations.size() + 1, error.what());
    }
  }
}

const json::Projection* Jolt::input() const { return chain_->input ? &*chain_->input : nullptr; }

json::Value Jolt::apply(json::Value document) const {
  jolt::WorkBudget work;
  for (const jolt::Operation& operation : chain_->operations) {
    operation(document, work);
    if (document.depth() > json::max_depth) throw Error("the result nests more than {} levels deep", json::max_depth);
  }
  return document;
}

}  // namespace sluice::json_module
