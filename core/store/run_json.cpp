#include "core/store/run_json.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "core/base/error.hpp"
#include "core/base/files.hpp"

namespace mantissa {
namespace {

using Json = nlohmann::ordered_json;

// Each `fields` names a type's keys once, for both writing and reading.

template <class T, class Stored>
concept Is = std::is_same_v<std::remove_const_t<T>, Stored>;

void fields(Is<Settings> auto& settings, const auto& visit) {
  visit("model", settings.model);
  visit("width", settings.width);
  visit("depth", settings.depth);
  visit("data", settings.data);
  visit("resolution", settings.resolution);
  visit("batch", settings.batch);
  visit("steps", settings.steps);
  visit("epochs", settings.epochs);
  visit("eval_images", settings.eval_images);
  visit("optimizer", settings.optimizer);
  visit("lr", settings.learning_rate);
  visit("momentum", settings.momentum);
  visit("adam_eps", settings.adam_epsilon);
  visit("weight_decay", settings.weight_decay);
  visit("loss_scale", settings.loss_scale);
  visit("seed", settings.seed);
  visit("shuffle", settings.shuffle);
  visit("pixel_range", settings.pixel_range);
  visit("weights", settings.weights);
  visit("device", settings.device);
  visit("threads", settings.threads);
  visit("memory_limit", settings.memory_limit);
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
  visit("activations", recipe.activations);
  visit("batch_norm", recipe.norm);
  visit("optimizer_state", recipe.optimizer);
  visit("loss_scale", recipe.loss_scale);
}

void fields(Is<DeviceInfo> auto& device, const auto& visit) {
  visit("device", device.id);
  visit("name", device.name);
  visit("instruction_set", device.instruction_set);
  visit("threads", device.threads);
  visit("native_formats", device.native_formats);
  visit("libraries", device.libraries);
}

void fields(Is<CardMemory> auto& card, const auto& visit) {
  visit("total_bytes", card.total);
  visit("free_bytes", card.free);
  visit("context_bytes", card.context);
}

void fields(Is<EngineChoice> auto& choice, const auto& visit) {
  visit("op", choice.op);
  visit("engine", choice.engine);
  visit("notes", choice.notes);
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
}

void fields(Is<RunSummary> auto& summary, const auto& visit) {
  visit("status", summary.status);
  visit("reason", summary.reason);
  visit("steps", summary.figures.steps);
  visit("accuracy", summary.accuracy);
  visit("test_error", summary.test_error);
  visit("peak_bytes", summary.peak_bytes);
  visit("card", summary.card);
  visit("resident_bytes", summary.resident_bytes);
}

void fields(Is<RunRecord> auto& run, const auto& visit) {
  visit("created_us", run.created_us);
  visit("task", run.task);
  visit("parameters", run.parameters);
  visit("data_credit", run.data_credit);
  visit("emulated", run.emulated);
  visit("settings", run.settings);
  visit("recipe", run.recipe);
  visit("hardware", run.device);
  visit("device_note", run.device_note);
  visit("summary", run.summary);
  visit("engines", run.engines);
  visit("memory", run.memory);
}

// An enumeration's names, in the order of its values.

using Names = std::vector<std::string_view>;

Names names_of(Task /*tag*/) {
  return {"classification", "regression", "generation"};
}
Names names_of(ScaleMode /*tag*/) {
  return {"none", "static", "dynamic"};
}
Names names_of(Status /*tag*/) {
  return {status_names.begin(), status_names.end()};
}
Names names_of(OptimizerKind /*tag*/) {
  return {to_text(OptimizerKind::Adam), to_text(OptimizerKind::Sgd)};
}
Names names_of(PixelRange /*tag*/) {
  return {to_text(PixelRange::Signed), to_text(PixelRange::Unit)};
}
Names names_of(Format /*tag*/) {
  Names names;
  for (const FormatInfo& format : all_formats()) names.push_back(format.name);
  return names;
}

template <class T>
constexpr bool is_plain = std::is_arithmetic_v<T> || std::is_same_v<T, std::string>;

template <class T>
Json written(const T& value) {
  Json json;
  if constexpr (is_plain<T>) {
    json = value;
  } else if constexpr (std::is_enum_v<T>) {
    json = names_of(value).at(static_cast<std::size_t>(value));
  } else if constexpr (requires { value.has_value(); }) {
    if (value) json = written(*value);
  } else if constexpr (requires { value.begin(); }) {
    json = Json::array();
    for (const auto& element : value) json.push_back(written(element));
  } else {
    fields(value, [&](const char* key, const auto& field) { json[key] = written(field); });
  }
  return json;
}

template <class T>
void read_into(const Json& json, T& value) {
  if constexpr (std::is_same_v<T, double>) {
    value = json.is_null() ? not_a_number : json.get<double>();
  } else if constexpr (is_plain<T>) {
    json.get_to(value);
  } else if constexpr (std::is_enum_v<T>) {
    const Names names = names_of(value);
    const auto found = std::find(names.begin(), names.end(), json.get<std::string>());
    if (found == names.end()) throw std::invalid_argument("unknown value " + json.dump());
    value = static_cast<T>(found - names.begin());
  } else if constexpr (requires { value.has_value(); }) {
    if (!json.is_null()) read_into(json, value.emplace());
  } else if constexpr (requires { value.begin(); }) {
    for (const Json& element : json) read_into(element, value.emplace_back());
  } else {
    fields(value, [&](const char* key, auto& field) { read_into(json.at(key), field); });
  }
}

Json summary_of(const RunRecord& run) {
  const StepFigures& figures = run.summary.figures;
  Json json{{"precision", run.recipe.name},
            {"seed", run.settings.seed},
            {"device", run.device.id},
            {"emulated", run.emulated},
            {"dir", run.folder.string()},
            {"skipped_steps", figures.skipped_steps},
            {"spikes", figures.spikes},
            {"final_loss", figures.final_loss},
            {"step_ms", figures.step_ms},
            {"images_per_second", figures.images_per_second},
            {"data_wait_share", figures.data_wait_share},
            {"planned_bytes", run.memory.peak.total()}};
  json.update(written(run.summary));
  json["findings"] = Json::array();
  return json;
}

/// A path need not be UTF-8, but JSON must be.
std::string text_of(const Json& json) {
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace

std::string run_to_json(const RunRecord& run) {
  Json json{{"format_version", run_format_version}, {"mantissa_version", MANTISSA_VERSION}};
  json.update(written(run));
  json["summary"] = summary_of(run);
  return text_of(json);
}

RunRecord read_run_json(const std::filesystem::path& path) {
  const std::string text = read_file(path);
  RunRecord run;
  int version = 0;
  try {
    const Json json = Json::parse(text);
    version = json.at("format_version");
    if (version <= run_format_version) read_into(json, run);
  } catch (const std::exception& error) {
    std::string_view fault = error.what();
    if (fault.starts_with('[')) fault.remove_prefix(fault.find(' ') + 1);  // the library's code
    throw InputError(fmt::format("{} is damaged: {}. Restore the file as Mantissa wrote it.",
                                 path.string(), fault));
  }
  if (version > run_format_version) {
    throw InputError(fmt::format(
        "{} has format version {}, and this Mantissa reads up to {}. Open it with a newer one.",
        path.string(), version, run_format_version));
  }
  return run;
}

std::string summaries_to_json(std::span<const RunRecord> runs) {
  Json list = Json::array();
  for (const RunRecord& run : runs) list.push_back(summary_of(run));
  return text_of(list);
}

}  // namespace mantissa
