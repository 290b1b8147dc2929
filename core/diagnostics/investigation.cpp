#include "core/diagnostics/investigation.hpp"

#include <fmt/core.h>

#include "core/diagnostics/part_search.hpp"
#include "core/diagnostics/rate_search.hpp"

namespace mantissa {
namespace {

constexpr Index brief_steps = 50;
constexpr Index max_control_steps = 2000;

/// Nothing in its recipe can be raised, so the run is its own control.
bool is_full_precision(const RunRecord& run) {
  const Recipe& recipe = run.recipe;
  const bool is_fp32 = recipe.has_fields_of(in_fp32().fix.recipe);
  return (is_fp32 || recipe.has_fields_of(find_recipe("fp64"))) &&
         changes_under(run, in_fp32().fix).size() == run.changes.size();
}

/// The step that a replay must get past to show that it is free of the trouble.
Index trouble_step(const Case& found, const std::vector<Finding>& symptoms) {
  const Trace& trace = found.evidence.trace;
  if (const std::optional<Failure>& failure = trace.failure()) return failure->step;
  if (trace.ends_exploded()) return trace.surge().exploded_at;
  if (is_stuck(found.evidence)) return trace.longest_skip().begin + 1;
  if (risks_adams_state(found.evidence)) return trace.start() + 1;
  Index step = found.behind_from.value_or(trace.end());
  for (const Finding& symptom : symptoms) step = std::min(step, symptom.step);
  return step;
}

/// The run's start if the control then gets well past the trouble, and else shortly before it.
Index start_before(const Trace& trace, Index trouble) {
  const Index earliest = trouble + 2 * brief_steps - control_steps;
  if (earliest <= trace.start()) return trace.start();
  const Failure failure = trace.failure().value_or(Failure{});
  const Index onset =
      trace.ends_exploded() ? trace.surge().step : failure.surge_at.value_or(trouble);
  return std::max(earliest, onset - brief_steps);
}

const Snapshot* latest_by(std::span<const Snapshot> snapshots, Index step) {
  const Snapshot* latest = nullptr;
  for (const Snapshot& snapshot : snapshots) latest = snapshot.steps <= step ? &snapshot : latest;
  return latest;
}

class Investigator {
 public:
  Investigator(const Case& found, TrainContext& context, ProbeRoom& room, Diagnosis& diagnosis)
      : case_(found),
        run_(found.run),
        trace_(found.evidence.trace),
        model_(context.setup.compiled.front().model),
        diagnosis_(diagnosis),
        symptoms_(symptoms_in(found.evidence)),
        trouble_(trouble_step(found, symptoms_)),
        start_(start_before(trace_, trouble_)),
        replayer_(context, room, run_, start_, latest_by(found.snapshots, start_)),
        trials_(replayer_, run_, trace_, diagnosis) {}

  /// Throws `ReplayEnded`, and `result` then holds what was found so far.
  void fill(Investigation& result) {
    const bool fails = has_failed(case_.evidence);
    const bool is_control = is_full_precision(run_);
    if (!is_control) run_control();
    const Replay* own = fails ? &replay_failure(result) : nullptr;
    if (is_control) {
      blame_training("", result.findings);
    } else if (const Replay* failed = failed_control()) {
      blame_training(control_sentence(*failed, true), result.findings);
    } else if (own != nullptr) {
      blame_precision(*own, failure_end(), result.findings);
    } else if (!weigh_lag(result.findings)) {
      blame_training(control_sentence(*control_, true), result.findings);
    }
  }

 private:
  Index within_run(Index steps) const { return std::min(run_.settings.steps, start_ + steps); }

  Index failure_end() const {
    const Index past = trace_.failure() ? 20 : brief_steps;
    return within_run(round_up(trouble_ + past - start_ - 1, brief_steps));
  }

  bool is_stalled(const Replay& replay) const {
    return stall_of(replay.trace, case_.guess).has_value();
  }

  void run_control() {
    control_ = &trials_.run_control(within_run(control_steps));
    const bool may_start_late = case_.evidence.stall && !has_failed(control_->evidence(run_)) &&
                                !trials_.lag(trace_, control_->trace.end()).is_behind();
    if (may_start_late) control_ = &trials_.run_control(within_run(max_control_steps));
  }

  /// It also finds the first op at fault.
  const Replay& replay_failure(Investigation& result) {
    const Replay& own = trials_.replay_to_fault(as_it_ran(run_), failure_end(), trouble_);
    for (const Probe& probe : own.probes) {
      if (probe.step == trouble_ && probe.fault) result.fault = probe;
    }
    look_again_with(own);
    return own;
  }

