#include "core/graph/step_builder.hpp"

#include "core/graph/ops/step.hpp"

namespace mantissa {

StepBuilder::StepBuilder(const Model& model, StepOptions options, Mode mode)
    : model_(model), options_(std::move(options)), mode_(mode) {
  for (const Parameter& parameter : model.parameters) {
    step_.graph.add_value(
        {.name = parameter.name, .dims = parameter.dims, .parameter = step_.graph.values.size()});
  }
  if (mode == Mode::Training) step_.losses.resize(model.networks.size());
}

ValueId StepBuilder::data() {
  if (model_.takes_table)
    return rescaled(step_.data.emplace(input("features", DType::F64, model_.input())), 0);
  return rescaled(step_.data.emplace(input("pixels", DType::U8, model_.input())), 0,
                  options_.pixel_scales());
}

ValueId StepBuilder::targets(DType type) {
  return step_.targets.emplace(input("targets", type, {1, 1}));
}

ValueId StepBuilder::noise(std::size_t network) {
  return rescaled(step_.noise.emplace(input("noise", DType::F32, model_.networks[network].input())),
                  network);
}

ValueId StepBuilder::call(std::size_t network, ValueId x) {
  const Graph& callee = model_.networks[network].graph;
  std::vector<ValueId> in_step(callee.values.size());
  in_step[callee.inputs.front()] = x;
  for (const Node& node : callee.nodes) {
    auto op = std::dynamic_pointer_cast<const OpDef>(node.op);
    if (auto other = mode_ == Mode::Inference ? op->for_inference() : nullptr)
      op = std::move(other);
    std::vector<ValueId> arguments;
    arguments.reserve(node.inputs.size());
    for (const ValueId id : node.inputs)
      arguments.push_back(callee[id].parameter.value_or(in_step[id]));
    const std::vector<ValueId> results =
        step_.graph.apply(std::move(op), std::move(arguments), node.label, node.origin.layer);
    for (std::size_t number = 0; number < results.size(); ++number)
      in_step[node.outputs[number]] = results[number];
  }
  return in_step[callee.outputs.front()];
}

void StepBuilder::backward(std::size_t group, op::LossKind loss, ValueId prediction,
                           std::optional<ValueId> target) {
  Graph& graph = step_.graph;
  const ValueId value = graph.add_value({"loss", {}, DType::F64});
  // It counts as backward, since a gradient that overflows here is the loss scale's doing.
  Node node{.op = std::make_shared<ops::Loss>(loss, group, options_.label_smoothing),
            .inputs = {prediction},
            .outputs = {value, graph.add_gradient(prediction)},
            .label = "loss",
            .phase = Phase::Backward};
  if (target) node.inputs.push_back(*target);
  add(std::move(node));
  graph.outputs.push_back(value);
  step_.losses[group].push_back(value);
}

void StepBuilder::optimizer_step(std::size_t group) {
  const std::string& name = model_.networks[group].name;
  add({.op = std::make_shared<ops::OptimizerStep>(group),
       .label = name.empty() ? "update" : name + " update",
       .phase = Phase::Update});
}

ValueId StepBuilder::input(std::string name, DType type, const Dims& example) {
  const ValueId id = step_.graph.add_value({name, with_batch(example, options_.batch), type});
  add({std::make_shared<ops::Input>(), {}, {id}, std::move(name)});
  return step_.graph.inputs.emplace_back(id);
}

// It takes the format of the network's first layer, so that the layer need not cast it again.
ValueId StepBuilder::rescaled(ValueId x, std::size_t network, std::vector<PixelScale> scales) {
  Graph& graph = step_.graph;
  const ValueId y = graph.add_value({graph[x].name, graph[x].dims});
  add({std::make_shared<ops::Rescale>(std::move(scales)),
       {x},
       {y},
       "convert " + graph[x].name,
       model_.networks[network].graph.nodes.front().origin});
  return y;
}

void StepBuilder::add(Node node) {
  node.origin.call = step_.graph.nodes.size();
  step_.graph.nodes.push_back(std::move(node));
}

}  // namespace mantissa
