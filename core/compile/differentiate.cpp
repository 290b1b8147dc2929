// Reverse-mode differentiation. Each op's own gradient is in its class, in core/graph/ops.
#include <map>

#include "core/compile/passes.hpp"
#include "core/graph/ops/elementwise.hpp"
#include "core/graph/ops/step.hpp"

namespace mantissa {
namespace {

class Differentiator final : private Backprop {
 public:
  Differentiator(Graph graph, const Model& model)
      : graph_(std::move(graph)), traced_(std::exchange(graph_.nodes, {})), model_(model) {}

  Graph run() && {
    for (std::size_t number = 0; number < traced_.size(); ++number) {
      graph_.nodes.push_back(traced_[number]);
      if (const auto* loss = traced_[number].as<ops::Loss>()) backward(number, loss->group);
      if (const auto* step = traced_[number].as<ops::OptimizerStep>())
        graph_.nodes.back().inputs = take_gradients(step->group);
    }
    return std::move(graph_);
  }

 private:
  void backward(std::size_t loss, std::size_t group) {
    find_what_requires_grad(loss, group);
    gradients_[traced_[loss].inputs[0]] = traced_[loss].outputs[1];
    for (std::size_t number = loss; number-- > 0;) {
      forward_ = &traced_[number];
      const auto* op = forward_->as<OpDef>();
      if (op == nullptr) continue;
      const auto found = gradients_.find(forward_->outputs[0]);
      if (found == gradients_.end()) continue;
      dy_ = found->second;
      gradients_.erase(found);
      if (requires_grad_[forward_->outputs[0]]) op->gradient(*this);
    }
  }

  /// The values that depend on a trained parameter of the group.
  void find_what_requires_grad(std::size_t loss, std::size_t group) {
    requires_grad_.assign(graph_.values.size(), false);
    for (std::size_t id = 0; id < model_.parameters.size(); ++id)
      requires_grad_[id] = model_.parameters[id].is_trained() && model_.group_of(id) == group;
    for (const Node& node : std::span(traced_).first(loss)) {
      if (node.as<OpDef>() == nullptr) continue;
      requires_grad_[node.outputs[0]] = std::any_of(node.inputs.begin(), node.inputs.end(),
                                                    [&](ValueId id) { return requires_grad_[id]; });
    }
  }

  std::vector<ValueId> take_gradients(std::size_t group) {
    std::vector<ValueId> taken;
    for (std::size_t id = 0; id < model_.parameters.size(); ++id) {
      if (model_.group_of(id) != group) continue;
      if (const auto entry = gradients_.extract(id)) taken.push_back(entry.mapped());
    }
    return taken;
  }

  const Node& forward() const override { return *forward_; }
  std::vector<Dims> input_dims() const override { return graph_.dims_of(forward_->inputs); }
  ValueId dy() const override { return dy_; }

  bool wants(std::size_t input) const override {
    return input < forward_->inputs.size() && requires_grad_[forward_->inputs[input]];
  }

  void emit(GradientOp op, std::vector<ValueId> reads, const std::vector<std::size_t>& of,
            std::string_view suffix) override {
    add_for_inputs(std::make_shared<GradientOp>(std::move(op)), std::move(reads), of, suffix);
  }

  void pass_through(std::size_t input, Use use) override {
    add_for_inputs(std::make_shared<ops::View>(graph_[forward_->inputs[input]].dims, use), {dy_},
                   {input}, " backward");
  }

  void add_for_inputs(std::shared_ptr<const NodeOp> op, std::vector<ValueId> reads,
                      const std::vector<std::size_t>& of, std::string_view suffix) {
    std::vector<ValueId> results;
    results.reserve(of.size());
    for (const std::size_t input : of)
      results.push_back(graph_.add_gradient(forward_->inputs[input]));
    add_node(std::move(op), std::move(reads), results, suffix);
    for (std::size_t number = 0; number < of.size(); ++number) {
      if (wants(of[number])) accumulate(forward_->inputs[of[number]], results[number]);
    }
  }

  void accumulate(ValueId of, ValueId gradient) {
    const auto [entry, is_first] = gradients_.try_emplace(of, gradient);
    if (is_first) return;
    const ValueId sum = graph_.add_gradient(of);
    add_node(std::make_shared<ops::AddGradients>(graph_[of].parameter.has_value()),
             {entry->second, gradient}, {sum}, " add gradients");
    entry->second = sum;
  }

  void add_node(std::shared_ptr<const NodeOp> op, std::vector<ValueId> reads,
                std::vector<ValueId> results, std::string_view suffix) {
    graph_.nodes.push_back({std::move(op), std::move(reads), std::move(results),
                            forward_->label + std::string(suffix), forward_->origin,
                            Phase::Backward});
  }

  Graph graph_;
  std::vector<Node> traced_;
  const Model& model_;
  std::vector<bool> requires_grad_;
  std::map<ValueId, ValueId> gradients_;  ///< The sum so far. A parameter's lasts until its update.
  const Node* forward_ = nullptr;
  ValueId dy_ = 0;
};

}  // namespace

Graph differentiate(Graph graph, const Model& model) {
  return Differentiator(std::move(graph), model).run();
}

}  // namespace mantissa
