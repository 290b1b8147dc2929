#include <fmt/core.h>

#include <cmath>

#include "core/base/text.hpp"
#include "core/experiments/export/python_text.hpp"
#include "core/experiments/export/pytorch_parts.hpp"
#include "core/graph/ops/elementwise.hpp"
#include "core/graph/ops/views.hpp"

namespace mantissa {
namespace {

/// The arguments of `Network.add` for initial values that are not those of `torch.nn`.
std::string initialiser_code(const Model& model, const Layer& layer) {
  if (!model.is_matmul(layer)) return {};
  const Parameter& weight = model.parameters[layer.parameters.front()];
  const auto& [kind, size, open] = weight.initialiser;
  const double fan_in = count_of(weight.dims) / static_cast<double>(weight.dims.front());
  std::string code;
  if (kind == Initialiser::Kind::Normal) code = ", std=" + exact_text(size);
  if (kind == Initialiser::Kind::Uniform && size != 1 / std::sqrt(fan_in))
    code = ", bound=" + exact_text(size);
  if (model.parameters[layer.parameters.back()].initialiser.kind == Initialiser::Kind::Constant)
    code += ", zero_bias=True";
  return code;
}

/// Writes a network's graph as a class. A value is called x, unless a later node comes back to it.
class NetworkWriter {
 public:
  NetworkWriter(const Model& model, const Network& network)
      : model_(model),
        graph_(network.graph),
        names_(graph_.values.size()),
        last_reader_(graph_.values.size()) {
    for (std::size_t number = 0; number < graph_.nodes.size(); ++number) {
      for (const ValueId id : graph_.nodes[number].inputs) last_reader_[id] = number;
    }
    if (const std::string input = name(graph_.inputs.front(), 0); input != "x")
      forward_ = fmt::format("        {} = x\n", input);
    for (std::size_t number = 0; number < graph_.nodes.size(); ++number) add(number);
  }

  std::string code(std::string_view class_name, std::string_view arguments) const {
    return fmt::format(
        "class {}(Network):\n    def __init__(self) -> None:\n        super().__init__({})\n{}\n"
        "    def forward(self, x: torch.Tensor) -> torch.Tensor:\n{}        return x\n",
        class_name, arguments, layers_, forward_);
  }

 private:
  void add(std::size_t number) {
    const Node& node = graph_.nodes[number];
    std::vector<std::string> inputs;
    for (const ValueId id : node.inputs) {
      if (!graph_[id].parameter) inputs.push_back(names_[id]);
    }
    const std::string call = fmt::format("self.run[{}]({})", add_layer(node), join(inputs, ", "));
    forward_ += fmt::format("        {} = {}\n", name(node.outputs[0], number + 1), call);
  }

  /// Returns its name as a literal.
  std::string add_layer(const Node& node) {
    const Layer& layer = model_.layers[node.origin.layer.value_or(0)];
    // A view, and an activation after a batch norm, belong to another op's layer.
    const bool is_extra = node.as<ops::View>() != nullptr ||
                          (node.as<ops::Activate>() != nullptr && !layer.parameters.empty());
    std::string key = is_extra ? layer.key() + " " + node.op->name() : layer.key();
    while (!keys_.insert(key).second) key += "_";
    std::string literal = python_string(key);
    layers_ += fmt::format("        self.add({}, {}{})\n", literal,
                           node.as<OpDef>()->pytorch_module(graph_.dims_of(node.inputs)),
                           is_extra ? "" : initialiser_code(model_, layer));
    return literal;
  }

  std::string name(ValueId id, std::size_t next_node) {
    return names_[id] = last_reader_[id] > next_node ? fmt::format("x{}", ++kept_) : "x";
  }

  const Model& model_;
  const Graph& graph_;
  std::vector<std::string> names_;
  std::vector<std::size_t> last_reader_;
  std::set<std::string> keys_;
  Index kept_ = 0;
  std::string layers_, forward_;
};

/// Returns the expression that makes the whole model.
std::string add_networks(const Model& model, Script& script) {
  if (model.networks.size() == 1) {
    script.add(NetworkWriter(model, model.networks.front()).code("Model", "SEED"));
    return "Model()";
  }
  std::vector<std::string> entries;
  std::size_t first_tensor = 0;
  for (std::size_t number = 0; number < model.networks.size(); ++number) {
    const Network& network = model.networks[number];
    while (model.group_of(first_tensor) != number) ++first_tensor;
    const std::string class_name = python_class_name(network.name);
    script.add(NetworkWriter(model, network)
                   .code(class_name, fmt::format("SEED, prefix=\"{}.\", first_tensor={}",
                                                 network.name, first_tensor)));
    entries.push_back(fmt::format("\"{}\": {}()", network.name, class_name));
  }
  return fmt::format("nn.ModuleDict({})", python_list(entries, "{}"));
}

}  // namespace

void add_model_code(const Resolved& resolved, Script& script) {
  script.include("network");
  const std::string& weights = resolved.settings.weights;
  if (!weights.empty()) script.include("saved_weights");
  const std::string model = add_networks(resolved.model, script);
  script.add(fmt::format(
      "def make_model() -> nn.Module:\n    model = {}\n    model.to(FULL_PRECISION)\n{}    return "
      "model",
      model,
      weights.empty() ? "" : fmt::format("    load_weights(model, {})\n", python_string(weights))));
}

}  // namespace mantissa
