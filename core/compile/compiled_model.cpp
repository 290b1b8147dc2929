#include "core/compile/compiled_model.hpp"

namespace mantissa {
namespace {

/// Writes one of a run's programs.
class Composer {
 public:
  Composer(const CompiledModel& compiled, const StepOptions& options)
      : model_(compiled.model),
        state_(compiled.state),
        options_(options),
        builder_(compiled.model, compiled.recipe, compiled.state) {}

  void supervised_step() {
    const bool classes = model_.task == Task::Classification;
    bound_.targets =
        builder_.input("targets", classes ? DType::I32 : DType::F64, {.n = options_.batch});
    const Pass pass = builder_.forward(0, data(), Mode::Training);
    const auto loss =
        builder_.loss(classes ? op::LossKind::CrossEntropy : op::LossKind::SquaredError,
                      pass.output, bound_.targets, 0);
    builder_.backward(pass, loss.gradient, {});
    builder_.update(0, options_.rule, options_.seed);
    bound_.losses = {{loss.value}};
  }

  // The real batch goes forward and back before the generator starts, so that the two never hold
  // activations at once.
  void adversarial_step() {
    constexpr std::size_t discriminator = Model::discriminator;
    constexpr std::size_t generator = Model::generator;
    const auto judge = [&](TensorId images, op::LossKind verdict, std::size_t trained) {
      const Pass pass = builder_.forward(discriminator, images, Mode::Training);
      const auto loss = builder_.loss(verdict, pass.output, no_tensor, trained);
      bound_.losses[trained].push_back(loss.value);
      return builder_.backward(
          pass, loss.gradient,
          {.weights = trained == discriminator, .input = trained == generator});
    };
    bound_.losses.resize(2);
    judge(data(), op::LossKind::Real, discriminator);
    const Pass drawn = builder_.forward(generator, noise(), Mode::Training);
    judge(drawn.output, op::LossKind::Fake, discriminator);
    builder_.update(discriminator, options_.rule, options_.seed);
    builder_.backward(drawn, judge(drawn.output, op::LossKind::Real, generator), {});
    builder_.update(generator, options_.rule, options_.seed);
  }

  void inference() {
    const Pass pass = model_.task == Task::Generation
                          ? builder_.forward(Model::generator, noise(), Mode::Inference)
                          : builder_.forward(0, data(), Mode::Inference);
    bound_.prediction = pass.output;
    builder_.mark_output(pass.output);
  }

  BoundProgram finish(WorkspaceRule& device) {
    bound_.taps = builder_.taps();
    bound_.recomputed = builder_.recomputed();
    bound_.program = std::move(builder_).finish();
    for (std::size_t network = 0; network < bound_.losses.size(); ++network) {
      std::vector<TensorId>& reported = bound_.program.reported;
      reported.push_back(state_.controls[network]);
      reported.insert(reported.end(), bound_.losses[network].begin(), bound_.losses[network].end());
    }
    bound_.blocks = plan_arena(bound_.program, device);
    return std::move(bound_);
  }

 private:
  TensorId data() {
    const Shape shape = model_.networks.front().input.with_batch(options_.batch);
    if (model_.takes_table) {
      bound_.inputs = builder_.input("features", DType::F64, shape);
      return builder_.to_activations(0, bound_.inputs);
    }
    bound_.inputs = builder_.input("pixels", DType::U8, shape);
    const PixelScale scale = scale_of(options_.pixel_range);
    return builder_.to_activations(0, bound_.inputs, scale.divisor, scale.offset);
  }

  TensorId noise() {
    bound_.noise = builder_.input(
        "noise", DType::F32, model_.networks[Model::generator].input.with_batch(options_.batch));
    return builder_.to_activations(Model::generator, bound_.noise);
  }

  const Model& model_;
  const StateLayout& state_;
  const StepOptions& options_;
  ProgramBuilder builder_;
  BoundProgram bound_;
};

MemoryProfile profile(const CompiledModel& compiled) {
  const Program& program = compiled.step.program;
  const std::vector<Breakdown> in_use = memory_by_op(program, compiled.step.blocks);
  MemoryProfile memory{.recomputed = compiled.step.recomputed};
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

CompiledModel compile_model(Model model, Recipe recipe, const StepOptions& options,
                            WorkspaceRule& device) {
  check_recipe(recipe, model);
  CompiledModel compiled{std::move(model), std::move(recipe), options};
  compiled.state = lay_out_state(compiled.model, compiled.recipe, options.rule);

  Composer step(compiled, options);
  if (compiled.model.task == Task::Generation) {
    step.adversarial_step();
  } else {
    step.supervised_step();
  }
  compiled.step = step.finish(device);

  Composer inference(compiled, options);
  inference.inference();
  compiled.inference = inference.finish(device);

  compiled.arena_bytes =
      std::max(compiled.step.program.arena_bytes, compiled.inference.program.arena_bytes);
  compiled.memory = profile(compiled);
  return compiled;
}

}  // namespace mantissa
