// Reverse-mode differentiation. Each op's own gradient is in its class, in core/graph/ops.
#include <map>
#include <utility>

#include "core/base/error.hpp"
#include "core/compile/passes.hpp"
#include "core/graph/ops/step.hpp"
#include "core/graph/ops/views.hpp"

namespace mantissa {
namespace {

class Differentiator final : private Backprop {
 public:
  Differentiator(Graph graph, const Model& model)
      : graph_(std::move(graph)), traced_(std::exchange(graph_.nodes, {})), model_(model) {}

  Graph run() && {
    for (std::size_t number = 0; number < traced_.size(); ++number) {
      graph_.nodes.push_back(traced_[number]);
      if (const auto* loss = traced_[number].as<ops::Loss>()) backward(number, *loss);
      if (const auto* step = traced_[number].as<ops::OptimizerStep>())
        graph_.nodes.back().inputs = take_gradients(step->group);
    }
    return std::move(graph_);
  }

 private:
  /// The gradient of a part of a value.
  struct Piece {
    AxisPart part;
    ValueId gradient;
    const Node* slice;
  };

  void backward(std::size_t last, const ops::Loss& loss) {
    accumulates_ = loss.accumulated > 1;
    find_what_requires_grad(last, loss.group);
    gradients_[traced_[last].inputs[0]] = traced_[last].outputs[1];
    const auto is_open = [&] {
      return !pieces_.empty() ||
             (!gradients_.empty() && gradients_.rbegin()->first >= model_.parameters.size());
    };
    for (std::size_t number = last; number-- > 0 && is_open();) {
      const auto* op = traced_[number].as<OpDef>();
      if (op == nullptr) continue;
      const ValueId output = traced_[number].outputs[0];
      join_pieces(output);
      const auto found = gradients_.extract(output);
      if (!found || !requires_grad_[output]) continue;
      forward_ = &traced_[number];
      dy_ = found.mapped();
      op->gradient(*this);
    }
    while (!pieces_.empty()) join_pieces(pieces_.begin()->first);
  }

  /// The values that depend on a trained parameter of the group. Those that an earlier loss of the
  /// same group has seen are known.
  void find_what_requires_grad(std::size_t loss, std::size_t group) {
    if (std::exchange(group_, group) != group) {
      known_nodes_ = 0;
      requires_grad_.assign(graph_.values.size(), false);
      for (std::size_t id = 0; id < model_.parameters.size(); ++id)
        requires_grad_[id] = model_.parameters[id].is_trained() && model_.group_of(id) == group;
    }
    for (; known_nodes_ < loss; ++known_nodes_) {
      const Node& node = traced_[known_nodes_];
      const auto* view = node.as<ops::View>();
      if (node.as<OpDef>() == nullptr || graph_[node.outputs[0]].dtype ||
          (view != nullptr && view->stops_gradient()))
        continue;
      requires_grad_[node.outputs[0]] = std::any_of(node.inputs.begin(), node.inputs.end(),
                                                    [&](ValueId id) { return requires_grad_[id]; });
    }
  }

  /// Pieces that do not overlap, such as those of `split`, are written into one tensor.
  void join_pieces(ValueId of) {
    const auto entry = pieces_.extract(of);
    if (!entry) return;
    for (std::vector<Piece>& pieces = entry.mapped(); !pieces.empty();) {
      std::vector<AxisPart> parts;
      std::vector<ValueId> reads;
      forward_ = pieces.front().slice;
      for (const Piece& piece : std::exchange(pieces, {})) {
        if (!std::all_of(parts.begin(), parts.end(),
                         [&](const AxisPart& part) { return are_apart(part, piece.part); })) {
          pieces.push_back(piece);
          continue;
        }
        parts.push_back(piece.part);
        reads.push_back(piece.gradient);
      }
      const ValueId whole = graph_.add_gradient(of);
      add_node(std::make_shared<ops::JoinGradients>(std::move(parts)), std::move(reads), {whole},
               " join gradients");
      accumulate(of, whole);
    }
  }

  static bool are_apart(const AxisPart& a, const AxisPart& b) {
    const auto last = [](const AxisPart& part) {
      return part.start + (part.count - 1) * part.step;
    };
    return a.axis == b.axis && (last(a) < b.start || last(b) < a.start ||
                                (a.step == b.step && (a.start - b.start) % a.step != 0));
  }

  std::vector<ValueId> take_gradients(std::size_t group) {
    std::vector<ValueId> taken;
    for (std::size_t id = 0; id < model_.parameters.size(); ++id) {
      if (model_.group_of(id) != group) continue;
      if (const auto entry = gradients_.extract(id)) taken.push_back(entry.mapped());
    }
    if (taken.empty()) {
      throw InputError(
          "No weight would be trained: each is frozen, or does not reach the loss. Freeze fewer "
          "with --freeze, or export the model with weights that require a gradient.");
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
    add_for_inputs(std::make_shared<ops::View>(BatchedDims{graph_[forward_->inputs[input]].dims},
                                               ops::View::Options{use}),
                   {dy_}, {input}, " backward");
  }

  void pass_to_part(const AxisPart& part) override {
    pieces_[forward_->inputs[0]].push_back({part, dy_, forward_});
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
    using Of = ops::AddGradients::Of;
    const Of parameter = accumulates_ ? Of::Batches : Of::Parameter;
    add_node(std::make_shared<ops::AddGradients>(graph_[of].parameter ? parameter : Of::Activation),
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
  std::optional<std::size_t> group_;
  std::size_t known_nodes_ = 0;
  std::vector<bool> requires_grad_;  ///< For that group, up to those nodes.
  bool accumulates_ = false;
  std::map<ValueId, std::vector<Piece>> pieces_;
  std::map<ValueId, ValueId> gradients_;  ///< The sum so far. A parameter's lasts until its update.
  const Node* forward_ = nullptr;
  ValueId dy_ = 0;
};

}  // namespace

Graph differentiate(Graph graph, const Model& model) {
  return Differentiator(std::move(graph), model).run();
}

}  // namespace mantissa
