#include "tests/fuzz/parsers.hpp"

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <vector>

#include "core/base/error.hpp"
#include "core/data/idx_file.hpp"
#include "core/experiments/cells.hpp"
#include "core/experiments/lesson_file.hpp"
#include "core/experiments/repeat_command.hpp"
#include "core/models/catalogue.hpp"
#include "core/models/safetensors.hpp"
#include "core/planner/capacity_text.hpp"
#include "core/planner/planner.hpp"
#include "core/planner/pytorch_memory.hpp"
#include "core/remote/job_relay.hpp"
#include "core/remote/mirror.hpp"
#include "core/runs/device_choice.hpp"
#include "core/runs/experiment_file.hpp"
#include "core/runs/metrics_csv.hpp"
#include "core/runs/resolve.hpp"
#include "core/runs/run_json.hpp"
#include "core/runs/run_table.hpp"
#include "core/runs/verdict.hpp"
#include "core/train/train_state.hpp"
#include "core/train/weights.hpp"
#include "tests/fuzz/graph_edits.hpp"

namespace mantissa::test {
namespace {

namespace fs = std::filesystem;

/// The same file each time, which goes with the program.
class Scratch {
 public:
  Scratch() { fs::create_directories(folder_); }
  ~Scratch() {
    std::error_code ignored;
    fs::remove_all(folder_, ignored);
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

  fs::path holding(std::string_view bytes) const {
    const fs::path path = folder_ / "input.csv";
    OutputFile(path).write(bytes);
    return path;
  }

 private:
  fs::path folder_ = fs::temp_directory_path() / ("mantissa-fuzz-" + std::to_string(getpid()));
};

void read_tensors(const fs::path& file) {
  SafetensorsReader reader(file);
  for (const SavedTensor& tensor : reader.tensors()) {
    const bool is_empty = std::count(tensor.shape.begin(), tensor.shape.end(), 0) > 0;
    std::vector<double> first(is_empty ? 0 : 1);
    reader.read(tensor, 0, first);
  }
}

void read_table(const fs::path& file) {
  const DataInfo info = describe_data({file}, {});
  std::vector<std::byte> input(info.channels * sizeof(double));
  std::vector<std::byte> target(info.target_bytes());
  if (info.train_examples > 0) open_data(info, 0)->read(Split::Train, 0, input, target);
}

void plan_model(const fs::path& file) {
  Settings settings{.model = file, .resolution = 16};
  const Model model = resolved_model(settings, 3, 10);
  compile_model(model, find_recipe("fp16"), step_options(settings, model.task),
                *workspaces_of(built_in_gpus().front()));
}

/// A small one also takes a step, since a kernel trusts the shapes that the importer let through.
void import_archive(const fs::path& file) {
  static const std::unique_ptr<Backend> backend = open_cpu(1);
  Settings settings{.model = file};
  settings.batch = std::max<Index>(2, model_in(settings).fixed_batch);
  const Model model = resolved_model(settings);
  const StepOptions options = step_options(settings, model.task);
  pytorch_memory(model, find_recipe("bf16"), options, AdamImpl::Foreach);
  const CompiledModel compiled = compile_model(model, find_recipe("bf16"), options, *backend);
  if (compiled.planned_bytes() > 16 * mebibyte) return;
  TrainState state(compiled, *backend, 0.1);
  initialise_weights(state, 0);
  std::ranges::fill(state.batch().inputs, std::byte{});
  std::ranges::fill(state.batch().targets, std::byte{});
  if (state.begin_step([](std::size_t) { return true; })) state.finish_step();
}

void import_edited_archive(const fs::path& file) {
  write_zip(file, edited_archive(read_file(file)));
  import_archive(file);
}

void use_experiment(const fs::path& file) {
  const Experiment experiment = read_experiment(file);
  command_for("sweep", experiment);
  cells_of(experiment);
}

void show_run(const fs::path& file) {
  const std::vector<RunRecord> runs(2, read_run_json(file));
  const std::vector<RunComparison> comparisons = compare_runs(runs);
  run_table(runs, comparisons);
  table_notes(runs, comparisons);
  verdict_on(runs, comparisons);
}

/// The server reads it, but does not start the job.
void read_request(const fs::path& file) {
  remote::encode(remote::decode<remote::Request>(read_file(file)));
}

/// The client mirrors it, and shows what it says.
void take_reply(const fs::path& file) {
  const fs::path folder = file.parent_path() / "mirror";
  fs::remove_all(folder);
  auto reply = remote::decode<remote::Reply>(read_file(file));
  remote::Mirror mirror(folder, {"box"}, JobKind::Comparison);
  try {
    mirror.apply(reply.pieces);
  } catch (const std::runtime_error& error) {
    throw InputError(error.what());
  }
  if (std::distance(fs::directory_iterator(file.parent_path()), {}) != 2) std::abort();
  Observer observer;
  const JobRequest request{JobKind::Resume};
  remote::JobRelay relay(request, observer);
  relay.relay(reply, mirror.folder(), mirror.paths());
  const JobResult result = relay.result({}, mirror.folder(), mirror.paths());
  if (const std::optional<CapacityPlan>& plan = result.answer.plan) {
    capacity_table(*plan);
    layer_table(*plan);
    notes_on(*plan);
    caption_for(*plan);
  }
}

}  // namespace

bool parses_as(std::string_view kind, std::string_view bytes) {
  static const Scratch scratch;
  static const std::map<std::string_view, void (*)(const fs::path&)> parsers{
      {"idx", [](const fs::path& file) { IdxFile(file).values(); }},
      {"safetensors", read_tensors},
      {"csv", read_table},
      {"model", plan_model},
      {"archive", import_archive},
      {"graph", import_edited_archive},
      {"experiment", use_experiment},
      {"lesson", [](const fs::path& file) { read_lesson(file); }},
      {"run", show_run},
      {"request", read_request},
      {"reply", take_reply},
      {"metrics", [](const fs::path& file) { read_metrics(file, false); }}};
  try {
    parsers.at(kind)(scratch.holding(bytes));
    return true;
  } catch (const InputError&) {
    return false;
  }
}

}  // namespace mantissa::test
