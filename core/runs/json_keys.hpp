// What Mantissa's values are called in JSON. Each `fields` names a type's keys once, for both ways.
#pragma once

#include "core/experiments/tuning.hpp"

namespace mantissa::json {

template <class T, class Stored>
concept Is = std::is_same_v<std::remove_const_t<T>, Stored>;

/// A key that files of an earlier release lack. Its value then keeps its default.
template <class T>
struct Added {
  explicit Added(T& field) : value(field) {}

  T& value;
};

void fields(Is<Settings> auto& settings, const auto& visit) {
  visit("model", settings.model);
  visit("model_text", settings.model_text);
  visit("width", settings.width);
  visit("depth", settings.depth);
  visit("data", settings.data);
  visit("labels", settings.labels);
  visit("target", settings.target);
  visit("task", settings.target_kind);
  visit("pipeline", settings.pipeline);
  visit("cache_dir", settings.cache_folder);
  visit("cache_limit", settings.cache_limit);
  visit("resolution", settings.resolution);
  visit("batch", settings.batch);
  visit("steps", settings.steps);
  visit("epochs", settings.epochs);
  visit("eval_images", settings.eval_images);
  visit("validation", settings.validation);
  visit("optimizer", settings.optimizer);
  visit("lr", settings.learning_rate);
  visit("momentum", settings.momentum);
  visit("adam_eps", settings.adam_epsilon);
  visit("weight_decay", settings.weight_decay);
  visit("loss_scale", settings.loss_scale);
  visit("rounding", settings.rounding);
  visit("probe_every", settings.probe_every);
  visit("seed", settings.seed);
  visit("shuffle", settings.shuffle);
  visit("pixel_range", settings.pixel_range);
  visit("weights", settings.weights);
  visit("device", settings.device);
  visit("gpu", settings.gpu);
  visit("threads", settings.threads);
  visit("memory_limit", settings.memory_limit);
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

void fields(Is<LossScale> auto& scale, const auto& visit) {
  visit("mode", scale.mode);
  visit("initial", scale.initial);
  visit("growth_interval", scale.growth_interval);
}

void fields(Is<Recipe> auto& recipe, const auto& visit) {
  visit("name", recipe.name);
  visit("title", recipe.title);
  visit("weights", recipe.weights);
  visit("master_copy", recipe.master_copy);
  visit("operands", recipe.operands);
  visit("gradient_operands", recipe.gradient_operands);
  visit("scaled_operands", recipe.scaled_operands);
  visit("activations", recipe.activations);
  visit("batch_norm", recipe.norm);
  visit("optimizer_state", recipe.optimizer);
  visit("loss_scale", recipe.loss_scale);
  visit("rounding", recipe.rounding);
  visit("layers", recipe.layers);
}

void fields(Is<DeviceInfo> auto& device, const auto& visit) {
  visit("device", device.id);
  visit("name", device.name);
  visit("instruction_set", device.instruction_set);
  visit("threads", device.threads);
  visit("native_formats", device.native_formats);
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
}

void fields(Is<RunSummary> auto& summary, const auto& visit) {
  visit("status", summary.status);
  visit("reason", summary.reason);
  visit("steps", summary.metrics.steps);
  visit("quality", summary.quality);
  visit("quality_on_the_way", summary.progress);
  visit("findings", summary.findings);
  visit("probe_note", summary.probe_note);
  visit("input_notes", summary.input_notes);
  visit("skipped_images", summary.skipped_images);
  visit("skipped_files", summary.skipped_files);
  visit("peak_bytes", summary.peak_bytes);
  visit("card", summary.gpu);
  visit("resident_bytes", summary.resident_bytes);
  visit("tensor_core_share", Added(summary.tensor_core_share));
}

void fields(Is<RunRecord> auto& run, const auto& visit) {
  visit("created_us", run.created_us);
  visit("task", run.task);
  visit("parameters", run.parameters);
  visit("work", run.work);
  visit("pipeline", run.pipeline);
  visit("steps_per_epoch", run.steps_per_epoch);
  visit("data_credit", run.data_credit);
  visit("emulated", run.emulated);
  visit("settings", run.settings);
  visit("recipe", run.recipe);
  visit("changes", run.changes);
  visit("hardware", run.device);
  visit("device_note", run.device_note);
  visit("weights_note", run.weights_note);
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

void fields(Is<Fix> auto& fix, const auto& visit) {
  visit("title", fix.title);
  visit("recipe", fix.recipe);
  visit("lr", fix.learning_rate);
  visit("adam_eps", fix.adam_epsilon);
  visit("pipeline", fix.pipeline);
}

void fields(Is<Finding> auto& finding, const auto& visit) {
  visit("kind", finding.kind);
  visit("text", finding.text);
  visit("tensor", finding.tensor);
  visit("op", finding.op);
  visit("cures", finding.fixes);
}

void fields(Is<Quality> auto& quality, const auto& visit) {
  visit("step", quality.step);
  visit("examples", quality.examples);
  visit("accuracy", quality.accuracy);
  visit("test_error", quality.test_error);
  visit("frechet", quality.scores.frechet);
  visit("frechet_floor", quality.floor.frechet);
  visit("sliced_wasserstein", quality.scores.sliced);
  visit("sliced_wasserstein_floor", quality.floor.sliced);
}

void fields(Is<Histogram> auto& histogram, const auto& visit) {
  visit("first_exponent", histogram.first_exponent);
  visit("counts", histogram.counts);
  visit("zeros", histogram.zeros);
  visit("non_finite", histogram.non_finite);
  visit("format", histogram.format);
  visit("scale", histogram.scale);
}

void fields(Is<LayerProbe> auto& layer, const auto& visit) {
  visit("layer", layer.layer);
  visit("gradient_error", layer.gradient_error);
  visit("flushed_share", layer.flushed_share);
  visit("flushed_energy", layer.flushed_energy);
  visit("headroom_bits", layer.headroom_bits);
  visit("lost_updates", layer.lost_updates);
  visit("activations", layer.activations);
  visit("gradients", layer.gradients);
  visit("weights", layer.weights);
}

void fields(Is<Fault> auto& fault, const auto& visit) {
  visit("op", fault.op);
  visit("tensor", fault.tensor);
  visit("format", fault.format);
  visit("phase", fault.phase);
}

void fields(Is<Probe> auto& probe, const auto& visit) {
  visit("step", probe.step);
  visit("reference", probe.reference);
  visit("fault", probe.fault);
  visit("lost_updates", probe.lost_updates);
  visit("zero_moments", probe.zero_moments);
  visit("layers", probe.layers);
}

void fields(Is<Trial> auto& trial, const auto& visit) {
  visit("recipe", trial.recipe);
  visit("outcome", trial.outcome);
  visit("reason", trial.reason);
  visit("peak_bytes", trial.bytes);
  visit("images_per_second", trial.images_per_second);
  visit("emulated", trial.emulated);
  visit("quality", trial.quality);
  visit("loss_of_quality", trial.loss);
}

void fields(Is<Tuning> auto& tuning, const auto& visit) {
  visit("goal", tuning.options.goal);
  visit("tolerance", tuning.options.tolerance);
  visit("allowed_loss", tuning.allowed_loss);
  visit("seeds", tuning.options.seeds);
  visit("choice", tuning.choice);
  visit("conclusion", tuning.conclusion);
  visit("trials", tuning.trials);
  visit("task", tuning.task);
  visit("device", tuning.device);
  visit("estimated_on", tuning.estimated_on);
  visit("settings", tuning.settings);
}

// An enumeration's names, in the order of its values.

using Names = std::vector<std::string_view>;

inline Names names_of(Task /*tag*/) {
  return {"classification", "regression", "generation"};
}
inline Names names_of(TargetKind /*tag*/) {
  return {"auto", "regression", "classification"};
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
inline Names names_of(OptimizerKind /*tag*/) {
  return {to_text(OptimizerKind::Adam), to_text(OptimizerKind::Sgd)};
}
inline Names names_of(PixelRange /*tag*/) {
  return {to_text(PixelRange::Signed), to_text(PixelRange::Unit)};
}
inline Names names_of(Rounding /*tag*/) {
  return {to_text(Rounding::Nearest), to_text(Rounding::Stochastic)};
}
inline Names names_of(Equal /*tag*/) {
  return {"steps", "images", "both"};
}
inline Names names_of(Goal /*tag*/) {
  return {"memory", "speed"};
}
inline Names names_of(Outcome /*tag*/) {
  return {outcome_names.begin(), outcome_names.end()};
}
inline Names names_of(Phase /*tag*/) {
  return {"forward", "backward", "update"};
}
inline Names names_of(Change::Kind /*tag*/) {
  return {"lr", "loss_scale", "fork"};
}
inline Names names_of(FindingKind /*tag*/) {
  return {finding_names.begin(), finding_names.end()};
}

}  // namespace mantissa::json
