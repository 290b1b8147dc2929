#include "core/diagnostics/replayer.hpp"

#include <fmt/core.h>

#include "core/runs/fingerprints.hpp"

namespace mantissa {
namespace {

constexpr const char* no_memory = "a replay would not fit in memory. Lower the batch.";
constexpr const char* stopped = "the replays were stopped. Resume the run to finish them.";

/// A replay's batches are used once, so a cache would only take memory.
Pipeline replay_pipeline(Pipeline pipeline) {
  return has_cache(pipeline) ? Pipeline::Prefetch : pipeline;
}

StepOptions options_under(const TrainContext& context, const Fix& fix) {
  StepOptions options = context.setup.compiled.front().options;
  if (fix.adam_epsilon > 0) options.rule.epsilon = fix.adam_epsilon;
  return options;
}

Index planned_bytes(const TrainContext& context, const Fix& fix) {
  return compile_model(context.setup.compiled.front().model, fix.recipe,
                       options_under(context, fix), context.backend())
      .planned_bytes();
}

}  // namespace

/// A loop that takes its memory from the probes' room, for as long as it lives.
struct Replayer::Loop {
  struct Reservation {
    Reservation(ProbeRoom& from, Index taken) : room(from), bytes(taken) {
      if (!room.take(bytes)) throw ReplayEnded(no_memory);
    }
    ~Reservation() { room.give_back(bytes); }
    Reservation(const Reservation&) = delete;
    Reservation& operator=(const Reservation&) = delete;

    ProbeRoom& room;
    Index bytes;
  };

  Loop(Replayer& owner, const Fix& fix, std::vector<Change> changes)
      : reservation(owner.room_, planned_bytes(owner.context_, fix)),
        loop(owner.context_, fix.recipe, options_under(owner.context_, fix), std::move(changes),
             replay_pipeline(owner.run_.pipeline), owner.from_) {}

  Reservation reservation;
  TrainLoop loop;
};

Evidence Replay::evidence(const RunRecord& run) const {
  const Fix& fix = variant.fix;
  const double epsilon = fix.adam_epsilon > 0 ? fix.adam_epsilon : run.settings.adam_epsilon;
  Evidence found{.task = run.task,
                 .recipe = fix.recipe,
                 .adam_epsilon = is_adam(run.settings.optimizer) ? epsilon : 0,
                 .changes = changes_under(run, fix),
                 .trace = trace,
                 .corrupt = corrupt,
                 .min_starved_share = 0.66};
  for (const Probe& probe : probes) found.probes.push_back(&probe);
  return found;
}

Replay Replayer::replay(const Variant& variant, const Request& request) try {
  reach_start();
  Replay result{variant, Trace(start_, run_.task, variant.fix.recipe.loss_scale)};
  Loop reserved(*this, variant.fix, changes_for(variant.fix, request.rate_factor));
  TrainLoop& loop = reserved.loop;
  const std::string what = variant.phrase.empty() ? "as it ran" : "with " + variant.phrase;
  const Gate gate = [this](std::size_t) { return context_.job.control.proceed(); };
  std::optional<Prober> prober;
  for (const Index step : request.probed_steps) {
    if (step <= start_ || step > request.end) continue;
    train(loop, step - 1, request.end, what, &result.trace);
    if (result.trace.failure()) break;
    loop.set_up_next_step();
    if (!prober) prober.emplace(*loop.train_state(), room_, true);
    if (std::optional<Probe> probe = prober->probe(gate))
      result.probes.emplace_back(std::move(*probe)).step = step;
  }
  train(loop, request.end, request.end, what, &result.trace);
  if (std::string name = corrupt_statistic(*loop.train_state()); !name.empty())
    result.corrupt = {std::move(name), result.trace.end()};
  return result;
} catch (const std::bad_alloc&) {
  throw ReplayEnded(no_memory);
}

// A run repeats bit for bit, so its state at any step can be had by training it again.
void Replayer::reach_start() {
  if (from_ == nullptr && replayed_steps_ == 0) require_same_weights(run_);
  if (start_ == (from_ != nullptr ? from_->steps : 0)) return;
  const Fix own = as_it_ran(run_).fix;
  Loop reserved(*this, own, from_ != nullptr ? changes_for(own, 1) : run_.changes);
  train(reserved.loop, start_, start_, "up to the trouble", nullptr);
  from_ = &at_start_.emplace(reserved.loop.snapshot());
}

std::vector<Change> Replayer::changes_for(const Fix& fix, double rate_factor) const {
  using enum Change::Kind;
  const Index at = from_ != nullptr ? from_->steps : 0;
  const auto& scaler = fix.recipe.loss_scale;
  Change rate{at, LearningRate,
              fix.learning_rate > 0 ? fix.learning_rate : run_.settings.learning_rate};
  Change scale{at, LossScale, scaler.initial};
  std::vector<Change> changes;
  for (const Change& change : changes_under(run_, fix)) {
    if (change.kind == Fork) {
      scale.value = scaler.initial;
    } else if (change.step > at) {
      changes.push_back(change);
    } else {
      (change.kind == LearningRate ? rate : scale).value = change.value;
    }
  }
  changes.insert(changes.begin(), rate);
  for (Change& change : changes) change.value *= change.kind == LearningRate ? rate_factor : 1;
  // The run's own scaler goes on from the snapshot, where it may have moved.
  const bool goes_on = from_ != nullptr && scaler.mode != ScaleMode::None &&
                       scaler == run_.recipe.loss_scale && !fix.resets_loss_scale;
  if (!goes_on) changes.insert(changes.begin(), scale);
  return changes;
}

void Replayer::train(TrainLoop& loop, Index until, Index end, std::string_view what, Trace* trace) {
  constexpr Index steps_between_reports = 10;
  Control& control = context_.job.control;
  const auto has_failed = [&] { return trace != nullptr && trace->failure(); };
  while (loop.steps() < until && !has_failed()) {
    if (!control.proceed()) throw ReplayEnded(stopped);
    context_.job.observer.progressed(
        {.stage = fmt::format("replaying {}, step {}/{}, {}", run_.recipe.name, loop.steps(), end,
                              what)});
    loop.train_until(std::min(until, loop.steps() + steps_between_reports),
                     [&](const StepResult& result) {
                       if (has_failed()) return false;
                       ++replayed_steps_;
                       if (trace != nullptr) trace->add(result.metrics, result.non_finite_weights);
                       return !has_failed();
                     });
  }
}

}  // namespace mantissa
