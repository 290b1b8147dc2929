#include "core/compile/passes.hpp"
#include "core/graph/ops/elementwise.hpp"

namespace mantissa {
namespace {

class Lowerer final : private Lowering {
 public:
  Lowerer(const Graph& graph, std::span<const Shape> layouts, const StateLayout& state,
          const Recipe& recipe, const StepOptions& options)
      : graph_(graph),
        layouts_(layouts),
        state_(state),
        recipe_(recipe),
        options_(options),
        program_{state.tensors},
        tensors_(graph.values.size(), no_tensor) {
    for (std::size_t id = 0; id < state.parameters.size(); ++id)
      tensors_[id] = state.parameters[id].value;
  }

  LoweredGraph run() && {
    for (const Node& node : graph_.nodes) {
      node_ = &node;
      if (node.as<ops::View>() != nullptr) tensors_[node.outputs[0]] = input(0);
      node.op->lower(*this);
    }
    for (const ValueId id : graph_.inputs) program_.inputs.push_back(tensors_[id]);
    for (const ValueId id : graph_.outputs) program_.outputs.push_back(tensors_[id]);
    return {std::move(program_), std::move(tensors_)};
  }

 private:
  TensorId input(std::size_t number) const override {
    return number < node_->inputs.size() ? tensors_[node_->inputs[number]] : no_tensor;
  }

  TensorId output(std::size_t number) override {
    if (number >= node_->outputs.size()) return no_tensor;
    const ValueId id = node_->outputs[number];
    if (tensors_[id] == no_tensor) tensors_[id] = new_tensor(id);
    return tensors_[id];
  }

  TensorId temporary() override { return new_tensor(node_->outputs[0]); }
  std::vector<Dims> input_dims() const override { return graph_.dims_of(node_->inputs); }
  Format compute_format() const override { return node_->compute_format; }
  TensorId control(std::size_t group) const override { return state_.controls[group]; }

  void emit(Op op, std::string_view suffix) override {
    program_.instructions.push_back(
        {std::move(op), node_->label + std::string(suffix), node_->phase});
  }

  void emit_with_update(Op op, std::string_view suffix) override {
    waiting_.push_back({std::move(op), node_->label + std::string(suffix), Phase::Update});
  }

  void emit_optimizer_step(std::size_t group) override {
    for (Instruction& instruction : std::exchange(waiting_, {}))
      program_.instructions.push_back(std::move(instruction));
    op::Update update{options_.rule, recipe_.loss_scale, control(group), {}, options_.seed};
    for (const ValueId gradient : node_->inputs) {
      const ParameterState& kept =
          state_.parameters.at(graph_[gradient].gradient_of.value_or(gradient));
      op::UpdateSlot& slot = update.slots.emplace_back(op::UpdateSlot{
          kept.value, tensors_[gradient], kept.master, kept.first_moment, kept.second_moment});
      if (kept.master == no_tensor && !holds(kept.format, Format::FP32))
        slot.rounding = recipe_.rounding;
      if (!is_storable(kept.format) || slot.rounding == Rounding::Stochastic)
        slot.weight_format = kept.format;
      if (!is_storable(kept.moment_format)) slot.moment_format = kept.moment_format;
    }
    emit(std::move(update), {});
  }

  TensorId new_tensor(ValueId id) {
    const Value& value = graph_[id];
    Purpose purpose = Purpose::Activations;
    if (value.gradient_of && graph_[*value.gradient_of].parameter) purpose = Purpose::Gradients;
    if (value.cast_of && graph_[*value.cast_of].parameter) purpose = Purpose::Weights;
    program_.tensors.push_back({value.name, value.type(), layouts_[id], purpose});
    return static_cast<TensorId>(program_.tensors.size() - 1);
  }

  const Graph& graph_;
  std::span<const Shape> layouts_;
  const StateLayout& state_;
  const Recipe& recipe_;
  const StepOptions& options_;
  Program program_;
  std::vector<TensorId> tensors_;
  std::vector<Instruction> waiting_;  ///< For the next optimizer step.
  const Node* node_ = nullptr;
};

}  // namespace

LoweredGraph lower(const Graph& graph, std::span<const Shape> layouts, const StateLayout& state,
                   const Recipe& recipe, const StepOptions& options) {
  return Lowerer(graph, layouts, state, recipe, options).run();
}

}  // namespace mantissa
