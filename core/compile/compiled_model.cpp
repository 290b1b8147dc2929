#include "core/compile/compiled_model.hpp"

#include <set>

#include "core/backend/backend.hpp"
#include "core/compile/passes.hpp"
#include "core/graph/op_def.hpp"
#include "core/graph/step_builder.hpp"

namespace mantissa {
namespace {

/// With the passes that come before `recompute_residuals`.
TracedStep traced(const Model& model, const Recipe& recipe, const StepOptions& options,
                  StepBuilder::Mode mode) {
  StepBuilder builder(model, options, mode);
  if (mode == StepBuilder::Mode::Training) {
    model.objective().training_step(builder);
  } else {
    model.objective().predict(builder);
  }
  TracedStep step = std::move(builder).finish();
  step.graph = fuse(std::move(step.graph));
  step.graph = differentiate(std::move(step.graph), model);
  step.graph = apply_recipe(std::move(step.graph), model, recipe);
  if (options.recompute == Recompute::Blocks)
    step.graph = recompute_blocks(std::move(step.graph), model);
  return step;
}

TracedStep with_recomputation(TracedStep step, bool of_residuals) {
  if (of_residuals) step.graph = recompute_residuals(std::move(step.graph));
  step.graph = recompute(std::move(step.graph));
  return step;
}

BoundProgram bound_program(const CompiledModel& compiled, const TracedStep& step,
                           WorkspaceRule& device) {
  LoweredGraph lowered =
      lower(step.graph, compiled.model, compiled.state, compiled.recipe, compiled.options);
  std::vector<LayerTaps> taps =
      find_taps(compiled.model, step.graph, lowered.places, lowered.packed_gradients);
  lowered = drop_copies(std::move(lowered), taps, device.has_strided_matmuls());
  const auto tensor_of = [&](std::optional<ValueId> id) {
    return id ? lowered.places[*id].tensor : no_tensor;
  };
  BoundProgram bound{
      .program = fuse_ops(keep_narrow(std::move(lowered.program)), device.has_epilogues()),
      .inputs = tensor_of(step.data),
      .targets = tensor_of(step.targets),
      .noise = tensor_of(step.noise),
      .clock = tensor_of(step.graph.clock),
      .taps = std::move(taps),
      .matmuls = std::move(lowered.matmuls)};
  if (step.losses.empty()) bound.prediction = bound.program.outputs.front();
  for (std::size_t group = 0; group < step.losses.size(); ++group) {
    bound.program.reported.push_back(compiled.state.controls[group]);
    std::vector<TensorId>& terms = bound.losses.emplace_back();
    for (const ValueId term : step.losses[group])
      bound.program.reported.push_back(terms.emplace_back(tensor_of(term)));
  }
  bound.blocks = plan_arena(bound.program, device);
  return bound;
}

BoundProgram inference_program(const CompiledModel& compiled, const StepOptions& options,
                               WorkspaceRule& device) {
  TracedStep step = traced(compiled.model, compiled.recipe, options, StepBuilder::Mode::Inference);
  return bound_program(compiled, with_recomputation(std::move(step), false), device);
}

/// A forward op runs in the backward phase only to compute its output again.
std::vector<std::string> recomputed_in(const Graph& graph) {
  std::set<std::string> names;
  for (const Node& node : graph.nodes) {
    if (node.phase != Phase::Backward || node.as<OpDef>() == nullptr || node.op->is_view())
      continue;
    if (const Value& output = graph[node.outputs[0]]; !output.gradient_of)
      names.insert(output.name);
  }
  return {names.begin(), names.end()};
}

MemoryProfile memory_profile(const CompiledModel& compiled) {
  const Program& program = compiled.step.program;
  const std::vector<Breakdown> in_use = memory_by_op(program, compiled.step.blocks);
  MemoryProfile memory;
  for (std::size_t op = 0; op < in_use.size(); ++op) {
    memory.ops.push_back({program.instructions[op].label, in_use[op]});
    if (in_use[op].total() > memory.peak.total()) memory.peak = in_use[op];
  }
  const Index everything =
      compiled.state.bytes + compiled.arena_bytes + program.bytes_of(program.inputs);
  memory.peak[Purpose::Workspace] += everything - memory.peak.total();
  return memory;
}

}  // namespace

bool CompiledModel::is_emulated(std::span<const Format> native) const {
  const std::vector<Instruction>& ops = step.program.instructions;
  return mantissa::is_emulated(recipe, native) ||
         std::any_of(ops.begin(), ops.end(), [](const Instruction& each) {
           return std::holds_alternative<op::Quantize>(each.op) ||
                  std::holds_alternative<op::Unpack>(each.op);
         });
}

Graph step_graph(const Model& model, const Recipe& recipe, const StepOptions& options,
                 bool recomputes_residuals) {
  return with_recomputation(traced(model, recipe, options, StepBuilder::Mode::Training),
                            recomputes_residuals)
      .graph;
}

CompiledModel compile_model(Model model, Recipe recipe, StepOptions options,
                            WorkspaceRule& device) {
  check_recipe(recipe, model);
  TracedStep step = traced(model, recipe, options, StepBuilder::Mode::Training);
  const TracedStep leaner = with_recomputation(step, true);
  step = with_recomputation(std::move(step), false);

  CompiledModel compiled{std::move(model), std::move(recipe), std::move(options)};
  compiled.state =
      lay_out_state(compiled.model, step.graph, compiled.recipe, compiled.options.rule);
  compiled.step = bound_program(compiled, step, device);
  if (leaner.graph.nodes.size() != step.graph.nodes.size()) {
    // It saves nothing if the outputs are kept anyway, for a view of them or in a packed format.
    BoundProgram bound = bound_program(compiled, leaner, device);
    compiled.recomputes_residuals = bound.program.arena_bytes < compiled.step.program.arena_bytes;
    if (compiled.recomputes_residuals) compiled.step = std::move(bound);
  }
  compiled.inference = inference_program(compiled, compiled.options, device);
  compiled.arena_bytes =
      std::max(compiled.step.program.arena_bytes, compiled.inference.program.arena_bytes);
  if (compiled.model.task == Task::Language) {
    StepOptions few = compiled.options;
    few.batch = compiled.model.input().front();
    compiled.generation = inference_program(compiled, few, device);
    compiled.arena_bytes = std::max(compiled.arena_bytes, compiled.generation->program.arena_bytes);
  }
  compiled.memory = memory_profile(compiled);
  compiled.memory.recomputed = recomputed_in((compiled.recomputes_residuals ? leaner : step).graph);
  return compiled;
}

}  // namespace mantissa
