// Activation checkpointing.
#include <map>
#include <ranges>
#include <set>

#include "core/base/text.hpp"
#include "core/compile/passes.hpp"
#include "core/graph/ops/batch_norm.hpp"

namespace mantissa {
namespace {

/// The module path up to its first numbers, as `layer1.0` or `features.1.0`, or else its parent.
std::string block_name(const std::string& key) {
  const std::vector<std::string_view> parts = split(key, '.');
  const auto is_number = [](std::string_view part) { return parse_integer(part).has_value(); };
  auto end =
      std::find_if_not(std::find_if(parts.begin(), parts.end(), is_number), parts.end(), is_number);
  if (std::none_of(parts.begin(), parts.end(), is_number) && parts.size() > 1) --end;
  return join({parts.begin(), end}, ".");
}

class BlockRecomputer {
 public:
  BlockRecomputer(Graph graph, const Model& model, bool whole_blocks)
      : graph_(std::move(graph)),
        nodes_(std::exchange(graph_.nodes, {})),
        whole_blocks_(whole_blocks) {
    const std::vector<std::size_t> blocks = blocks_of(model);
    std::optional<std::size_t> running;
    for (const Node& node : nodes_) {
      const std::optional<std::size_t> block =
          node.origin.layer ? std::optional(blocks[*node.origin.layer]) : std::nullopt;
      if (node.phase != Phase::Forward || !block) {
        running.reset();
        note_reads(node);
      } else if (node.as<OpDef>() != nullptr || !is_kept_anyway(node)) {
        if (std::exchange(running, block) != block) passes_.emplace_back();
        passes_.back().nodes.push_back(&node);
        pass_of_call_[node.origin.call] = passes_.size() - 1;
      }
    }
  }

  Graph run() && {
    for (Node node : nodes_) {
      if (Pass* pass = node.phase == Phase::Backward ? pass_of(node) : nullptr) {
        if (!std::exchange(pass->has_run_again, true)) run_again(*pass);
        read_new_values(*pass, node);
      }
      graph_.nodes.push_back(std::move(node));
    }
    return std::move(graph_);
  }

 private:
  /// One forward pass through one block.
  struct Pass {
    std::vector<const Node*> nodes;
    std::set<ValueId> needed;  ///< By its backward nodes.
    std::map<ValueId, ValueId> again;
    bool has_run_again = false;
  };

  /// The step's input, and a weight's cast, which later batches use too.
  bool is_kept_anyway(const Node& node) const {
    const std::optional<ValueId> source = graph_[node.outputs[0]].cast_of;
    return !source || graph_[*source].parameter;
  }

  Pass* pass_of(const Node& node) {
    const auto found = pass_of_call_.find(node.origin.call);
    return found == pass_of_call_.end() ? nullptr : &passes_[found->second];
  }

  void note_reads(const Node& node) {
    if (Pass* pass = pass_of(node)) pass->needed.insert(node.inputs.begin(), node.inputs.end());
  }

  static void read_new_values(const Pass& pass, Node& node) {
    for (ValueId& id : node.inputs) {
      if (const auto found = pass.again.find(id); found != pass.again.end()) id = found->second;
    }
  }

  void run_again(Pass& pass) {
    std::vector<Node> needed;
    for (auto node = pass.nodes.rbegin(); node != pass.nodes.rend(); ++node) {
      Node again = whole_blocks_ ? **node : with_kept_statistics(**node);
      if (!whole_blocks_ && std::none_of(again.outputs.begin(), again.outputs.end(),
                                         [&](ValueId id) { return pass.needed.contains(id); }))
        continue;
      pass.needed.insert(again.inputs.begin(), again.inputs.end());
      needed.push_back(std::move(again));
    }
    for (Node& node : std::views::reverse(needed)) {
      read_new_values(pass, node);
      for (ValueId& id : node.outputs) id = pass.again[id] = graph_.add_value(graph_[id]);
      node.label = "recompute " + node.label;
      node.phase = Phase::Backward;
      graph_.nodes.push_back(std::move(node));
    }
  }

  Graph graph_;
  std::vector<Node> nodes_;
  bool whole_blocks_;
  std::vector<Pass> passes_;
  std::map<std::size_t, std::size_t> pass_of_call_;
};

}  // namespace

// A flat list of layers has no blocks, so there each matmul starts one.
std::vector<std::size_t> blocks_of(const Model& model) {
  std::vector<std::string> names;
  std::map<std::string, Index> sizes;
  for (const Layer& layer : model.layers) ++sizes[names.emplace_back(block_name(layer.key()))];
  std::map<std::string, std::size_t> numbers;
  std::vector<std::size_t> blocks;
  for (std::size_t layer = 0; layer < names.size(); ++layer) {
    const bool joins = layer > 0 && sizes[names[layer]] == 1 && sizes[names[layer - 1]] == 1 &&
                       !model.is_matmul(model.layers[layer]) &&
                       model.layers[layer].network == model.layers[layer - 1].network;
    blocks.push_back(joins ? blocks.back()
                           : numbers.try_emplace(names[layer], numbers.size()).first->second);
  }
  return blocks;
}

Graph recompute_blocks(Graph graph, const Model& model, bool whole_blocks) {
  return BlockRecomputer(std::move(graph), model, whole_blocks).run();
}

}  // namespace mantissa
