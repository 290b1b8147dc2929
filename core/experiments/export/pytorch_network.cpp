#include <fmt/core.h>

#include <cmath>

#include "core/base/text.hpp"
#include "core/compile/passes.hpp"
#include "core/experiments/export/python_text.hpp"
#include "core/experiments/export/pytorch_parts.hpp"
#include "core/graph/ops/batch_norm.hpp"
#include "core/graph/ops/elementwise.hpp"
#include "core/graph/ops/pointwise.hpp"
#include "core/graph/ops/views.hpp"

namespace mantissa {
namespace {

/// The arguments of `Network.add` for initial values that are not those of `torch.nn`.
std::string initialiser_code(const Model& model, const Layer& layer) {
  if (layer.parameters.empty()) return {};
  const Parameter& weight = model.parameters[layer.parameters.front()];
  if (!weight.has_weights_format() || &model.layers[weight.layer] != &layer) return {};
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

/// One call of a module in `forward`.
struct ModuleCall {
  std::string key;     ///< As a literal.
  std::string module;  ///< The expression that makes it, and its initial values.
  std::vector<ValueId> inputs;
  ValueId output = 0;
  std::size_t layer = 0;
  bool has_statistics = false;
};

/// Writes a network's graph as a class. A value is called x, unless a later call comes back to it.
class NetworkWriter {
 public:
  NetworkWriter(const Model& model, const Network& network, Script& script)
      : model_(model),
        graph_(network.graph),
        script_(script),
        names_(graph_.values.size()),
        last_reader_(graph_.values.size()) {
    for (std::size_t number = 0; number < graph_.nodes.size();) number = add_call(number);
    last_reader_[graph_.outputs.front()] = calls_.size();
    name(graph_.inputs.front(), 0);
    for (std::size_t number = 0; number < calls_.size(); ++number)
      name(calls_[number].output, number + 1);
  }

  std::string code(std::string_view class_name, std::string_view arguments,
                   Recompute recompute) const {
    std::string layers;
    for (const ModuleCall& call : calls_)
      layers += fmt::format("        self.add({}, {})\n", call.key, call.module);
    const std::string& input = names_[graph_.inputs.front()];
    return fmt::format(
        "class {}(Network):\n    def __init__(self) -> None:\n        super().__init__({})\n{}\n"
        "    def forward(self, x: torch.Tensor) -> torch.Tensor:\n{}{}",
        class_name, arguments, layers, input == "x" ? "" : fmt::format("        {} = x\n", input),
        recompute == Recompute::Blocks ? blocks_code()
                                       : calls_code(0, calls_.size()) + "        return x\n");
  }

 private:
  /// For the node, or for all those of a layer that is one module. Returns the next node's number.
  std::size_t add_call(std::size_t first) {
    const Node& node = graph_.nodes[first];
    ModuleCall call{.layer = node.origin.layer.value_or(0),
                    .has_statistics = node.as<ops::BatchNorm>() != nullptr};
    const Layer& layer = model_.layers[call.layer];
    const bool is_whole =
        !layer.pytorch_module.empty() && (calls_.empty() || calls_.back().layer != call.layer);
    const std::size_t last = is_whole ? last_node_of(call.layer, first) : first;
    // A view, and an activation after a batch norm, belong to another op's layer.
    const bool is_extra =
        !is_whole && (node.as<ops::View>() != nullptr ||
                      (node.as<ops::Activate>() != nullptr && !layer.parameters.empty()));
    std::string key = is_extra ? layer.key() + " " + node.op->name() : layer.key();
    while (!keys_.insert(key).second) key += "_";
    call.key = python_string(key);
    call.module = (is_whole ? layer.pytorch_module : module_of(node)) +
                  (is_extra ? "" : initialiser_code(model_, layer));
    if (is_whole && !call.module.starts_with("nn.") && !call.module.starts_with("Operator"))
      script_.include("sequence_layers");
    for (const ValueId id : node.inputs) {
      if (graph_[id].parameter) continue;
      call.inputs.push_back(id);
      last_reader_[id] = calls_.size();
    }
    call.output = graph_.nodes[last].outputs[0];
    calls_.push_back(std::move(call));
    return last + 1;
  }

  /// A view of the network's output may follow it in the same layer.
  std::size_t last_node_of(std::size_t layer, std::size_t first) const {
    std::size_t last = first;
    for (std::size_t number = first;
         number < graph_.nodes.size() && graph_.nodes[number].origin.layer == layer; ++number) {
      if (graph_[graph_.nodes[number].outputs[0]].dims == model_.layers[layer].output)
        last = number;
    }
    return last;
  }

  std::string module_of(const Node& node) {
    std::string module = node.as<OpDef>()->pytorch_module(graph_.dims_of(node.inputs));
    if (node.as<ops::Dropout>() == nullptr) return module;
    script_.include("dropout");
    return module.substr(std::string_view("nn.").size());
  }

  void name(ValueId id, std::size_t next_call) {
    names_[id] = last_reader_[id] > next_call ? fmt::format("x{}", ++kept_) : "x";
  }

  std::vector<std::string> names_of_values(const std::vector<ValueId>& ids) const {
    std::vector<std::string> names(ids.size());
    std::transform(ids.begin(), ids.end(), names.begin(), [&](ValueId id) { return names_[id]; });
    return names;
  }

  std::string calls_code(std::size_t first, std::size_t end) const {
    std::string code;
    for (const ModuleCall& call : std::span(calls_).subspan(first, end - first))
      code += fmt::format("        {} = self.run[{}]({})\n", names_[call.output], call.key,
                          join(names_of_values(call.inputs), ", "));
    return code;
  }

  /// `forward` calls a method for each block, which takes the values that it reads, and returns
  /// those that later blocks read.
  std::string blocks_code() const {
    script_.include("recompute");
    const std::vector<std::size_t> blocks = blocks_of(model_);
    std::string forward;
    std::string methods;
    for (std::size_t first = 0, end = 0, count = 0; first < calls_.size(); first = end, ++count) {
      std::set<ValueId> known;
      std::vector<ValueId> inputs;
      std::vector<std::string> norms;
      for (; end < calls_.size() && blocks[calls_[end].layer] == blocks[calls_[first].layer];
           ++end) {
        const ModuleCall& call = calls_[end];
        std::copy_if(call.inputs.begin(), call.inputs.end(), std::back_inserter(inputs),
                     [&](ValueId id) { return known.insert(id).second; });
        known.insert(call.output);
        if (call.has_statistics) norms.push_back(call.key);
      }
      std::vector<ValueId> outputs;
      for (const ModuleCall& call : std::span(calls_).subspan(first, end - first)) {
        if (last_reader_[call.output] >= end) outputs.push_back(call.output);
      }
      const std::string results = join(names_of_values(outputs), ", ");
      forward += fmt::format(
          "        {} = recomputed(self.run_block{}, {}, {})\n", results, count,
          norms.empty() ? "[]" : fmt::format("self.statistics_of({})", join(norms, ", ")),
          join(names_of_values(inputs), ", "));
      methods +=
          fmt::format("\n    def run_block{}(self, {}: torch.Tensor) -> {}:\n{}        return {}\n",
                      count, join(names_of_values(inputs), ": torch.Tensor, "),
                      outputs.size() == 1 ? "torch.Tensor" : "tuple[torch.Tensor, ...]",
                      calls_code(first, end), results);
    }
    return forward + "        return x\n" + methods;
  }

  const Model& model_;
  const Graph& graph_;
  Script& script_;
  std::vector<ModuleCall> calls_;
  std::vector<std::string> names_;
  std::vector<std::size_t> last_reader_;  ///< For each value, the number of a call.
  std::set<std::string> keys_;
  Index kept_ = 0;
};

}  // namespace

std::string add_network_code(const Resolved& resolved, std::size_t number, Script& script) {
  const Model& model = resolved.model;
  const Network& network = model.networks[number];
  script.include("network");
  std::string class_name = "Model";
  std::string arguments = "SEED";
  if (model.networks.size() > 1) {
    Index first_tensor = 0;
    for (std::size_t index = 0; index < model.parameters.size(); ++index) {
      if (model.group_of(index) < number && model.parameters[index].role != Role::Constant)
        ++first_tensor;
    }
    class_name = python_class_name(network.name);
    arguments += fmt::format(", prefix=\"{}.\", first_tensor={}", network.name, first_tensor);
  }
  script.add(NetworkWriter(model, network, script)
                 .code(class_name, arguments, resolved.settings.recompute));
  return class_name + "()";
}

}  // namespace mantissa
