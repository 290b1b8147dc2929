#include "core/diagnostics/diagnosis_callback.hpp"

#include "core/diagnostics/speed_findings.hpp"
#include "core/train/run.hpp"
#include "core/train/watch_schedule.hpp"

namespace mantissa {
namespace {

std::vector<std::pair<Index, double>> rates_set_in(const RunRecord& run) {
  std::vector<std::pair<Index, double>> rates;
  for (const Change& change : run.changes) {
    if (change.kind == Change::Kind::LearningRate) rates.emplace_back(change.step, change.value);
  }
  return rates;
}

bool is_baseline(const RunRecord& run) {
  return run.recipe == find_recipe("fp32") && run.forked_at() == 0;
}

/// After a resume, the FP32 run may have ended in an earlier process.
void read_ended_baseline(DiagnosisContext& shared, const RunRecord& run) {
  for (const RunRecord& other : shared.training.job.runs) {
    if (!other.has_ended() || !is_baseline(other) || other.settings != run.settings) continue;
    const auto trace = std::make_shared<Trace>(0, other.task, other.recipe.loss_scale);
    try {
      for (const StepMetrics& metrics : open_run(other.folder).steps) trace->add(metrics, false);
    } catch (const InputError&) {
      continue;  // Damage to that run must not fail this one.
    }
    shared.baseline = trace;
    shared.baseline_rates = rates_set_in(other);
  }
}

void record_probe(Run& run, Probe probe) {
  run.folder().append(probe);
  run.observer().probed(run.number(), probe);
  run.record().probes.push_back(std::move(probe));
}

bool is_after_last_probe(const RunRecord& record, Index step) {
  return record.probes.empty() || record.probes.back().step < step;
}

std::string_view why_untested(const RunRecord& record) {
  if (record.settings.probe_every == 0) return "probes are off. Run it with probes to test it.";
  if (record.summary.status == Status::Running) return "replays will test it when the run ends.";
  return "the run has not ended. Resume it to test it.";
}

}  // namespace

DiagnosisCallback::~DiagnosisCallback() {
  for (const Snapshot& snapshot : snapshots_) shared_.room.give_back(snapshot.compiled.state.bytes);
}

Index DiagnosisCallback::before_steps(Run& run) {
  const RunRecord& record = run.record();
  if (record.settings.probe_every == 0) return Settings::max_steps;
  const Model& model = run.context().setup.compiled.front().model;
  const ProbeSchedule schedule = probe_schedule(record, std::ssize(model.probed_layers()));
  const Index step = run.steps() + 1;
  // A fork's own steps may all come after the last probe that is planned.
  const bool is_first_of_fork = step > 1 && step == record.forked_at() + 1;
  if ((schedule.next(step) == step || is_first_of_fork) && is_after_last_probe(record, step)) {
    keep_snapshot(run);
    probe(run, schedule.is_light);
  }
  return schedule.next(step + 1) - 1;
}

void DiagnosisCallback::on_step(const Run& run, const StepMetrics& metrics,
                                bool non_finite_weights) {
  const RunRecord& record = run.record();
  if (!trace_)
    trace_ = std::make_shared<Trace>(record.forked_at(), record.task, record.recipe.loss_scale);
  trace_->add(metrics, non_finite_weights);
}

void DiagnosisCallback::after_end(Run& run) {
  RunRecord& record = run.record();
  check_statistics(run);
  const bool has_ended = run.is_complete() || record.summary.status == Status::Diverged;
  if (!trace_ || trace_->steps() == 0 || !has_ended) return;
  const Guess guess = record.task == Task::Generation ? Guess() : guess_for(shared_.training);
  // Images take long to read for their labels, and a loss that has halved is no guess.
  const bool has_learned = !run.context().setup.data.is_table &&
                           final_level(*trace_, trace_->all()) <
                               0.5 * std::min(1.0, first_level(*trace_, trace_->all()));
  if (!trace_->failure() && !has_learned) stall_ = stall_of(*trace_, guess);
  if (record.settings.probe_every == 0) return;

  const Case found{record, evidence(record), behind_from(record), guess, snapshots_};
  if (!found.has_trouble()) return;
  if (run.is_complete()) run.checkpoint();  // So that a stop in the replays loses no training.
  prober_.reset();
  probed_.reset();
  const Index freed = run.free_memory();
  shared_.room.give_back(freed);
  Investigation result =
      investigate(found, shared_.training, shared_.room, record.summary.diagnosis);
  shared_.room.give_back(-freed);
  if (result.fault && is_after_last_probe(record, result.fault->step))
    record_probe(run, std::move(*result.fault));
  tested_ = std::move(result.findings);
}

void DiagnosisCallback::summarise(Run& run) {
  RunRecord& record = run.record();
  std::vector<Finding>& findings = record.summary.findings;
  findings = tested_  ? *tested_
             : trace_ ? untested_findings(evidence(record), why_untested(record))
                      : std::vector<Finding>();
  for (Finding& finding : speed_findings(record, run.context().setup.gpu))
    findings.push_back(std::move(finding));
  record.summary.diagnosis.probes = std::ssize(record.probes);
  if (!is_baseline(record)) return;
  shared_.baseline = trace_;
  shared_.baseline_rates = rates_set_in(record);
}

void DiagnosisCallback::probe(Run& run, bool is_light) {
  TrainLoop& loop = run.loop();
  loop.set_up_next_step();
  if (!prober_ || probed_ != loop.train_state()) {
    prober_.reset();
    probed_ = loop.train_state();
    run.record().summary.probe_note = prober_.emplace(*probed_, shared_.room, is_light).note();
  }
  if (std::optional<Probe> found = prober_ ? prober_->probe(run.gate()) : std::nullopt) {
    found->step = loop.steps() + 1;
    record_probe(run, std::move(*found));
  }
  check_statistics(run);
}

// Snapshots only save time: without one, the run is trained again from its start.
void DiagnosisCallback::keep_snapshot(Run& run) {
  const Index last = snapshots_.empty() ? run.record().forked_at() : snapshots_.back().steps;
  if (run.steps() < last + control_steps || !trace_ || !symptoms_in(evidence(run.record())).empty())
    return;
  const Index bytes = run.train_state().compiled().state.bytes;
  if (snapshots_.size() == 2) {
    snapshots_.erase(snapshots_.begin());
  } else if (!shared_.room.take(bytes)) {
    return;
  }
  try {
    snapshots_.push_back(run.loop().snapshot());
  } catch (const std::bad_alloc&) {
    shared_.room.give_back(bytes);
  }
}

void DiagnosisCallback::check_statistics(Run& run) {
  // Weights that are broken make everything else so.
  if (run.record().summary.status == Status::Diverged) {
    corrupt_.reset();
  } else if (std::string name = corrupt_ ? "" : corrupt_statistic(run.train_state());
             !name.empty()) {
    corrupt_ = {std::move(name), std::max<Index>(1, run.steps())};
  }
}

Evidence DiagnosisCallback::evidence(const RunRecord& record) const {
  const Settings& settings = record.settings;
  Evidence found{.task = record.task,
                 .recipe = record.recipe,
                 .adam_epsilon = is_adam(settings.optimizer) ? settings.adam_epsilon : 0,
                 .changes = record.changes,
                 .trace = *trace_,
                 .corrupt = corrupt_,
                 .stall = stall_};
  for (const Probe& probe : record.probes) {
    if (probe.step > trace_->start()) found.probes.push_back(&probe);
  }
  return found;
}

std::optional<Index> DiagnosisCallback::behind_from(const RunRecord& record) const {
  if (record.task == Task::Generation || is_baseline(record)) return std::nullopt;
  if (!shared_.baseline) read_ended_baseline(shared_, record);
  const Trace* baseline = shared_.baseline.get();
  if (baseline == nullptr || baseline->failure() || baseline->end() < trace_->end() ||
      shared_.baseline_rates != rates_set_in(record) ||
      !lag_of(*trace_, *baseline, trace_->all()).is_behind())
    return std::nullopt;
  const Range all = trace_->all();
  for (Index piece = 0; piece < all.pieces(control_steps); ++piece) {
    const Range steps = all.piece(piece, control_steps);
    if (lag_of(*trace_, *baseline, steps).is_behind()) return steps.begin + 1;
  }
  return all.begin + 1;
}

}  // namespace mantissa
