#include "core/train/train_context.hpp"

#include "core/compile/pytorch_step.hpp"

namespace mantissa {
namespace {

Indexing watched_by(Job& job, bool afresh) {
  return {afresh, [&job](const std::string& progress) {
            job.observer.progressed({.stage = progress});
            return job.control.proceed();
          }};
}

}  // namespace

Cell cell_of(const RunRecord& run) {
  Cell cell{run.settings, run.recipe, run.folder.filename().string()};
  cell.settings.device = run.device.id;
  if (!run.device.is_gpu()) cell.settings.threads = run.device.threads;
  keep_arithmetic(cell.settings, {&run, 1});
  return cell;
}

TrainContext::TrainContext(const Experiment& experiment, Job& of_job)
    : TrainContext(experiment.settings, of_job, [&](Backend& backend) {
        return plan_experiment(experiment, backend, watched_by(of_job, true));
      }) {}

TrainContext::TrainContext(std::span<const Cell> cells, Job& of_job)
    : TrainContext(cells.front().settings, of_job, [&](Backend& backend) {
        return plan_cells(cells, {}, backend, watched_by(of_job, false));
      }) {}

TrainContext::TrainContext(const Settings& settings, Job& of_job,
                           const std::function<Setup(Backend&)>& plan)
    : job(of_job),
      device(open_device(settings)),
      setup(plan(backend())),
      data_module(setup, backend(), job.control) {
  backend().stop_tuning_when([&control = job.control] { return control.is_stopped(); });
  if (!setup.data.has_files || setup.compiled.size() == 1) return;
  job.observer.progressed({.stage = "reading the files once for all runs"});
  files_are_warm = data_module.warm_files(job.control);
}

RunRecord TrainContext::new_record(const CompiledModel& compiled,
                                   const std::string& pipeline) const {
  const DeviceInfo info = backend().info();
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  Settings settings = setup.settings;
  settings.pipeline = pipeline;
  return {.settings = std::move(settings),
          .recipe = compiled.recipe,
          .changes = setup.changes,
          .task = compiled.model.task,
          .parameters = compiled.model.trained_values(),
          .work = work_of(compiled.model, compiled.options),
          .pipeline = data_module.pipeline_for(pipeline),
          .steps_per_epoch = setup.steps_per_epoch(),
          .data_credit = setup.data.credit,
          .data = summary_of(setup.data),
          .device = info,
          .device_note = device.note,
          .weights_note = setup.weights_note,
          .emulated = compiled.is_emulated(info.native_formats),
          .memory = compiled.memory,
          .created_us = std::chrono::duration_cast<std::chrono::microseconds>(now).count()};
}

std::vector<RunRecord> TrainContext::new_records() const {
  std::vector<RunRecord> records;
  records.reserve(setup.compiled.size());
  for (std::size_t run = 0; run < setup.compiled.size(); ++run)
    records.push_back(new_record(setup.compiled[run], setup.pipelines[run]));
  return records;
}

}  // namespace mantissa
