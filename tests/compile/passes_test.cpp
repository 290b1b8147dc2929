// Each pass by itself, on graphs small enough to read, and graphs that no model file can describe.
#include "core/compile/passes.hpp"

#include <cstring>

#include "core/base/text.hpp"
#include "core/compile/pytorch_step.hpp"
#include "core/graph/ops/elementwise.hpp"
#include "core/graph/ops/matmul.hpp"
#include "core/graph/ops/views.hpp"
#include "core/graph/step_builder.hpp"
#include "core/models/catalogue.hpp"
#include "tests/support/small_run.hpp"

namespace mantissa::test {
namespace {

using ::testing::Contains;

Model model_with(const std::string& layers) {
  return build_model(describe_model("mine.json", R"({"layers": [)" + layers + "]}"),
                     {{1, 3, 8, 8}, 10});
}

Model small_gan() {
  return build_model(find_model("dcgan"), {.input = {1, 1, 16, 16}, .width = 4});
}

Graph traced(const Model& model) {
  StepBuilder step(model, {.batch = 2}, StepBuilder::Mode::Training);
  model.objective().training_step(step);
  return std::move(step).finish().graph;
}

/// Without their attributes, and without the step's inputs.
std::vector<std::string> ops_in(const Graph& graph) {
  std::vector<std::string> names;
  for (const Node& node : graph.nodes) {
    std::string name = node.op->name();
    if (const auto open = name.find('['); open != std::string::npos)
      name.erase(open, name.find(']') + 1 - open);
    if (name != "input" && name != "rescale") names.push_back(name);
  }
  return names;
}

Index count_labelled(const Graph& graph, std::string_view label) {
  return std::ranges::count(graph.nodes, label, &Node::label);
}

std::string head() {
  return R"({"type": "linear", "out": "classes", "bias": false})";
}

TEST(Fuse, MergesAnActivationIntoItsBatchNorm) {
  const Graph graph =
      traced(model_with(R"("batch_norm", "relu", "batch_norm", "tanh", )" + head()));
  EXPECT_THAT(ops_in(graph), Contains("relu"));
  EXPECT_THAT(ops_in(fuse(graph)), ElementsAre("batch_norm+relu", "batch_norm", "tanh", "linear",
                                               "loss", "optimizer_step"));
}

TEST(Fuse, LeavesABatchNormThatAShortcutReads) {
  Graph graph =
      traced(model_with(R"("batch_norm", {"type": "residual", "layers": ["relu"]}, )" + head()));
  for (Node& node : graph.nodes) node.origin.layer = 0;
  EXPECT_THAT(ops_in(fuse(graph)),
              ElementsAre("batch_norm", "relu", "add", "linear", "loss", "optimizer_step"));
}

TEST(Differentiate, StopsAtTheFirstWeightsAndAddsWherePathsMeet) {
  const Model model =
      model_with(R"("tanh", "batch_norm", {"type": "residual", "layers": ["sigmoid"]}, )" + head());
  std::vector<std::string> names = ops_in(differentiate(traced(model), model));
  std::erase(names, "view");
  EXPECT_THAT(names,
              ElementsAre("tanh", "batch_norm", "sigmoid", "add", "linear", "loss",
                          "linear.weight_gradient", "linear.input_gradient", "sigmoid.gradient",
                          "add", "batch_norm.gradient", "optimizer_step"));
}

TEST(Differentiate, TrainsOnlyTheGroupThatALossIsFor) {
  const Model model = small_gan();
  const Graph graph = differentiate(traced(model), model);
  EXPECT_EQ(count_labelled(graph, "discriminator.0 (conv)"), 3);
  EXPECT_EQ(count_labelled(graph, "discriminator.0 (conv) weight gradient"), 2);
  EXPECT_EQ(count_labelled(graph, "discriminator.0 (conv) backward"), 1);
  EXPECT_EQ(count_labelled(graph, "generator.0 (transposed conv) weight gradient"), 1);
}

TEST(ApplyRecipe, CastsAWeightOnceUntilItIsUpdatedAndNothingInFp32) {
  const Model model = small_gan();
  const Graph graph = differentiate(traced(model), model);
  EXPECT_EQ(ops_in(apply_recipe(graph, model, find_recipe("fp32"))), ops_in(graph));
  const Graph mixed = apply_recipe(graph, model, find_recipe("fp16"));
  EXPECT_EQ(count_labelled(mixed, "cast discriminator.0.weight"), 2);
  EXPECT_EQ(count_labelled(mixed, "cast generator.0.weight"), 1);
  EXPECT_THAT(to_text(mixed), HasSubstr("fp16[4×1×4×4] = cast(discriminator.0.weight)"));
}

TEST(Recompute, RepeatsABatchNormJustBeforeTheWeightGradientThatReadsIt) {
  const Model model = model_with(
      R"("batch_norm", {"type": "conv", "out": 2, "kernel": 3, "bias": false}, "batch_norm", )" +
      head());
  const Graph graph = differentiate(traced(model), model);
  std::vector<std::string> wanted = ops_in(graph);
  wanted.insert(std::ranges::find(wanted, "conv2d.weight_gradient"), "batch_norm");
  EXPECT_EQ(ops_in(recompute(graph)), wanted);
}

TEST(Fuse, StoresALinearLayersColumnsInItsImagesOrder) {
  const CompiledModel compiled = compile_model(model_with(head()), find_recipe("fp32"), {}, cpu());
  EXPECT_EQ(
      compiled.state.tensors[static_cast<std::size_t>(compiled.state.parameters.front().value)]
          .shape,
      (Shape{10, 8, 8, 3}));
}

TEST(Costs, NoOpOfANetworkIsFreeButAView) {
  const Model model = build_model(find_model(every_layer_model),
                                  {.input = {1, 3, 16, 16}, .classes = 10, .width = 8});
  const Graph graph = pytorch_step(model, {.batch = 2});
  Index counted = 0;
  for (const Node& node : graph.nodes) {
    if (node.as<OpDef>() == nullptr && node.as<GradientOp>() == nullptr) continue;
    const auto [flops, work] = node.op->cost(graph.dims_of(node.inputs));
    const double values = work.matmul_values + work.depthwise_values + work.other_values;
    EXPECT_EQ(flops > 0 && values > 0, node.as<ops::View>() == nullptr) << node.label;
    ++counted;
  }
  EXPECT_GT(counted, 80);
}

/// A regression on examples of 6×2 values in any shape. It applies one 2×2 weight twice along the
/// last dimension, and then a linear layer to all 12 values.
Model tied_model(const Dims& input) {
  Model model{.task = Task::Regression,
              .input_type = DType::F64,
              .loss = LossKind::SquaredError,
              .target_type = DType::F64,
              .parameters = {{"tied", Role::Matrix, {2, 2}, {Initialiser::Kind::Normal, 1}, 0},
                             {"head", Role::Matrix, {1, 12}, {Initialiser::Kind::Normal, 1}, 1}},
              .layers = {{"tied (linear)", 0, {0}}, {"head (linear)", 0, {1}}}};
  Graph& graph = model.networks.emplace_back().graph;
  const ValueId tied = graph.add_value({.dims = {2, 2}, .parameter = 0});
  const ValueId last = graph.add_value({.dims = {1, 12}, .parameter = 1});
  ValueId x = graph.inputs.emplace_back(graph.add_value({"input", input}));
  for (int use = 0; use < 2; ++use) {
    x = graph.apply(std::make_shared<ops::Linear>(), {x, tied}, "tied", 0)[0];
    x = graph.apply(std::make_shared<ops::Activate>(Activation::Tanh), {x}, "tanh", 0)[0];
  }
  x = graph.apply(std::make_shared<ops::View>(BatchedDims{{1, 12}}), {x}, "view", 1)[0];
  graph.outputs = graph.apply(std::make_shared<ops::Linear>(), {x, last}, "head", 1);
  return model;
}

/// Its loss for one example whose target is zero.
double tied_loss(const std::vector<double>& x, const std::vector<double>& w,
                 const std::vector<double>& last) {
  double y = 0;
  for (std::size_t row = 0; row < 6; ++row) {
    std::array pair{x[2 * row], x[2 * row + 1]};
    for (int use = 0; use < 2; ++use)
      pair = {std::tanh(w[0] * pair[0] + w[1] * pair[1]),
              std::tanh(w[2] * pair[0] + w[3] * pair[1])};
    y += last[2 * row] * pair[0] + last[2 * row + 1] * pair[1];
  }
  return y * y;
}

TEST(Graphs, OfAnyRankAndWithTiedWeightsTrainRightly) {
  const StepOptions sgd{.rule = {OptimizerKind::Sgd, 0}};
  std::vector<double> x;
  while (x.size() < 12) x.push_back(RandomStream(0, Draw::Table, 0).normal(std::ssize(x)));
  for (const Dims& input :
       {Dims{1, 6, 2}, Dims{1, 3, 2, 2}, Dims{1, 3, 1, 2, 2}, Dims{1, 1, 3, 2, 1, 2}}) {
    const CompiledModel compiled =
        compile_model(tied_model(input), find_recipe("fp64"), sgd, cpu());
    TrainState state(compiled, cpu(), 1);
    initialise_weights(state, 0);
    const std::vector<double> tied = state.read_parameter(0, state.items_of(0));
    const std::vector<double> last = state.read_parameter(1, state.items_of(1));
    std::memcpy(state.batch().inputs.data(), x.data(), x.size() * sizeof(double));
    ASSERT_TRUE(state.begin_step(always));
    EXPECT_NEAR(state.finish_step().metrics.main.loss, tied_loss(x, tied, last), 1e-12);
    // At a learning rate of 1, a weight changes by its gradient.
    const std::vector<double> after = state.read_parameter(0, state.items_of(0));
    for (std::size_t i = 0; i < tied.size(); ++i) {
      constexpr double nudge = 1e-6;
      std::vector<double> up = tied;
      std::vector<double> down = tied;
      up[i] += nudge;
      down[i] -= nudge;
      EXPECT_NEAR(tied[i] - after[i],
                  (tied_loss(x, up, last) - tied_loss(x, down, last)) / (2 * nudge), 1e-7)
          << to_text(input);
    }
  }
}

}  // namespace
}  // namespace mantissa::test
