#include "core/train/op_profile.hpp"

#include "core/backend/engine_workspace.hpp"
#include "core/runs/step_statistics.hpp"
#include "core/train/batches.hpp"
#include "core/train/weights.hpp"

namespace mantissa {

std::vector<TimedOp> profile_step(const Setup& setup, const CompiledModel& compiled,
                                  Backend& backend) {
  constexpr int warm_up_steps = 2;
  constexpr int timed_steps = 5;
  const Program& program = compiled.step.program;
  TrainState train_state(compiled, backend, setup.settings.learning_rate);
  const auto step = backend.prepare(program, train_state.buffer(), train_state.arena());
  initialise_weights(train_state, setup.settings.seed);
  load_examples(train_state, *open_examples(setup), Split::Train, example_order(setup).batch(0));
  load_noise(train_state, RandomStream(setup.settings.seed, Draw::Noise, 0));

  std::vector<RunningMedian> times(program.instructions.size());
  for (int round = -warm_up_steps; round < timed_steps; ++round) {
    upload(train_state.batch(), compiled.step,
           train_state.arena());  // A step overwrites its inputs.
    const std::vector<double> ms = step->run_timed();
    for (std::size_t op = 0; round >= 0 && op < ms.size(); ++op) times[op].add(ms[op]);
  }

  const std::vector<EngineChoice> engines = train_state.engines();
  auto engine = engines.begin();
  std::vector<TimedOp> ops;
  for (const Instruction& instruction : program.instructions) {
    ops.push_back({instruction.label, cost_of(program, instruction.op), times[ops.size()].value()});
    if (needs_engine(instruction.op) && engine != engines.end()) ops.back().engine = *engine++;
  }
  return ops;
}

}  // namespace mantissa
