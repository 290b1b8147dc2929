#include "core/probe/prober.hpp"

#include <fmt/core.h>

#include "core/probe/layer_probe.hpp"
#include "core/step/state_transfer.hpp"

namespace mantissa {
namespace {

std::optional<Format> reference_for(const Recipe& recipe) {
  if (recipe.operands == Format::FP64) return std::nullopt;
  return is_emulated(recipe, std::array{Format::FP32}) ? Format::FP32 : Format::FP64;
}

}  // namespace

bool ProbeRoom::take(Index bytes) {
  if (bytes > spare_bytes_) return false;
  spare_bytes_ -= bytes;
  return true;
}

Rehearsal* ProbeRoom::replay_in(Format format, const RunPlan& run) {
  const auto [entry, is_new] = replays_.try_emplace(format);
  Replay& replay = entry->second;
  if (!is_new) return replay.step.get();
  StepOptions options = run.options;
  options.rule = {OptimizerKind::Sgd, 0};  // Only its gradients matter, so it needs no moments.
  try {
    replay.plan = plan_run(run.model, find_recipe(info(format).name), options, backend_);
    if (!take(replay.plan.planned_bytes())) return nullptr;
    replay.arena = backend_.allocate(replay.plan.arena_bytes);
    replay.step = std::make_unique<Rehearsal>(replay.plan, backend_, *replay.arena);
  } catch (const std::bad_alloc&) {
    replay.arena.reset();
  }
  return replay.step.get();
}

Prober::Prober(Trainer& trainer, ProbeRoom& room) : trainer_(trainer), room_(room) {
  const RunPlan& plan = trainer.plan();
  note_ = "It was not probed: there is no memory for a copy of its weights. Lower the batch.";
  if (!room.take(plan.state.bytes)) return;
  taken_bytes_ = plan.state.bytes;
  try {
    own_ = std::make_unique<Rehearsal>(plan, room.backend(), trainer.arena());
  } catch (const std::bad_alloc&) {
    return;
  }
  note_.clear();
  if (const std::optional<Format> reference = reference_for(plan.recipe)) {
    replay_ = room.replay_in(*reference, plan);
    if (replay_ != nullptr) return;
    note_ = fmt::format(
        "Its gradient error was not measured: a replay in {} would not fit in memory. Lower the "
        "batch.",
        info(*reference).title());
  }
}

Prober::~Prober() {
  room_.give_back(taken_bytes_);
}

std::optional<Probe> Prober::probe(const Gate& gate) {
  if (!own_) return std::nullopt;
  const RunPlan& plan = trainer_.plan();
  const Batch& batch = trainer_.batch();
  copy_state(plan, trainer_.state(), own_->state());
  const std::optional<Samples> own = own_->sample_step(batch, gate);
  if (!own) return std::nullopt;

  Probe probe;
  std::optional<Samples> wide;
  if (replay_ != nullptr) {
    const RunPlan& wide_plan = replay_->plan();
    copy_weights(plan, trainer_.state(), wide_plan, replay_->state());
    // The generator must meet the same discriminator in both: the one that the run has updated.
    wide = replay_->sample_step(batch, gate, [&] {
      copy_weights(plan, own_->state(), wide_plan, replay_->state(), Model::discriminator);
    });
    if (!wide) return std::nullopt;
    probe.reference = wide_plan.recipe.operands;
  }
  measure_layers({plan, trainer_.state(), own_->state(), *own, wide ? &replay_->plan() : nullptr,
                  wide ? &*wide : nullptr},
                 probe);
  if (own_->went_wrong()) {
    copy_state(plan, trainer_.state(), own_->state());
    probe.fault = own_->find_fault(batch, gate);
  }
  return probe;
}

}  // namespace mantissa
