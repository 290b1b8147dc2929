#include "core/diagnostics/prober.hpp"

#include <fmt/core.h>

#include "core/diagnostics/layer_probe.hpp"
#include "core/train/state_transfer.hpp"

namespace mantissa {
namespace {

std::optional<Format> reference_for(const Recipe& recipe) {
  if (recipe.compute_format == Format::FP64) return std::nullopt;
  return is_emulated(recipe, std::array{Format::FP32}) ? Format::FP32 : Format::FP64;
}

}  // namespace

std::string corrupt_statistic(const TrainState& train_state) {
  const std::vector<Parameter>& parameters = train_state.compiled().model.parameters;
  for (std::size_t index = 0; index < parameters.size(); ++index) {
    if (parameters[index].role != Role::Statistic) continue;
    const std::vector<double> values =
        train_state.read_parameter(index, train_state.items_of(index));
    if (!std::all_of(values.begin(), values.end(), [](double v) { return std::isfinite(v); }))
      return parameters[index].name;
  }
  return {};
}

bool ProbeRoom::take(Index bytes) {
  if (bytes > spare_bytes_) return false;
  spare_bytes_ -= bytes;
  return true;
}

ShadowStep* ProbeRoom::replay_in(Format format, const CompiledModel& run) {
  const auto [entry, is_new] = replays_.try_emplace(format);
  Replay& replay = entry->second;
  if (!is_new) return replay.step.get();
  StepOptions options = run.options;
  options.rule = {OptimizerKind::Sgd, 0};  // Only its gradients matter, so it needs no moments.
  try {
    replay.compiled = compile_model(run.model, find_recipe(info(format).name), options, backend_);
    if (!take(replay.compiled.planned_bytes())) return nullptr;
    replay.arena = backend_.allocate(replay.compiled.arena_bytes);
    replay.step = std::make_unique<ShadowStep>(replay.compiled, backend_, *replay.arena);
  } catch (const std::bad_alloc&) {
    replay.arena.reset();
  }
  return replay.step.get();
}

Prober::Prober(TrainState& train_state, ProbeRoom& room, bool is_light)
    : train_state_(train_state), room_(room) {
  const CompiledModel& compiled = train_state.compiled();
  note_ = "It was not probed: there is no memory for a copy of its weights. Lower the batch.";
  if (!room.take(compiled.state.bytes)) return;
  taken_bytes_ = compiled.state.bytes;
  try {
    own_ = std::make_unique<ShadowStep>(compiled, room.backend(), train_state.arena());
  } catch (const std::bad_alloc&) {
    return;
  }
  note_.clear();
  if (const std::optional<Format> reference = reference_for(compiled.recipe)) {
    if (is_light && reference == Format::FP64) return;
    replay_ = room.replay_in(*reference, compiled);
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
  const CompiledModel& compiled = train_state_.compiled();
  const Batch& batch = train_state_.batch();
  copy_state(compiled, train_state_.buffer(), own_->state());
  const std::optional<Samples> own = own_->sample_step(batch, gate);
  if (!own) return std::nullopt;

  Probe probe;
  std::optional<Samples> wide;
  if (replay_ != nullptr) {
    const CompiledModel& wide_compiled = replay_->compiled();
    copy_weights(compiled, train_state_.buffer(), wide_compiled, replay_->state());
    // A later group must meet the same weights in both: those that the run itself has updated.
    wide = replay_->sample_step(batch, gate, [&](std::size_t group) {
      copy_weights(compiled, own_->state(), wide_compiled, replay_->state(), group);
    });
    if (!wide) return std::nullopt;
    probe.reference = wide_compiled.recipe.compute_format;
  }
  measure_layers({compiled, train_state_.buffer(), own_->state(), *own, wide ? &*wide : nullptr,
                  batch.clock.rate_share},
                 probe);
  if (own_->went_wrong()) {
    copy_state(compiled, train_state_.buffer(), own_->state());
    probe.fault = own_->find_fault(batch, gate);
  }
  return probe;
}

}  // namespace mantissa
