// Recipes, and the memory plan against what a run really takes.
#include <fstream>

#include "core/base/files.hpp"
#include "tests/support/small_run.hpp"

#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
#define MANTISSA_COUNTS_ALLOCATIONS
namespace {
std::atomic<long> heap_allocations = 0;
}

// Eigen and operator new both end here, in the back end's module too.
// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
extern "C" void* __libc_malloc(std::size_t bytes);
extern "C" void* malloc(std::size_t bytes) {
  ++heap_allocations;
  return __libc_malloc(bytes);
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
#endif

namespace mantissa::test {
namespace {

CompiledModel plan_of(const Settings& settings, const std::string& precision) {
  return plan_experiment({settings, {precision}}, cpu()).compiled.front();
}

TEST(Recipes, StoreEachKindOfTensorAsTheirRowSays) {
  using enum DType;
  struct Row {
    const char* name;
    DType weight, gradient, activation, norm, optimizer;
    bool master, dynamic;
  };
  for (const Row& row : {Row{"fp64", F64, F64, F64, F64, F64, false, false},
                         Row{"O0", F32, F32, F32, F32, F32, false, false},
                         Row{"tf32", F32, F32, F32, F32, F32, false, false},
                         Row{"amp", F32, F16, F16, F32, F32, false, true},
                         Row{"o2", F16, F16, F16, F32, F32, true, true},
                         Row{"o3", F16, F16, F16, F16, F16, false, false},
                         Row{"bf16", F32, BF16, BF16, F32, F32, false, false},
                         Row{"bf16-pure", BF16, BF16, BF16, BF16, BF16, false, false}}) {
    SCOPED_TRACE(row.name);
    const CompiledModel compiled = plan_of(small_experiment("cnn", {}).settings, row.name);
    const Program& program = compiled.step.program;
    const auto& slots = std::get<op::Update>(program.instructions.back().op).slots;
    EXPECT_EQ(program[slots[0].weight].type, row.weight);
    EXPECT_EQ(program[slots[0].gradient].type, row.gradient);
    EXPECT_EQ(program[slots[0].second_moment].type, row.optimizer);
    EXPECT_EQ(slots[0].master != no_tensor, row.master);
    EXPECT_EQ(program[slots[1].weight].type, row.norm);
    EXPECT_EQ(compiled.inference.program[compiled.inference.prediction].type, row.activation);
    EXPECT_EQ(compiled.recipe.loss_scale.mode, row.dynamic ? ScaleMode::Dynamic : ScaleMode::None);
  }
}

TEST(Models, HavePyTorchsParameterCounts) {
  const auto count = [](const char* model, const char* data) {
    return plan_of({.model = model, .data = data}, "fp32").model.trained_values();
  };
  EXPECT_EQ(count("tiny", ""), 489);
  EXPECT_EQ(count("mlp", "shapes"), 1'841'162);
  EXPECT_EQ(count("cnn", "shapes"), 94'762);
  EXPECT_EQ(count("dcgan", "shapes"), 538'432);
}

TEST(MemoryPlan, ResultsStandWhenDeadRangesHoldNaN) {
  for (const char* model :
       {"tiny", "mlp", "cnn", "dcgan", "vit", every_layer_model, every_sequence_layer_model}) {
    for (const char* precision : {"fp64", "fp32", "fp16", "fp16-master", "bf16-pure", "fp8"}) {
      SCOPED_TRACE(std::string(model) + " " + precision);
      Experiment experiment = small_experiment(model, {precision});
      experiment.settings.loss_scale = LossScale{ScaleMode::Static, 8};
      SmallRun clean(experiment);
      SmallRun poisoned(experiment);
      const CompiledModel& compiled = poisoned.train_state.compiled();
      const Gate poison = [&](std::size_t number) {
        const auto op = static_cast<Index>(number);
        std::vector<std::byte> now(compiled.arena_bytes);
        std::vector<std::byte> next(compiled.arena_bytes, std::byte{0xff});
        poisoned.train_state.arena().read(0, now);
        // What this op is about to write is dead too; before the first op, the inputs are not.
        for (const ArenaBlock& block : compiled.step.blocks) {
          if (block.ops.begin >= std::max<Index>(op, 1) || block.ops.end <= op) continue;
          std::copy_n(&now[block.bytes.begin], block.bytes.size(), &next[block.bytes.begin]);
        }
        poisoned.train_state.arena().write(0, next);
        return true;
      };
      for (int step = 0; step < 2; ++step)
        EXPECT_EQ(poisoned.step(poison).main.loss, clean.step().main.loss);
      EXPECT_EQ(poisoned.weights(), clean.weights());
    }
  }
}

TEST(MemoryPlan, TheArenaIsLittleMoreThanWhatIsInUse) {
  for (const char* model : {"mlp", "cnn", "dcgan"}) {
    const CompiledModel compiled =
        plan_of({.model = model, .data = "shapes", .resolution = 64}, "fp16");
    Index in_use = 0;
    for (const OpMemory& op : compiled.memory.ops) in_use = std::max(in_use, op.in_use.total());
    EXPECT_GE(compiled.planned_bytes(), in_use);
    EXPECT_LE(compiled.planned_bytes(), in_use + in_use / 10) << model;
  }
}

TEST(MemoryPlan, Fp16NeedsAtMostSixTenthsOfFp32) {
  const Settings settings{.model = "cnn", .data = "shapes", .resolution = 64, .batch = 64};
  EXPECT_LE(10 * plan_of(settings, "fp16").planned_bytes(),
            6 * plan_of(settings, "fp32").planned_bytes());
}

#ifdef MANTISSA_COUNTS_ALLOCATIONS
TEST(MemoryPlan, OpsAllocateNothing) {
  for (const char* model : {"mlp", "cnn", "dcgan"}) {
    const long at_first = heap_allocations;
    SmallRun run({{.model = model, .data = "shapes"}, {"fp16"}});
    const long before = heap_allocations;
    ASSERT_GT(before, at_first) << "allocations are not being counted";
    EXPECT_TRUE(run.step_on_loaded_batch());
    EXPECT_EQ(heap_allocations, before) << model;
  }
}

double status_bytes(const std::string& key) {
  const std::string status = read_file("/proc/self/status");
  return 1024 * std::stod(status.substr(status.find(key) + key.size()));
}

/// One run that is mostly activations, and one that is mostly weights.
std::array<Settings, 2> large_runs() {
  return {
      Settings{.model = "cnn", .data = "shapes", .resolution = 128, .steps = 1, .eval_images = 1},
      Settings{.model = "mlp", .width = 2500, .data = "shapes", .steps = 1, .eval_images = 1}};
}

/// The run in FP16, and the bytes by which it raised the process's resident peak.
std::pair<RunRecord, double> run_and_growth(const Settings& settings) {
  const TempFolder folder;
  std::ofstream("/proc/self/clear_refs") << "5";  // resets the high-water mark
  const double before = status_bytes("VmRSS:");
  RunRecord run = train({settings, {"fp16"}}, folder.path()).front();
  return {std::move(run), status_bytes("VmHWM:") - before};
}

TEST(MemoryPlan, ResidentMemoryGrowsByWhatWasPlanned) {
  for (Settings settings : large_runs()) {
    settings.probe_every = 0;
    const auto [run, growth] = run_and_growth(settings);
    const auto planned = static_cast<double>(run.memory.peak.total());
    EXPECT_GT(planned, 150e6);
    EXPECT_NEAR(growth / planned, 1, 0.1);
    EXPECT_NEAR(static_cast<double>(run.summary.peak_bytes) / planned, 1, 0.01);
  }
}

TEST(MemoryPlan, ProbesStayWithinTheMemoryLimit) {
  for (Settings settings : large_runs()) {
    settings.memory_limit = 2 * plan_of(settings, "fp16").planned_bytes();
    const auto [run, growth] = run_and_growth(settings);
    EXPECT_EQ(run.probes.size(), 1);
    EXPECT_LT(growth, static_cast<double>(settings.memory_limit));
  }
}
#endif

}  // namespace
}  // namespace mantissa::test
