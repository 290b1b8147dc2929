// A run's estimate at a larger batch.
#include "core/planner/gpu_gain.hpp"

#include "core/planner/planner.hpp"
#include "tests/support/helpers.hpp"

namespace mantissa::test {
namespace {

TEST(GpuGain, AtTheBatchThatKeepsAGpuBusyItIsThePlannersOwnEstimate) {
  const GpuSpec gpu = find_gpu("a100-40");
  for (const char* model : {"cnn", "mlp"}) {
    const TempFolder folder;
    Experiment experiment = small_experiment(model, {"fp16"});
    experiment.settings.width = 64;
    const RunRecord run = train(experiment, folder.path()).at(0);
    const Index multiple = busy_multiple(run, gpu);
    EXPECT_GT(multiple, 1);
    EXPECT_LE(multiple * run.settings.batch, 8192);
    experiment.settings.batch *= multiple;
    experiment.settings.gpu = gpu.name;
    const double planned = present(Planner(experiment, {}).plan().recipes.at(0).speed).central();
    EXPECT_NEAR(estimate_at(run, multiple, gpu).central() / planned, 1, 0.03) << model;
  }
}

}  // namespace
}  // namespace mantissa::test
