#include "tests/support/helpers.hpp"

#include <cstdlib>

#include "core/backend/loader.hpp"
#include "core/base/machine.hpp"
#include "core/experiments/comparison.hpp"
#include "core/numeric/random.hpp"
#include "core/runs/run_folder.hpp"
#include "core/runs/step_statistics.hpp"

namespace mantissa::test {

TempFolder::TempFolder() {
  std::string name = (fs::temp_directory_path() / "mantissa-test-XXXXXX").string();
  if (mkdtemp(name.data()) == nullptr) throw std::runtime_error("cannot make " + name);
  path_ = fs::canonical(name);
}

TempFolder::~TempFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

// NOLINTBEGIN(concurrency-mt-unsafe)
ScopedVariable::ScopedVariable(const char* name, const std::string& value)
    : name_(name), earlier_(environment(name)) {
  setenv(name, value.c_str(), 1);
}

ScopedVariable::~ScopedVariable() {
  earlier_.empty() ? unsetenv(name_) : setenv(name_, earlier_.c_str(), 1);
}

// The tests give the same results on a machine that has a GPU.
[[maybe_unused]] const int without_gpu = setenv("MANTISSA_CUDA_MODULE", "none", 1);
// And for a user who has added GPUs.
[[maybe_unused]] const int without_gpus = setenv("XDG_CONFIG_HOME", "/nonexistent", 1);
// NOLINTEND(concurrency-mt-unsafe)

std::string refusal_of(const std::function<void()>& work) {
  try {
    work();
  } catch (const InputError& error) {
    return error.what();
  }
  ADD_FAILURE() << "nothing was refused";
  return {};
}

void put_file(const fs::path& path, const std::string& bytes) {
  fs::create_directories(path.parent_path());
  write_file(path, bytes);
}

std::string idx_bytes(const std::vector<Index>& extents, const std::string& values) {
  std::string bytes{0, 0, 8, static_cast<char>(extents.size())};
  for (const Index extent : extents) {
    for (const int shift : {24, 16, 8, 0}) bytes += static_cast<char>(extent >> shift);
  }
  return bytes + values;
}

void write_idx_folder(const fs::path& folder, Index examples, const std::vector<Index>& image) {
  std::vector<Index> extents{examples};
  Index count = examples;
  for (const Index extent : image) count *= extents.emplace_back(extent);
  const RandomStream random(1, Draw::Shapes, 0);
  std::string pixels;
  std::string labels;
  for (Index i = 0; i < count; ++i) pixels += static_cast<char>(random.bits(i));
  for (Index i = 0; i < examples; ++i) labels += static_cast<char>(i % 3);
  fs::create_directories(folder);
  for (const std::string split : {"train", "t10k"}) {
    write_file(folder / (split + "-images-idx3-ubyte"), idx_bytes(extents, pixels));
    write_file(folder / (split + "-labels-idx1-ubyte"), idx_bytes({examples}, labels));
  }
}

Experiment small_experiment(const std::string& model, std::vector<std::string> precisions) {
  return {{.model = model,
           .width = 6,
           .data = model == "tiny" ? "" : "shapes",
           .resolution = 16,
           .batch = 8,
           .steps = 6,
           .eval_images = 20,
           .threads = 2},
          std::move(precisions)};
}

std::vector<RunRecord> train(const Experiment& experiment, const fs::path& folder) {
  Control control;
  Observer observer;
  std::vector<RunRecord> runs = train_comparison(experiment, folder, control, observer);
  for (RunRecord& run : runs) run = open_runs(run.folder).front();
  return runs;
}

std::vector<double> losses_of(const RunRecord& run) {
  std::vector<double> losses;
  losses.reserve(run.steps.size());
  for (const StepMetrics& step : run.steps) losses.push_back(step.main.loss);
  return losses;
}

RunRecord made_up_run(const std::string& precision, const std::vector<double>& losses) {
  RunRecord run{.settings = small_experiment("cnn", {}).settings,
                .recipe = find_recipe(precision),
                .device = {"cpu", "Test CPU", "baseline", "", 1},
                .emulated = precision != "fp32" && precision != "fp64"};
  run.settings.steps = std::ssize(losses);
  run.memory.peak[Purpose::Weights] = 1 << 20;
  run.memory.peak[Purpose::Activations] = size_of(storage_of(run.recipe.activations)) << 20;
  run.memory.ops = {{"first op", {}}, {"last op", run.memory.peak}};
  StepStatistics statistics(run);
  for (const double loss : losses) {
    const Index step = std::ssize(run.steps) + 1;
    statistics.add(run.steps.emplace_back(StepMetrics{step, {loss, 1, 0.5}, {}, 2, 0}));
  }
  run.summary = {.status = Status::Finished,
                 .metrics = statistics.metrics(),
                 .peak_bytes = run.memory.peak.total()};
  return run;
}

Backend& cpu() {
  static const std::unique_ptr<Backend> backend = open_cpu(3);
  return *backend;
}

}  // namespace mantissa::test
