#include "core/experiments/train_runs.hpp"

#include "core/diagnostics/diagnosis_callback.hpp"
#include "core/train/callbacks.hpp"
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

}  // namespace

void train_runs(TrainContext& context, std::span<const std::size_t> numbers,
                const JobProgress& job_progress) {
  const Setup& setup = context.setup;
  DiagnosisContext diagnosis(context, spare_bytes(setup, context.backend()));
  const std::unique_ptr<Evaluator> evaluator =
      evaluator_for(setup.compiled.front().model, context.data_module.data(), setup.data);
  train_in_turns(context, numbers, job_progress, [&] {
    Callbacks callbacks;
    callbacks.push_back(std::make_unique<SampleCallback>(*evaluator));
    callbacks.push_back(std::make_unique<DiagnosisCallback>(diagnosis));
    callbacks.push_back(std::make_unique<EvaluationCallback>(*evaluator));
    callbacks.push_back(std::make_unique<CheckpointCallback>(context.job.control));
    return callbacks;
  });
}

void train_saved_runs(Job& job, std::span<const Cell> cells, std::span<const std::size_t> numbers,
                      const JobProgress& job_progress) {
  try {
    TrainContext context(cells, job);
    train_runs(context, numbers, job_progress);
  } catch (const InputError& error) {
    if (job.control.is_stopped()) return;  // That ends the reading of data with an error too.
    for (const std::size_t number : numbers) job.refuse(number, error.what());
  }
}

}  // namespace mantissa
