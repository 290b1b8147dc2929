#include "core/planner/planner.hpp"

#include <fmt/core.h>

#include <map>
#include <set>

#include "core/backend/engine_workspace.hpp"
#include "core/backend/program_text.hpp"
#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/compile/pytorch_step.hpp"
#include "core/planner/break_even.hpp"
#include "core/planner/largest_batch.hpp"
#include "core/planner/operand_cost.hpp"
#include "core/planner/pytorch_memory.hpp"
#include "core/planner/speed_constants.hpp"
#include "core/runs/device_choice.hpp"
#include "core/runs/resolve.hpp"

namespace mantissa {
namespace {

class GpuWorkspaces final : public WorkspaceRule {
 public:
  explicit GpuWorkspaces(const GpuSpec& gpu) { gpu_.native_formats = gpu.native_formats(); }

  Index workspace_bytes(const Program& program, const Op& op) override {
    constexpr Index partial_sums = 4 * mebibyte;
    return needs_engine(op) ? engine_workspace_bytes(program, op, gpu_) : partial_sums;
  }

 private:
  DeviceInfo gpu_;
};

/// A tenth is for fragmentation. The rest is for the context, which a device's free memory has
/// left out already, and for PyTorch's workspaces.
Index reserve_of(PlannedFramework framework, Index memory, bool is_free_memory) {
  const Index context = is_free_memory ? 0 : 600 * mebibyte;
  const Index workspace = framework == PlannedFramework::PyTorch ? 512 * mebibyte : 0;
  return memory / 10 + std::min(context + workspace, memory / 4);
}

/// Tensor cores work best on eights, but a small batch cannot spare so many.
Index rounded_down(Index batch) {
  const Index step = batch < 16 ? 1 : batch < 64 ? 4 : 8;
  return batch / step * step;
}

std::vector<LayerCost> costs_of(const Model& model, const Recipe& recipe, Index batch) {
  std::vector<LayerCost> costs;
  const std::vector<double> flops = forward_flops(model);
  for (const Layer& layer : model.layers) {
    const Recipe own = recipe.for_layer(layer.key());
    LayerCost& cost =
        costs.emplace_back(LayerCost{layer.name, layer.output, 0, flops[costs.size()]});
    for (const std::size_t index : layer.parameters) {
      const Parameter& parameter = model.parameters[index];
      // A tied weight counts for the first layer that uses it.
      if (!parameter.is_weight() || &model.layers[parameter.layer] != &layer) continue;
      cost.parameters += numel(parameter.dims);
      cost.weight_bytes +=
          numel(parameter.dims) *
          size_of(storage_of(parameter.has_weights_format() ? own.weights : own.norm));
    }

    cost.output_bytes =
        batch / model.input().front() * numel(layer.output) * size_of(storage_of(own.activations));
  }
  return costs;
}

}  // namespace

std::unique_ptr<WorkspaceRule> workspaces_of(const GpuSpec& gpu) {
  return std::make_unique<GpuWorkspaces>(gpu);
}

Planner::Planner(const Experiment& experiment, const PlanOptions& options)
    : asked_{experiment.settings, options} {
  Settings& settings = asked_.settings;
  model_ = resolved_model(settings, options.channels, options.classes);
  asked_.is_imported = model_.is_imported;
  asked_.has_fixed_batch = model_.fixed_batch.has_value();
  step_ = step_options(settings, model_.task);
  asked_.input = model_.input();
  if (model_.task == Task::Classification) asked_.classes = model_.classes();
  if (model_.takes_tokens) asked_.example_tokens = numel(model_.input()) / model_.input().front();
  asked_.parameters = model_.trained_values();
  for (const Recipe& recipe : recipes_in(experiment)) {
    check_recipe(recipe, model_);
    asked_.recipes.emplace_back().recipe = recipe;
  }

  asked_.memory = options.memory > 0 ? options.memory : settings.memory_limit;
  if (!settings.gpu.empty()) {
    const GpuSpec& gpu = asked_.gpu.emplace(find_gpu(settings.gpu));
    if (asked_.memory == 0) asked_.memory = gpu.memory_bytes();
    workspaces_ = workspaces_of(gpu);
  } else if (asked_.memory == 0 || !asked_.is_for_pytorch()) {
    std::unique_ptr<Backend> device = open_device(settings).backend;
    asked_.device = device->info().name;
    is_free_memory_ = asked_.memory == 0;
    if (is_free_memory_) asked_.memory = device->free_bytes();
    workspaces_ = std::move(device);
  }
}

CapacityPlan Planner::plan() {
  CapacityPlan plan = asked_;
  const Index batch = plan.settings.batch;
  std::vector<StepWork> work;
  if (plan.gpu) {
    work = work_by_layer(model_, step_, plan.options.execution);
    plan.linear = linear_size_of(work);
  }
  const auto speed_of = [&](const Recipe& recipe) {
    return estimate_speed(with_recipe(work, model_, recipe), step_.step_examples(),
                          plan.gpu.value_or(GpuSpec{}), plan.options.layout, plan.options.execution,
                          {});
  };
  for (RecipeCapacity& each : plan.recipes) {
    static_cast<Capacity&>(each) = capacity_in(plan.options.framework, each.recipe);
    if (!plan.gpu) continue;
    each.other = capacity_in(other_than(plan.options.framework), each.recipe);
    each.speed = speed_of(each.recipe);
    if (!each.recipe.packs_operands()) continue;
    each.speed_over_bf16 = each.speed->central() / speed_of(find_recipe("bf16")).central();
    // Those whose sizes are no multiples of 8 are not counted in FP8 anyway.
    each.padded_layers = std::ssize(model_.linear_layers(8, true)) -
                         std::ssize(model_.linear_layers(size_multiple(each.recipe), true));
  }
  plan.layers = costs_of(model_, plan.recipes.front().recipe, batch);
  return plan;
}

std::string Planner::graph_text() const {
  std::vector<std::string> texts;
  texts.reserve(asked_.recipes.size());
  for (const RecipeCapacity& each : asked_.recipes) {
    const bool recomputes_residuals =
        !asked_.is_for_pytorch() &&
        compile_model(model_, each.recipe, step_, *workspaces_).recomputes_residuals;
    texts.push_back(
        fmt::format("# {}\n{}", each.recipe.title,
                    to_text(step_graph(model_, each.recipe, step_, recomputes_residuals))));
  }
  return join(texts, "\n");
}

std::string Planner::program_text() {
  if (asked_.is_for_pytorch())
    throw InputError("The program is Mantissa's own. Leave out --framework pytorch.");
  std::vector<std::string> texts;
  for (const RecipeCapacity& each : asked_.recipes) {
    const CompiledModel compiled = compile_model(model_, each.recipe, step_, *workspaces_);
    texts.push_back(fmt::format("# {}: {} ops, {} of state, {} of arena (planned)\n{}",
                                each.recipe.title, compiled.step.program.instructions.size(),
                                bytes_text(compiled.state.bytes), bytes_text(compiled.arena_bytes),
                                to_text(compiled.step.program)));
  }
  return join(texts, "\n");
}

void Planner::add_curves(CapacityPlan& plan, const std::function<bool()>& goes_on) {
  constexpr Index steps = 8;
  if (model_.fixed_batch) return;
  for (RecipeCapacity& each : plan.recipes) {
    // On past the limit, so that the line is seen to cross it.
    const Index end =
        std::min(Settings::max_batch, each.max_batch + std::max<Index>(2, each.max_batch / 8));
    for (Index batch = 1; goes_on(); batch = std::min(end, batch + ceil_div(end, steps))) {
      each.bytes_by_batch.push_back(
          {batch, memory_at(each.framework, model_, each.recipe, batch).total()});
      if (batch == end) break;
    }
  }
  if (plan.settings.resolution == 0 || model_.is_imported) return;
  const std::set<Index> resolutions{
      32, 48, 64, 96, 128, 160, 224, 256, 384, 512, 768, 1024, plan.settings.resolution};
  for (const Index resolution : resolutions) {
    Settings settings = plan.settings;
    settings.resolution = resolution;
    Model model;
    try {
      model = resolved_model(settings, plan.input[1], std::max<Index>(1, plan.classes));
    } catch (const InputError&) {
      continue;  // Not every resolution suits every model.
    }
    for (RecipeCapacity& each : plan.recipes) {
      if (goes_on())
        each.batch_by_resolution.push_back({resolution, batch_in(model, each.recipe, plan.memory)});
    }
  }
}

Capacity Planner::capacity_in(PlannedFramework framework, const Recipe& recipe) {
  Capacity capacity{.framework = framework,
                    .memory = memory_at(framework, model_, recipe, asked_.settings.batch),
                    .reserve = reserve_of(framework, asked_.memory, is_free_memory_)};
  if (const std::optional<Index> only = model_.fixed_batch) {
    capacity.max_batch = capacity.memory.total() <= asked_.memory ? *only : 0;
    capacity.recommended_batch =
        capacity.memory.total() <= asked_.memory - capacity.reserve ? *only : 0;
    return capacity;
  }
  std::map<Index, Index> known;  // The two searches begin alike.
  const auto bytes_at = [&](Index batch) {
    if (!known.contains(batch))
      known.emplace(batch, memory_at(framework, model_, recipe, batch).total());
    return known.at(batch);
  };
  capacity.max_batch = largest_batch(bytes_at, asked_.memory, Settings::max_batch);
  const Index with_reserve =
      largest_batch(bytes_at, asked_.memory - capacity.reserve, Settings::max_batch);
  capacity.recommended_batch = std::min(capacity.max_batch, rounded_down(with_reserve));
  return capacity;
}

Breakdown Planner::memory_at(PlannedFramework framework, const Model& model, const Recipe& recipe,
                             Index batch) {
  StepOptions options = step_;
  options.batch = batch;
  if (framework == PlannedFramework::PyTorch)
    return pytorch_memory(model, recipe, options, asked_.options.adam_impl);
  return compile_model(model, recipe, options, *workspaces_).memory.peak;
}

Index Planner::batch_in(const Model& model, const Recipe& recipe, Index room) {
  const auto bytes_at = [&](Index batch) {
    return memory_at(asked_.options.framework, model, recipe, batch).total();
  };
  return largest_batch(bytes_at, room, Settings::max_batch);
}

}  // namespace mantissa
