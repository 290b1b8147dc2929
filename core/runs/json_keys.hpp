// The JSON keys of settings and runs.
#pragma once

#include "core/runs/data_keys.hpp"
#include "core/runs/diagnosis_keys.hpp"
#include "core/runs/record.hpp"
#include "core/runs/settings_table.hpp"
#include "core/runs/what_if_keys.hpp"

namespace mantissa::json {

/// Files always hold its number, although its default depends on the optimizer, which comes first.
void weight_decay_field(Is<Settings> auto& settings, const auto& visit) {
  double decay = settings.weight_decay.value_or(settings.default_weight_decay());
  visit("weight_decay", Added(decay));
  if constexpr (!std::is_const_v<std::remove_reference_t<decltype(settings)>>)
    settings.weight_decay =
        decay == settings.default_weight_decay() ? std::nullopt : std::optional(decay);
}

/// A setting that a file lacks takes its default, so that a new one leaves older files whole. No
/// run can be described without the few that are required.
void fields(Is<Settings> auto& settings, const auto& visit) {
  constexpr std::array<std::string_view, 5> required{"model", "data", "batch", "steps", "seed"};
  for (const Setting& setting : all_settings()) {
    const std::string key(setting.key);
    const bool is_required = std::count(required.begin(), required.end(), key) > 0;
    if (key == "weight_decay") {
      weight_decay_field(settings, visit);
      continue;
    }
    std::visit(
        [&](auto member) {
          is_required ? visit(key.c_str(), settings.*member)
                      : visit(key.c_str(), Added(settings.*member));
        },
        setting.member);
  }
}

void fields(Is<Grid> auto& grid, const auto& visit) {
  visit("batch", grid.batches);
  visit("resolution", grid.resolutions);
  visit("width", grid.widths);
  visit("lr", grid.learning_rates);
  visit("pipeline", grid.pipelines);
  visit("equal", grid.equal);
  visit("images", grid.images);
}

void fields(Is<SlurmOptions> auto& slurm, const auto& visit) {
  visit("shards", slurm.shards);
  for (const SlurmField& field : slurm_fields) visit(field.key, slurm.*field.member);
}

void fields(Is<LossScale> auto& scale, const auto& visit) {
  visit("mode", scale.mode);
  visit("initial", scale.initial);
  visit("growth_interval", scale.growth_interval);
}

void fields(Is<Scaling> auto& scaling, const auto& visit) {
  visit("granularity", scaling.granularity);
  visit("rule", scaling.rule);
}

void fields(Is<ByOperand<Scaling>> auto& scaling, const auto& visit) {
  visit("input", scaling.input);
  visit("weight", scaling.weight);
  visit("gradient", scaling.gradient);
}

void fields(Is<Recipe> auto& recipe, const auto& visit) {
  visit("name", recipe.name);
  visit("title", recipe.title);
  visit("weights", recipe.weights);
  visit("master_copy", recipe.master_copy);
  visit("operands", recipe.compute_format);
  visit("gradient_operands", recipe.gradient_compute_format);
  visit("scaled_operands", recipe.scaled_operands);
  visit("activations", recipe.activations);
  visit("batch_norm", recipe.norm);
  visit("optimizer_state", recipe.optimizer);
  visit("loss_scale", recipe.loss_scale);
  visit("rounding", recipe.rounding);
  visit("layers", recipe.layers);
  visit("weight_operands", Added(recipe.weight_compute_format));
  visit("scaling", Added(recipe.scaling));
  visit("stochastic_gradients", Added(recipe.stochastic_gradients));
  visit("hadamard", Added(recipe.hadamard));
}

void fields(Is<DeviceInfo> auto& device, const auto& visit) {
  visit("device", device.id);
  visit("name", device.name);
  visit("instruction_set", device.instruction_set);
  visit("threads", device.threads);
  visit("native_formats", device.native_formats);
  visit("unused_arithmetic", Added(device.unused_arithmetic));
  visit("libraries", device.libraries);
}

void fields(Is<GpuMemory> auto& gpu, const auto& visit) {
  visit("total_bytes", gpu.total);
  visit("free_bytes", gpu.free);
  visit("context_bytes", gpu.context);
}

void fields(Is<EngineChoice> auto& choice, const auto& visit) {
  visit("op", choice.op);
  visit("engine", choice.engine);
  visit("notes", choice.notes);
  visit("format", Added(choice.format));
  visit("flops", Added(choice.flops));
  visit("tensor_cores", Added(choice.tensor_cores));
  visit("parts", Added(choice.parts));
}

void fields(Is<Breakdown> auto& breakdown, const auto& visit) {
  for (std::size_t purpose = 0; purpose < purpose_count; ++purpose) {
    visit(purpose_keys.at(purpose), breakdown.bytes.at(purpose));
  }
}

void fields(Is<OpMemory> auto& op, const auto& visit) {
  visit("op", op.label);
  fields(op.in_use, visit);
}

void fields(Is<MemoryProfile> auto& memory, const auto& visit) {
  visit("peak", memory.peak);
  visit("ops", memory.ops);
  visit("recomputed", memory.recomputed);
}

void fields(Is<StepWork> auto& work, const auto& visit) {
  visit("product_flops", work.matmul_flops);
  visit("product_values", work.matmul_values);
  visit("image_values", work.image_values);
  visit("depthwise_values", work.depthwise_values);
  visit("other_values", work.other_values);
  visit("weight_values", work.weight_values);
  visit("ops", work.ops);
  visit("casts", work.casts);
  visit("matmuls", Added(work.matmuls));
  visit("convolution_flops", Added(work.convolution_flops));
  visit("unaligned_flops", Added(work.unaligned_flops));
  visit("attention_flops", Added(work.attention_flops));
  visit("batched_flops", Added(work.batched_flops));
  visit("attention_values", Added(work.attention_values));
  visit("batched_values", Added(work.batched_values));
  visit("matmul_weights", Added(work.matmul_weights));
  visit("wide_values", Added(work.wide_values));
  visit("cast_values", Added(work.cast_values));
  visit("cast_weights", Added(work.cast_weights));
}

void fields(Is<RunSummary> auto& summary, const auto& visit) {
  visit("status", summary.status);
  visit("reason", summary.reason);
  visit("steps", summary.metrics.steps);
  visit("quality", summary.quality);
  visit("quality_on_the_way", summary.progress);
  visit("findings", summary.findings);
  visit("probe_note", summary.probe_note);
  visit("diagnosis", Added(summary.diagnosis));
  visit("input_notes", summary.input_notes);
  visit("skipped_images", summary.skipped_images);
  visit("skipped_files", summary.skipped_files);
  visit("peak_bytes", summary.peak_bytes);
  visit("card", summary.gpu);
  visit("resident_bytes", summary.resident_bytes);
  visit("tensor_core_share", Added(summary.tensor_core_share));
  visit("generated_text", Added(summary.generated_text));
}

void fields(Is<RunRecord> auto& run, const auto& visit) {
  visit("created_us", run.created_us);
  visit("task", run.task);
  visit("parameters", run.parameters);
  visit("work", run.work);
  visit("pipeline", run.pipeline);
  visit("steps_per_epoch", run.steps_per_epoch);
  visit("data_credit", run.data_credit);
  visit("data", Added(run.data));
  visit("emulated", run.emulated);
  visit("settings", run.settings);
  visit("recipe", run.recipe);
  visit("changes", run.changes);
  visit("hardware", run.device);
  visit("device_note", run.device_note);
  visit("weights_note", run.weights_note);
  visit("weights_fingerprint", Added(run.weights_fingerprint));
  visit("summary", run.summary);
  visit("engines", run.engines);
  visit("memory", run.memory);
}

void fields(Is<Change> auto& change, const auto& visit) {
  visit("after_step", change.step);
  visit("kind", change.kind);
  visit("value", change.value);
  visit("from", change.from);
}

void fields(Is<Quality> auto& quality, const auto& visit) {
  visit("step", quality.step);
  visit("examples", quality.examples);
  visit("accuracy", quality.accuracy);
  visit("test_error", quality.test_error);
  visit("test_loss", Added(quality.test_loss));
  visit("frechet", quality.scores.frechet);
  visit("frechet_floor", quality.floor.frechet);
  visit("sliced_wasserstein", quality.scores.sliced);
  visit("sliced_wasserstein_floor", quality.floor.sliced);
}

}  // namespace mantissa::json

namespace mantissa {

// An enumeration's names, in the order of its values.

inline Names names_of(Task /*tag*/) {
  return {"classification", "regression", "generation", "language"};
}
inline Names names_of(Pipeline /*tag*/) {
  return {pipeline_names.begin(), pipeline_names.end()};
}
inline Names names_of(ScaleMode /*tag*/) {
  return {"none", "static", "dynamic"};
}
inline Names names_of(Status /*tag*/) {
  return {status_names.begin(), status_names.end()};
}
inline Names names_of(Equal /*tag*/) {
  return {"steps", "images", "both"};
}
inline Names names_of(Change::Kind /*tag*/) {
  return {"lr", "loss_scale", "fork"};
}

}  // namespace mantissa
