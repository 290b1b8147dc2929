// Times each family of ops inside real training steps, against this machine's peaks.
// Usage: op-benchmark [--each-op] [Google Benchmark's options] [MODEL:RESOLUTION:BATCH:RECIPE ...]
#include <benchmark/benchmark.h>
#include <fmt/core.h>

#include <chrono>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/backend/loader.hpp"
#include "core/backend/op_cost.hpp"
#include "core/base/text.hpp"
#include "core/train/batches.hpp"
#include "core/train/setup.hpp"
#include "core/train/weights.hpp"
#include "tests/bench/machine_peaks.hpp"

namespace mantissa {
namespace {

using Clock = std::chrono::steady_clock;

class Case {
 public:
  explicit Case(std::string_view name)
      : backend_(open_cpu(0)), setup_(plan_experiment(experiment_for(name), *backend_)) {}

  const Program& program() const { return setup_.compiled.front().step.program; }

  /// Each iteration is a whole step, of which only `ops` are counted.
  void time(benchmark::State& state, const std::vector<std::size_t>& ops, const Peaks& peaks) {
    std::vector<Clock::time_point> starts(program().instructions.size() + 1);
    TrainState& train_state = warm_state();
    double seconds = 0;
    while (state.KeepRunning()) {
      train_state.begin_step([&](std::size_t op) {
        starts[op] = Clock::now();
        return true;
      });
      starts.back() = Clock::now();
      train_state.finish_step();
      double spent = 0;
      for (const std::size_t op : ops)
        spent += std::chrono::duration<double>(starts[op + 1] - starts[op]).count();
      state.SetIterationTime(spent);
      seconds += spent / static_cast<double>(state.max_iterations);
    }
    const Format format = setup_.compiled.front().recipe.compute_format;
    const double peak_flops = format == Format::BF16 && backend_->info().is_native(format)
                                  ? peaks.bf16_flops
                                  : peaks.flops / (format == Format::FP64 ? 2 : 1);
    OpCost total;
    double floor = 0;
    for (const std::size_t op : ops) {
      const OpCost work = cost_of(program(), program().instructions[op].op);
      total = {{}, total.flops + work.flops, total.bytes + work.bytes};
      floor += std::max(work.flops / peak_flops, work.bytes / peaks.bytes);
    }
    state.counters["GFLOP/s"] = total.flops / seconds / 1e9;
    state.counters["GB/s"] = total.bytes / seconds / 1e9;
    state.counters["floor_ms"] = 1e3 * floor;
  }

 private:
  static Experiment experiment_for(std::string_view name) {
    const std::vector<std::string_view> parts = split(name, ':');
    if (parts.size() != 4)
      throw InputError("A case is MODEL:RESOLUTION:BATCH:RECIPE, such as cnn:32:64:fp32.");
    const Index resolution = parse_integer(parts[1]).value_or(-1);
    Settings settings{.model = std::string(parts[0]), .batch = parse_integer(parts[2]).value_or(0)};
    if (settings.model == "gpt") {
      settings.context = resolution;
    } else {
      settings.resolution = resolution;
      if (resolution != 0) settings.data = "shapes";
    }
    return {settings, {std::string(parts[3])}};
  }

  TrainState& warm_state() {
    if (train_state_) return *train_state_;
    TrainState& train_state = train_state_.emplace(setup_.compiled.front(), *backend_, 1e-5);
    initialise_weights(train_state, 0);
    load_examples(train_state, *open_examples(setup_), Split::Train,
                  example_order(setup_).batch(0));
    load_noise(train_state, RandomStream(0, Draw::Noise, 0));
    for (int step = 0; step < 8; ++step) {
      train_state.begin_step([](std::size_t) { return true; });
      train_state.finish_step();
    }
    return train_state;
  }

  std::unique_ptr<Backend> backend_;
  Setup setup_;
  std::optional<TrainState> train_state_;
};

void add_case(const std::string& name, bool each_op, const Peaks& peaks) {
  const auto shared = std::make_shared<Case>(name);
  const Program& program = shared->program();
  std::map<std::string, std::vector<std::size_t>> groups;
  for (std::size_t op = 0; op < program.instructions.size(); ++op) {
    const Instruction& instruction = program.instructions[op];
    groups[each_op ? fmt::format("{:03} {}", op, instruction.label)
                   : cost_of(program, instruction.op).family]
        .push_back(op);
    groups["whole_step"].push_back(op);
  }
  for (const auto& group : groups) {
    benchmark::RegisterBenchmark((name + "/" + group.first).c_str(),
                                 [shared, ops = group.second, peaks](benchmark::State& state) {
                                   shared->time(state, ops, peaks);
                                 })
        ->UseManualTime()
        ->Iterations(5)
        ->Unit(benchmark::kMillisecond);
  }
}

}  // namespace

}  // namespace mantissa

int main(int argc, char** argv) try {
  benchmark::Initialize(&argc, argv);
  std::vector<std::string> cases(argv + 1, argv + argc);
  const bool each_op = std::erase(cases, "--each-op") > 0;
  if (cases.empty())
    cases = {"mlp:32:64:fp32", "cnn:32:64:fp32", "dcgan:32:64:fp32", "resnet18:64:32:fp32",
             "efficientnet_b0:64:32:fp32"};
  const mantissa::Peaks peaks = mantissa::measure_peaks();
  benchmark::AddCustomContext(
      "Peaks", fmt::format("{:.0f} GFLOP/s in FP32, {:.0f} in native BF16, {:.1f} GB/s",
                           peaks.flops / 1e9, peaks.bf16_flops / 1e9, peaks.bytes / 1e9));
  for (const std::string& name : cases) mantissa::add_case(name, each_op, peaks);
  benchmark::RunSpecifiedBenchmarks();
  return 0;
} catch (const std::exception& error) {
  (void)std::fputs(error.what(), stderr);
  return 1;
}
