#include "core/diagnostics/what_if_probe.hpp"

#include <fmt/core.h>

#include "core/base/files.hpp"
#include "core/compile/passes.hpp"
#include "core/diagnostics/tensor_report.hpp"
#include "core/runs/run_folder.hpp"
#include "core/train/train_loop.hpp"

namespace mantissa {
namespace {

bool has_usable_weights(const RunRecord& run) {
  return run.summary.status != Status::Diverged && is_there(run.folder / weights_file);
}

std::vector<Recipe> recipes_to_try(const Experiment& experiment) {
  WhatIf chosen;
  const auto add = [&](const Recipe& recipe) {
    if (!holds(recipe.compute_format, Format::FP32) && !chosen.place_of(recipe))
      chosen.recipes.push_back(recipe);
  };
  for (const Preset& preset : all_presets()) {
    if (preset.recipe.weights == Format::FP32)
      add(find_recipe(preset.recipe.name, experiment.recipes));
  }
  for (const Recipe& recipe : recipes_in(experiment)) add(recipe);
  return chosen.recipes;
}

double relative_error(std::span<const float> got, std::span<const float> wanted) {
  double error = 0;
  double size = 0;
  for (std::size_t i = 0; i < got.size(); ++i) {
    error += std::pow(double{got[i]} - wanted[i], 2);
    size += std::pow(double{wanted[i]}, 2);
  }
  if (!std::isfinite(error)) return MatmulErrors::overflow;
  return size > 0 ? std::min(std::sqrt(error / size), MatmulErrors::overflow) : not_a_number;
}

/// One matmul or convolution with its two inputs, in the order of `access_of`.
struct Product {
  const Program& program;
  const Op& op;
  std::array<HostTensor, 2> inputs;
  std::array<MatrixUse, 2> uses;

  /// Raises that matmul's entry in each recipe's errors.
  void measure(Backend& backend, std::span<const Recipe> recipes, const std::string& layer,
               std::span<MatmulErrors> errors) const {
    const auto reads = [&](Operand operand) {
      return uses[0].operand == operand || uses[1].operand == operand;
    };
    const auto entry = !reads(Operand::Gradient) ? &MatmulErrors::output
                       : reads(Operand::Weight)  ? &MatmulErrors::input_gradient
                                                 : &MatmulErrors::weight_gradient;
    const std::vector<float> exact = multiply_on(backend, program, op, inputs[0], inputs[1]);
    for (std::size_t number = 0; number < recipes.size(); ++number) {
      const bool transforms = recipes[number].for_layer(layer_key(layer)).hadamard;
      const auto rounded = [&](std::size_t input) {
        const auto [operand, columns, along, may_transform] = uses.at(input);
        const HostTensor& tensor = inputs.at(input);
        return round_on(backend, tensor,
                        packing_of(what_if_quantizer(recipes[number], layer, operand),
                                   std::ssize(tensor.values) / columns, columns, along,
                                   may_transform && transforms))
            .rounded;
      };
      double& error = errors[number].*entry;
      error = std::fmax(
          error, relative_error(multiply_on(backend, program, op, rounded(0), rounded(1)), exact));
    }
  }
};

/// Of a linear layer whose three tensors are normally distributed.
std::vector<double> usual_errors(Backend& backend, std::span<const Recipe> recipes) {
  constexpr Index side = 128;
  constexpr Shape shape{side, 1, 1, side};
  std::array<HostTensor, 2> inputs{HostTensor{shape}, HostTensor{shape}};
  const RandomStream random(0, Draw::Weights, 0);
  for (Index i = 0; i < 2 * side * side; ++i)
    inputs.at(i % 2).values.push_back(static_cast<float>(random.normal(i)));
  const Program program{{Tensor{.shape = shape}}};
  std::vector<MatmulErrors> errors(recipes.size());
  using enum Operand;
  for (const std::array<MatrixUse, 2>& uses : std::initializer_list<std::array<MatrixUse, 2>>{
           {{{Input, side, Along::Rows}, {Weight, side, Along::Rows}}},
           {{{Gradient, side, Along::Rows}, {Weight, side, Along::Columns}}},
           {{{Gradient, side, Along::Columns, true}, {Input, side, Along::Columns, true}}}}) {
    const Op op = op::MatMul{
        0, 0, 0, side, side, side, uses[0].along == Along::Columns, uses[1].along == Along::Rows};
    Product{program, op, inputs, uses}.measure(backend, recipes, {}, errors);
  }
  std::vector<double> worst;
  worst.reserve(errors.size());
  for (const MatmulErrors& each : errors) worst.push_back(each.worst());
  return worst;
}

class WhatIfProbe {
 public:
  WhatIfProbe(Backend& backend, TrainState& state, WhatIf& what_if)
      : backend_(backend),
        state_(state),
        compiled_(state.compiled()),
        program_(unfused(compiled_.step.program)),
        what_if_(what_if) {}

