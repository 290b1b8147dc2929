// A residual block's output is a batch norm's output plus the block's input. The backward pass
// keeps the norm's input anyway, so a whole stage's outputs follow from what it keeps.
#include <map>
#include <set>

#include "core/compile/passes.hpp"
#include "core/graph/ops/batch_norm.hpp"
#include "core/graph/ops/elementwise.hpp"
#include "core/graph/ops/pointwise.hpp"

namespace mantissa {
namespace {

class ResidualRecomputer {
 public:
  explicit ResidualRecomputer(Graph graph)
      : graph_(std::move(graph)),
        nodes_(std::exchange(graph_.nodes, {})),
        is_kept_(graph_.values.size()) {
    for (const Node& node : nodes_) {
      for (const ValueId id : node.inputs)
        is_kept_[id] = is_kept_[id] || node.phase == Phase::Backward;
    }
    for (std::size_t number = 0; number < nodes_.size(); ++number) {
      nodes_[number].phase == Phase::Forward ? classify(number) : keep_last_stage();
    }
  }

  Graph run() && {
    for (Node node : nodes_) {
      for (ValueId& id : node.inputs) {
        if (node.phase == Phase::Backward && sums_.contains(id)) id = recomputed(id);
      }
      graph_.nodes.push_back(std::move(node));
    }
    return std::move(graph_);
  }

 private:
  void classify(std::size_t number) {
    const Node& node = nodes_[number];
    const auto* norm = node.as<ops::BatchNorm>();
    const auto* pointwise = node.as<ops::Pointwise>();
    const auto is_norm = [&](ValueId id) { return norms_.contains(id); };
    const auto is_at_hand = [&](ValueId id) {
      return is_norm(id) || sums_.contains(id) || is_kept_[id];
    };
    if (norm != nullptr && norm->attributes().is_training && is_kept_[node.inputs[0]] &&
        !sums_.contains(node.inputs[0])) {
      norms_[node.outputs[0]] = number;
    } else if (pointwise != nullptr
                   ? pointwise->function() == Function::Add &&
                         std::ranges::any_of(node.inputs, is_norm) &&
                         std::ranges::all_of(node.inputs, is_at_hand)
                   : node.as<ops::Activate>() != nullptr && sums_.contains(node.inputs[0])) {
      sums_[node.outputs[0]] = number;
      last_ = node.outputs[0];
    }
  }

  /// A backward pass starts with it, so computing it again would lower no peak.
  void keep_last_stage() {
    if (!last_) return;
    for (const std::size_t number : nodes_behind(*last_)) sums_.erase(nodes_[number].outputs[0]);
    last_.reset();
  }

  /// The nodes that it takes to compute a sum again, in their first order.
  std::set<std::size_t> nodes_behind(ValueId sum) const {
    std::set<std::size_t> needed;
    for (std::vector<ValueId> open{sum}; !open.empty();) {
      const ValueId id = open.back();
      open.pop_back();
      if (norms_.contains(id)) needed.insert(norms_.at(id));
      if (!sums_.contains(id) || again_.contains(id) || !needed.insert(sums_.at(id)).second)
        continue;
      const std::vector<ValueId>& inputs = nodes_[sums_.at(id)].inputs;
      open.insert(open.end(), inputs.begin(), inputs.end());
    }
    return needed;
  }

  ValueId recomputed(ValueId sum) {
    for (const std::size_t number : nodes_behind(sum)) {
      Node node = with_kept_statistics(nodes_[number]);
      for (ValueId& id : node.inputs) {
        if (again_.contains(id)) id = again_.at(id);
      }
      const ValueId first = node.outputs[0];
      node.outputs = {again_[first] = graph_.add_value(graph_[first])};
      node.label = "recompute " + node.label;
      node.phase = Phase::Backward;
      graph_.nodes.push_back(std::move(node));
    }
    return again_.at(sum);
  }

  Graph graph_;
  std::vector<Node> nodes_;
  std::vector<bool> is_kept_;  ///< By value: whether the backward pass reads it.
  // The nodes that make them, by value. A sum's activation counts as a sum.
  std::map<ValueId, std::size_t> norms_, sums_;
  std::optional<ValueId> last_;
  std::map<ValueId, ValueId> again_;
};

}  // namespace

Graph recompute_residuals(Graph graph) {
  return ResidualRecomputer(std::move(graph)).run();
}

}  // namespace mantissa