  /// The replay's probes may show a symptom earlier than the run's own did.
  void look_again_with(const Replay& own) {
    Evidence evidence = case_.evidence;
    for (const Probe& probe : own.probes) {
      std::erase_if(evidence.probes, [&](const Probe* each) { return each->step == probe.step; });
      evidence.probes.push_back(&probe);
    }
    std::sort(evidence.probes.begin(), evidence.probes.end(),
              [](const Probe* a, const Probe* b) { return a->step < b->step; });
    symptoms_ = symptoms_in(evidence);
  }

  /// A second control, which shows how much of a difference is chance.
  const Replay& nudged_control(Index end) {
    Variant nudged = in_fp32();
    nudged.phrase = "FP32 and a learning rate 5% higher";
    return trials_.replay(nudged, end, 1.05);
  }

  bool control_fails(const Replay& control) const {
    if (has_failed(control.evidence(run_))) return true;
    // A model that cannot learn does not account for an overflow, unless its loss surges too.
    const bool overflows = trace_.failure() || is_stuck(case_.evidence);
    return (!overflows || control.trace.surge().step > 0) && is_stalled(control);
  }

  /// Null if FP32 trains. At the edge of stability it may do so by luck, so it gets a second try.
  const Replay* failed_control() {
    if (control_fails(*control_)) return control_;
    if (trace_.surge().step == 0 && control_->trace.surge().step == 0) return nullptr;
    const Replay& second = nudged_control(control_->trace.end());
    return control_fails(second) ? &second : nullptr;
  }

  std::string control_sentence(const Replay& control, bool clears) const {
    std::string outcome = trials_.outcome(control);
    outcome.front() = 'w';
    outcome.pop_back();
    return fmt::format("{}: replayed from step {} {}.",
                       clears ? "Precision is not the cause" : "Precision is the cause", start_ + 1,
                       outcome);
  }

  void blame_precision(const Replay& own, Index end, std::vector<Finding>& findings) {
    std::string control = control_sentence(*control_, false);
    const Index last = control_->trace.end();
    if (!has_failed(case_.evidence) && run_.task != Task::Generation) {
      control.pop_back();
      control += fmt::format(", against this run's {:.3g}.", final_level(trace_, {start_, last}));
    }
    search_parts({own, end, symptoms_, control}, trials_, model_, findings);
    for (const Finding& symptom : symptoms_) {
      const bool follows = symptom.kind == FindingKind::CorruptStatistics ||
                           (symptom.kind == FindingKind::ScaleCollapse && trace_.failure());
      if (follows && find_kind(findings, symptom.kind) == nullptr) findings.push_back(symptom);
    }
  }

  /// The shortest stretch, up to step `last`, in which the run falls behind the control.
  std::optional<Index> end_of_lag(Index last) const {
    for (Index steps = brief_steps;; steps *= 2) {
      const Index end = std::min(last, start_ + steps);
      if (end >= std::min(last, trouble_) && trials_.lag(trace_, end).is_behind()) return end;
      if (end == last) return std::nullopt;
    }
  }

  // Steps that are too long may do well by luck, but they are not the optimizer that was chosen.
  bool overshoots(Index last) const {
    const bool was_seen = find_kind(symptoms_, FindingKind::OptimizerUnderflow) != nullptr;
    if (!was_seen && !risks_adams_state(case_.evidence)) return false;
    // Once a probe has measured such a step, a smaller departure from FP32 confirms it.
    const double share = was_seen ? 0.5 : 1;
    for (Index end = last; end > start_; end -= brief_steps) {
      const Lag lag = trials_.lag(trace_, end);
      if (std::abs(lag.gap) > std::max(share * lag.tolerance(), 3 * lag.error)) return true;
    }
    return false;
  }

