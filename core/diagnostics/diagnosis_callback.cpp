#include "core/diagnostics/diagnosis_callback.hpp"

#include "core/train/run.hpp"

namespace mantissa {
namespace {

/// The name of the first running statistic that is not finite, or nothing.
std::string corrupt_statistic(const TrainState& train_state) {
  const std::vector<Parameter>& parameters = train_state.compiled().model.parameters;
  for (std::size_t index = 0; index < parameters.size(); ++index) {
    if (parameters[index].role != Role::Statistic) continue;
    const std::vector<double> values = train_state.read_parameter(index, {0, 1});
    if (!std::all_of(values.begin(), values.end(), [](double v) { return std::isfinite(v); }))
      return parameters[index].name;
  }
  return {};
}

}  // namespace

Index DiagnosisCallback::before_steps(Run& run) {
  const Index every = run.record().settings.probe_every;
  if (every <= 0) return Settings::max_steps;
  if (run.steps() % every == 0) probe(run);
  return round_up(run.steps() + 1, every);
}

void DiagnosisCallback::after_turn(Run& run) {
  const RunMetrics& metrics = run.record().summary.metrics;
  const CompiledModel& compiled = run.train_state().compiled();
  const double guess_ms = 5 * metrics.step_ms + 2e-6 * static_cast<double>(compiled.state.bytes) +
                          static_cast<double>(compiled.step.taps.size());
  if (run.record().settings.probe_every == Settings::automatic_probes &&
      budget_.is_due(metrics, guess_ms))
    budget_.note(run.steps(), probe(run));
}

// Broken weights hide what broke them. A run repeats bit for bit, so it is trained again from its
// last checkpoint up to the step before.
void DiagnosisCallback::after_end(Run& run) {
  const RunRecord& record = run.record();
  corrupt_statistic_ = corrupt_statistic(run.train_state());
  const bool has_trouble = record.summary.status == Status::Diverged ||
                           (run.is_open() && mostly_skips(record.summary.metrics));
  if (!has_trouble || record.settings.probe_every == 0 || run.control().is_stopped()) return;
  if (const std::optional<Index> step = run.weights_broke_at()) {
    prober_.reset();
    probed_.reset();
    run.rewind_to(*step - 1);
  }
  probe(run);
}

void DiagnosisCallback::summarise(Run& run) {
  run.record().summary.findings =
      diagnose(run.record(), {run.last_step(), corrupt_statistic_, run.context().setup.gpu});
}

double DiagnosisCallback::probe(Run& run) {
  RunRecord& record = run.record();
  TrainLoop& loop = run.loop();
  loop.set_up_next_step();
  if (!prober_ || probed_ != loop.train_state()) {
    prober_.reset();
    probed_ = loop.train_state();
    record.summary.probe_note = prober_.emplace(*probed_, room_).note();
  }
  const auto start = run.control().now();
  const Index step = loop.steps() + 1;
  const bool is_new = record.probes.empty() || record.probes.back().step < step;
  if (std::optional<Probe> found = is_new && prober_ ? prober_->probe(run.gate()) : std::nullopt) {
    found->step = step;
    run.folder().append(*found);
    run.observer().probed(run.number(), *found);
    record.probes.push_back(std::move(*found));
  }
  corrupt_statistic_ = corrupt_statistic(run.train_state());
  return run.control().milliseconds_since(start);
}

}  // namespace mantissa
