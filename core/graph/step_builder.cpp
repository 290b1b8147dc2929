#include "core/graph/step_builder.hpp"

#include <fmt/core.h>

#include "core/base/error.hpp"
#include "core/graph/ops/step.hpp"
#include "core/graph/ops/views.hpp"

namespace mantissa {
namespace {

bool draws_random_numbers(const Network& network) {
  return std::any_of(network.graph.nodes.begin(), network.graph.nodes.end(),
                     [](const Node& node) { return node.as<OpDef>()->is_random(); });
}

/// Whether anything but a matmul reads the input, which autocast would leave in FP32 for it.
bool reads_input_in_fp32(const Graph& graph) {
  std::vector<bool> is_input(graph.values.size());
  is_input[graph.inputs.front()] = true;
  for (const Node& node : graph.nodes) {
    if (std::none_of(node.inputs.begin(), node.inputs.end(),
                     [&](ValueId id) { return is_input[id]; }))
      continue;
    if (!node.op->is_view() && node.op->precision().autocast != Autocast::Lower) return true;
    is_input[node.outputs[0]] = node.op->is_view();
  }
  return false;
}

}  // namespace

StepBuilder::StepBuilder(const Model& model, StepOptions options, Mode mode)
    : model_(model), options_(std::move(options)), mode_(mode) {
  for (const Parameter& parameter : model.parameters) {
    step_.graph.add_value(
        {.name = parameter.name, .dims = parameter.dims, .parameter = step_.graph.values.size()});
  }
  if (model.fixed_batch && model.fixed_batch != options_.batch) {
    throw InputError(
        fmt::format("The model was exported with a fixed batch of {0}, so it cannot take a batch "
                    "of {1}. Use --batch {0}, or export it with a dynamic batch:\n"
                    "  program = torch.export.export(model.train(), (example,), "
                    "dynamic_shapes=({{0: torch.export.Dim.DYNAMIC}},))",
                    model.fixed_batch.value_or(0), options_.batch));
  }
  if (mode == Mode::Inference) {
    options_.accumulate = 1;
    options_.augmentation = {};
    return;
  }
  step_.losses.resize(model.networks.size());
  if (!options_.schedule.is_constant() || options_.augmentation.is_on() ||
      std::any_of(model.networks.begin(), model.networks.end(), draws_random_numbers))
    step_.graph.clock = input("clock", DType::F64, {1, clock_values});
}

ValueId StepBuilder::data(Index batch) {
  const DType type = model_.input_type;
  if (!augmented_) {
    const char* name = model_.takes_tokens ? "tokens" : type == DType::U8 ? "pixels" : "features";
    const ValueId all = step_.data.emplace(examples(name, type, model_.input()));
    augmented_ = options_.augmentation.is_on() ? step_.graph.add_value(step_.graph[all]) : all;
    if (*augmented_ != all)
      add({std::make_shared<ops::Augment>(options_.augmentation, options_.seed),
           {all},
           {*augmented_},
           "augment"});
  }
  const ValueId x = batch_of(augmented_.value_or(0), batch);
  if (model_.takes_tokens) return x;
  return type == DType::U8 ? rescaled(x, 0, options_.pixel_scales()) : rescaled(x, 0);
}

ValueId StepBuilder::targets(Index batch) {
  if (!step_.targets) step_.targets = examples("targets", model_.target_type, model_.target);
  return batch_of(step_.targets.value_or(0), batch);
}

ValueId StepBuilder::noise(std::size_t network, Index batch) {
  if (!step_.noise) step_.noise = examples("noise", DType::F32, model_.networks[network].input());
  return rescaled(batch_of(step_.noise.value_or(0), batch), network);
}

ValueId StepBuilder::call(std::size_t network, ValueId x) {
  return inline_graph(step_.graph, model_.networks[network].graph, x, mode_ == Mode::Inference);
}

void StepBuilder::output(ValueId prediction) {
  Graph& graph = step_.graph;
  const ValueId arranged = graph.add_value({"prediction", graph[prediction].dims});
  const bool is_channels_last =
      model_.objective().traits.generates_images || model_.loss == LossKind::CrossEntropy;
  add({std::make_shared<ops::Prediction>(is_channels_last),
       {prediction},
       {arranged},
       "prediction"});
  graph.outputs.push_back(arranged);
}

void StepBuilder::backward(std::size_t group, LossKind loss, ValueId prediction,
                           std::optional<ValueId> target) {
  Graph& graph = step_.graph;
  const ValueId value = graph.add_value({"loss", {}, DType::F64});
  // It counts as backward, since a gradient that overflows here is the loss scale's doing.
  Node node{
      .op = std::make_shared<ops::Loss>(loss, group, options_.label_smoothing, options_.accumulate),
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

ValueId StepBuilder::input(std::string name, DType type, Dims dims) {
  const ValueId id = step_.graph.add_value({name, std::move(dims), type});
  add({std::make_shared<ops::Input>(type == DType::U8), {}, {id}, std::move(name)});
  return step_.graph.inputs.emplace_back(id);
}

ValueId StepBuilder::examples(std::string name, DType type, const Dims& example) {
  return input(std::move(name), type, with_batch(example, options_.step_examples()));
}

ValueId StepBuilder::batch_of(ValueId all, Index batch) {
  if (options_.accumulate == 1) return all;
  const auto slice =
      std::make_shared<ops::Slice>(AxisPart{0, batch * options_.batch, options_.batch});
  return step_.graph.apply(slice, {all}, step_.graph[all].name, std::nullopt).front();
}

// It takes the format of the network's first layer, so that the layer need not cast it again.
ValueId StepBuilder::rescaled(ValueId x, std::size_t network, std::vector<PixelScale> scales) {
  Graph& graph = step_.graph;
  const ValueId y = graph.add_value({graph[x].name, graph[x].dims});
  const Graph& callee = model_.networks[network].graph;
  const bool stays_fp32 = model_.is_imported && reads_input_in_fp32(callee);
  add({std::make_shared<ops::Rescale>(std::move(scales),
                                      stays_fp32 ? Autocast::Fp32 : Autocast::Lower),
       {x},
       {y},
       "convert " + graph[x].name,
       callee.nodes.front().origin});
  return y;
}

void StepBuilder::add(Node node) {
  node.origin.call = step_.graph.nodes.size();
  step_.graph.nodes.push_back(std::move(node));
}

}  // namespace mantissa