  /// For a run whose values stay finite. False if precision does it no harm.
  bool weigh_lag(std::vector<Finding>& findings) {
    const Index last = control_->trace.end();
    const Lag lag = trials_.lag(trace_, last);
    if (trials_.keeps_up(trace_, last) && !overshoots(last)) return false;

    const Index brief = within_run(round_up(std::min(last, trouble_ + 10) - start_, brief_steps));
    const Index end = end_of_lag(std::min(last, brief + brief_steps)).value_or(brief);
    const Replay& own = trials_.replay(as_it_ran(run_), end);
    const std::vector<Finding> confirmed = symptoms_in(own.evidence(run_));
    if (!confirmed.empty() && is_silent(confirmed.front().kind)) {
      look_again_with(own);
      if (symptoms_.empty() || symptoms_.front().kind != confirmed.front().kind)
        symptoms_ = confirmed;
      blame_precision(own, end, findings);
      return true;
    }
    if (!lag.is_behind()) return false;
    const Index longer = end_of_lag(last).value_or(last);
    const double by_chance = std::abs(trials_.lag(nudged_control(last).trace, last).gap);
    if (2 * by_chance > lag.gap) return false;
    const Replay& again = trials_.replay(as_it_ran(run_), longer);
    symptoms_ = symptoms_in(again.evidence(run_));
    blame_precision(again, longer, findings);
    return true;
  }

  std::optional<Finding> training_fault() const {
    const Finding* unstable = find_kind(symptoms_, FindingKind::TrainingUnstable);
    const std::optional<Failure>& failure = trace_.failure();
    if (unstable == nullptr && !failure && !is_stuck(case_.evidence)) {
      for (const Finding& symptom : symptoms_) {
        if (!is_silent(symptom.kind)) return symptom;
      }
      return std::nullopt;
    }
    Finding finding = unstable != nullptr
                          ? *unstable
                          : Finding{FindingKind::TrainingUnstable, trouble_,
                                    fmt::format("A value overflows at step {}.", trouble_)};
    const auto named = std::find_if(symptoms_.begin(), symptoms_.end(), [](const Finding& symptom) {
      return !symptom.op.empty() && !is_silent(symptom.kind);
    });
    if (named == symptoms_.end()) return finding;
    finding.tensor = named->tensor;
    finding.op = named->op;
    return finding;
  }

  void blame_training(const std::string& control, std::vector<Finding>& findings) {
    std::optional<Finding> found = training_fault();
    if (!found) {
      if (symptoms_.empty() && !case_.behind_from) return;
      diagnosis_.note =
          fmt::format("{} Replays found no harm from precision beyond chance.",
                      symptoms_.empty() ? "It ended behind the FP32 run." : symptoms_.front().text);
      return;
    }
    Finding& finding = findings.emplace_back(std::move(*found));
    finding.text += control.empty() ? " Precision is not the cause: this run is in full precision."
                                    : " " + control;
    if (finding.kind != FindingKind::TrainingUnstable && finding.kind != FindingKind::NotLearning)
      return;
    if (trace_.failure().value_or(Failure{}).is_before_updates) {
      finding.text += " No update had been made yet, so check the data and the initial weights.";
      return;
    }
    const bool has_grown = finding.kind == FindingKind::TrainingUnstable || trace_.surge().step > 0;
    const Index end = std::max(failure_end(), within_run(control_steps / 2));
    search_learning_rate(finding, trials_, end, case_.guess, has_grown);
  }

  const Case& case_;
  const RunRecord& run_;
  const Trace& trace_;
  const Model& model_;
  Diagnosis& diagnosis_;
  std::vector<Finding> symptoms_;
  Index trouble_, start_;
  Replayer replayer_;
  Trials trials_;
  const Replay* control_ = nullptr;
};

}  // namespace

Investigation investigate(const Case& found, TrainContext& context, ProbeRoom& room,
                          Diagnosis& diagnosis) {
  Investigation result;
  try {
    Investigator(found, context, room, diagnosis).fill(result);
  } catch (const std::exception& ended) {  // The run's own result stands, whatever a replay meets.
    diagnosis.was_stopped = context.job.control.is_stopped();
    if (result.findings.empty()) {
      result.findings = untested_findings(found.evidence, ended.what());
    } else {
      result.findings.front().text += fmt::format(" Not every fix was tried: {}", ended.what());
    }
  }
  return result;
}

std::vector<Finding> untested_findings(const Evidence& evidence, std::string_view reason) {
  std::vector<Finding> findings = symptoms_in(evidence);
  if (findings.empty()) return findings;
  Finding& first = findings.front();
  // Where the format has FP32's range, FP32 would overflow on the same values.
  const bool overflows =
      first.kind == FindingKind::ForwardOverflow || first.kind == FindingKind::GradientOverflow;
  if (overflows && !has_narrow_range(evidence.recipe.activations) &&
      !has_narrow_range(evidence.recipe.weights) && evidence.recipe.layers.empty() &&
      evidence.recipe.loss_scale == LossScale{})
    first.kind = FindingKind::TrainingUnstable;
  first.text += fmt::format(" The cause was not tested: {}", reason);
  return findings;
}

}  // namespace mantissa
