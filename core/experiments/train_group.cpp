#include "core/experiments/train_group.hpp"

#include <functional>
#include <string>

#include "core/runs/device_choice.hpp"
#include "core/train/scheduler.hpp"

namespace mantissa {
namespace {

/// What probes may take without crowding out a run.
Index spare_bytes(const Setup& setup, Backend& backend) {
  const Index free = backend.free_bytes();
  const Index largest = setup.largest().planned_bytes();
  const Index spare = free - free / 5 - (setup.fits_at_once(free) ? setup.total_bytes() : largest);
  const Index limit = setup.settings.memory_limit;
  return limit > 0 ? std::min(spare, limit - largest) : spare;
}

Indexing watched_by(Job& job, bool afresh) {
  return {afresh, [&job](const std::string& progress) {
            job.observer.progressed({.stage = progress});
            return job.control.proceed();
          }};
}

}  // namespace

struct TrainGroup::Parts {
  Parts(const Settings& settings, Job& job, const std::function<Setup(Backend&)>& plan)
      : device(open_device(settings)),
        setup(plan(*device.backend)),
        data_module(setup, *device.backend, job.control),
        probe_room(*device.backend, spare_bytes(setup, *device.backend)),
        evaluator(data_module.data(), setup.data),
        around{{setup, *device.backend, data_module, job.control},
               device.note,
               job.folder,
               job.observer,
               probe_room,
               evaluator} {
    device.backend->stop_tuning_when([&control = job.control] { return control.is_stopped(); });
    if (!setup.data.has_files || setup.plans.size() == 1) return;
    job.observer.progressed({.stage = "reading the files once for all runs"});
    around.files_are_warm = data_module.warm_files(job.control);
  }

  ChosenDevice device;
  Setup setup;
  DataModule data_module;
  ProbeRoom probe_room;
  Evaluator evaluator;
  Surroundings around;
};

Cell cell_of(const RunRecord& run) {
  Cell cell{run.settings, run.recipe, run.folder.filename().string()};
  cell.settings.device = run.device.id;
  if (!run.device.is_gpu()) cell.settings.threads = run.device.threads;
  return cell;
}

TrainGroup::TrainGroup(const Experiment& experiment, Job& job)
    : job_(job), parts_(std::make_unique<Parts>(experiment.settings, job, [&](Backend& backend) {
        return plan_experiment(experiment, backend, watched_by(job, true));
      })) {}

TrainGroup::TrainGroup(std::span<const Cell> cells, Job& job)
    : job_(job), parts_(std::make_unique<Parts>(cells.front().settings, job, [&](Backend& backend) {
        return plan_cells(cells, {}, backend, watched_by(job, false));
      })) {}

TrainGroup::~TrainGroup() = default;

std::vector<RunRecord> TrainGroup::new_records() const {
  const Setup& setup = parts_->setup;
  std::vector<RunRecord> records;
  records.reserve(setup.plans.size());
  for (std::size_t plan = 0; plan < setup.plans.size(); ++plan)
    records.push_back(new_record(parts_->around, setup.plans[plan], setup.pipelines[plan]));
  return records;
}

void TrainGroup::train(std::span<const std::size_t> numbers, const JobProgress& job_progress) {
  train_in_turns(parts_->around, job_, numbers, job_progress);
}

}  // namespace mantissa