  /// `before(sites done, of all)` ends it by returning false.
  bool run(const std::function<bool(Index, Index)>& before) {
    const BoundProgram& step = compiled_.step;
    const auto executable = backend_.prepare(program_, state_.buffer(), state_.arena());
    upload(state_.batch(), step, state_.arena());
    auto site = step.matmuls.begin();
    const bool is_whole = executable->run([&](std::size_t op) {
      if (site == step.matmuls.end() || site->instruction != op) return true;
      if (!before(site - step.matmuls.begin(), std::ssize(step.matmuls))) return false;
      measure(*site++);
      return true;
    });
    for (auto& [number, layer] : layers_) what_if_.layers.push_back(std::move(layer));
    return is_whole;
  }

 private:
  void measure(const MatmulSite& site) {
    const Program& program = program_;
    const Op& op = program.instructions[site.instruction].op;
    if (std::holds_alternative<op::Depthwise>(op)) return;
    const std::string& name = compiled_.model.layers[site.layer].name;
    LayerWhatIf& layer =
        layers_.try_emplace(site.layer, name, std::vector<MatmulErrors>(what_if_.recipes.size()))
            .first->second;
    const bool is_swapped = access_of(op).reads.front() != site.inputs[0].first;
    Product product{program, op};
    for (const std::size_t input : {0, 1}) {
      const auto& [tensor, use] = site.inputs[is_swapped ? 1 - input : input];
      const HostTensor& values = product.inputs.at(input) = read(program[tensor]);
      product.uses.at(input) = use;
      if (layer.tensors[use.operand]) continue;
      std::vector<Quantizer> quantizers;
      quantizers.reserve(what_if_.recipes.size());
      for (const Recipe& recipe : what_if_.recipes)
        quantizers.push_back(what_if_quantizer(recipe, name, use.operand));
      layer.tensors[use.operand] = report_on(backend_, values, use.columns, quantizers);
    }
    product.measure(backend_, what_if_.recipes, name, layer.errors);
  }

  HostTensor read(const Tensor& tensor) const {
    HostTensor host{tensor.shape, std::vector<float>(tensor.shape.elements())};
    (tensor.space == Space::State ? state_.buffer() : state_.arena())
        .read(tensor.offset, std::as_writable_bytes(std::span(host.values)));
    if (!std::ranges::all_of(host.values, [](float value) { return std::isfinite(value); })) {
      throw InputError(fmt::format(
          "The tensor \"{}\" is not finite even in FP32, so no format can be judged on it. Use "
          "weights from before the run went wrong.",
          tensor.name));
    }
    return host;
  }

  Backend& backend_;
  TrainState& state_;
  const CompiledModel& compiled_;
  Program program_;
  WhatIf& what_if_;
  std::map<std::size_t, LayerWhatIf> layers_;
};

}  // namespace

Experiment what_if_experiment(const RunRecord& run) {
  Experiment experiment{run.settings, {}};
  if (has_usable_weights(run)) experiment.settings.weights = (run.folder / weights_file).string();
  experiment.add(run.recipe);
  return experiment;
}

Index what_if_step(const RunRecord& run) {
  return has_usable_weights(run) ? run.summary.metrics.steps : 0;
}

void require_data_of(const RunRecord& run, const WhatIf& what_if) {
  if (run.data.fingerprint.empty() || run.data.fingerprint == what_if.data_fingerprint) return;
  throw InputError(fmt::format(
      "The data in {} has changed since {} was trained, so the what-if would not be that run's. "
      "Put it back as it was, or train a new run.",
      run.settings.data, run.folder.string()));
}

std::optional<WhatIf> probe_what_if(const Experiment& experiment, Control& control,
                                    Observer& observer) {
  Experiment wide{experiment.settings, {"fp32"}};
  wide.settings.accumulate = 1;
  wide.settings.pipeline = to_text(Pipeline::Serial);
  wide.settings.loss_scale.reset();
  Job job{{}, control, observer};
  TrainContext context(wide, job);
  const CompiledModel& compiled = context.setup.compiled.front();
  WhatIf what_if{.batch = compiled.options.batch,
                 .data_fingerprint = context.new_records().front().data.fingerprint,
                 .recipes = recipes_to_try(experiment)};
  for (const Recipe& recipe : what_if.recipes) check_recipe(recipe, compiled.model);
  what_if.usual_errors = usual_errors(context.backend(), what_if.recipes);

  TrainLoop loop(context, compiled.recipe, compiled.options, {}, Pipeline::Serial, nullptr);
  loop.set_up_next_step();
  const bool is_whole =
      WhatIfProbe(context.backend(), *loop.train_state(), what_if).run([&](Index done, Index all) {
        observer.progressed({.stage = fmt::format("rounding matmul {} of {}", done + 1, all)});
        return !control.is_stopped();
      });
  if (!is_whole) return std::nullopt;
  return what_if;
}

void save_what_if(const RunRecord& run, WhatIf what_if) {
  what_if.step = what_if_step(run);
  write_file(run.folder / what_if_file, what_if_to_json(what_if));
}

}  // namespace mantissa
