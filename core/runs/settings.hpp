// What a user chooses. Zero, or an empty name, asks for the default.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "core/backend/device_info.hpp"
#include "core/data/dataset.hpp"
#include "core/graph/step_options.hpp"
#include "core/numeric/element_math.hpp"
#include "core/numeric/recipe.hpp"

namespace mantissa {

enum class AttentionKind : std::uint8_t { Fused, Explicit };

/// What the runs of one comparison share. Each member has a row in settings_table.cpp.
struct Settings {
  std::string model = "cnn";  ///< A built-in name, or a file.
  Index width = 0;
  Index depth = 0;
  std::string data;
  Index resolution = 32;
  Index batch = 64;
  Index steps = 0;
  Index epochs = 0;  ///< In place of `steps`.
  Index eval_images = all_images;
  OptimizerKind optimizer = OptimizerKind::Adam;
  double learning_rate = 0;
  double momentum = 0;
  double adam_epsilon = 0;
  std::optional<double> weight_decay;  ///< Empty for the optimizer's default.
  double label_smoothing = 0;
  std::optional<LossScale> loss_scale;  ///< Replaces every recipe's.
  Index seed = 0;
  bool shuffle = true;
  PixelRange pixel_range = PixelRange::Signed;
  std::string weights;
  std::string device = "auto";
  Index threads = 0;
  Index memory_limit = 0;
  std::optional<Rounding> rounding;      ///< Replaces every recipe's.
  Index probe_every = automatic_probes;  ///< Steps; zero for never.
  Index validation = 0;                  ///< So many training examples stand in for the test split.

  /// What the model's file held when it was run; it stands in for the file.
  std::string model_text;
  /// A GPU of the catalogue, whose speed is estimated where the device's is emulated.
  std::string gpu;
  std::string labels;  ///< A CSV file, for a folder of images.
  std::string target;  ///< A column of a table, or of that file.
  TargetKind target_kind = TargetKind::Automatic;
  std::string pipeline{automatic};  ///< An experiment may have several, between commas.
  std::string cache_folder;
  Index cache_limit = 0;
  HeaderRow header = HeaderRow::Automatic;
  MissingCells missing = MissingCells::Fill;
  std::string ignore;     ///< Columns of a table, between commas.
  std::string normalize;  ///< As `parse_normalization` takes it.

  std::string discriminator;  ///< An archive, whose generator the model is.
  Index heads = 0;
  Index context = 0;
  Index patch = 0;
  AttentionKind attention = AttentionKind::Fused;
  std::optional<LossKind> loss;
  std::string augment;  ///< `flip`, `crop` or both, between commas.
  std::string betas;    ///< Two numbers between commas.
  Decay decay = Decay::All;
  Index warmup = 0;
  Schedule schedule = Schedule::Constant;
  double clip_norm = 0;
  Index accumulate = 1;
  std::string freeze;  ///< Globs over parameter names, between commas.
  Recompute recompute = Recompute::None;
  CpuBf16 cpu_bf16 = CpuBf16::Auto;

  std::string remote;  ///< The machine that trains, as ssh names it. Empty for this one.
  std::string remote_command;

  static constexpr std::string_view automatic = "auto";
  static constexpr Index all_images = -1;
  static constexpr Index automatic_probes = -1;
  static constexpr Index default_gan_images = 2000;
  static constexpr Index default_steps = 400;
  static constexpr Index max_batch = 100'000'000;
  static constexpr Index max_width = 65536;
  static constexpr Index max_depth = 1000;
  static constexpr Index max_resolution = 8192;
  static constexpr Index max_steps = 1'000'000'000;
  static constexpr Index max_threads = 1024;
  static constexpr Index max_accumulate = 256;

  DataRequest data_request() const {
    return {data, labels, target, target_kind, header, missing, ignore, normalize, context};
  }
  Index step_examples() const { return batch * accumulate; }
  /// As in `torch.optim`.
  double default_weight_decay() const { return optimizer == OptimizerKind::AdamW ? 0.01 : 0; }
  bool operator==(const Settings&) const = default;
};

/// Something done to a run between two steps.
struct Change {
  enum class Kind : std::uint8_t { LearningRate, LossScale, Fork };

  Index step = 0;  ///< The last one before it.
  Kind kind = Kind::LearningRate;
  double value = 0;
  std::optional<Recipe> from;  ///< A fork's recipe up to here.
};

/// What a sweep's cells have in common, where their batches differ.
enum class Equal : std::uint8_t { Steps, Images, Both };

/// What a sweep varies, besides the precisions and the seed. An empty list varies nothing.
struct Grid {
  std::vector<Index> batches, resolutions, widths;
  std::vector<double> learning_rates;
  std::vector<std::string> pipelines;
  Equal equal = Equal::Steps;
  Index images = 0;  ///< Zero for as many as the settings' steps and batch take.

  bool operator==(const Grid&) const = default;
};

/// How a sweep is submitted as a job array. An empty option is left to Slurm.
struct SlurmOptions {
  Index shards = 0;  ///< Zero for no Slurm.
  std::string partition, gres, time, account, memory;

  bool operator==(const SlurmOptions&) const = default;
};

/// One of its texts. The key is also the option's name, in Mantissa and in `sbatch`.
struct SlurmField {
  const char *key, *label, *example, *help;
  std::string SlurmOptions::*member;
};

inline constexpr std::array slurm_fields{
    SlurmField{"partition", "Partition", "gpu", "The partition to submit to",
               &SlurmOptions::partition},
    SlurmField{"gres", "GPUs", "gpu:1", "The GPUs of each shard, such as gpu:1 or gpu:a100:1",
               &SlurmOptions::gres},
    SlurmField{"time", "Time limit", "2:00:00",
               "The time limit of each shard, such as 30 or 2:00:00", &SlurmOptions::time},
    SlurmField{"account", "Account", "my-lab", "The account to charge", &SlurmOptions::account},
    SlurmField{"mem", "Memory", "16G", "The host memory of each shard, such as 16G",
               &SlurmOptions::memory}};

struct Experiment {
  Settings settings;
  std::vector<std::string> precisions{"fp32", "fp16", "bf16"};
  std::vector<Recipe> recipes;  ///< Custom ones, which the precisions may name.
  std::vector<Change> changes;  ///< For every run, in order.
  Index seeds = 1;              ///< How many, from the settings' on.
  Grid grid;                    ///< Only a sweep looks at it, or at the next.
  SlurmOptions slurm;

  static constexpr Index max_seeds = 100;

  /// As a precision, and unless it has a preset's name, as a custom recipe.
  void add(const Recipe& recipe) {
    precisions.push_back(recipe.name);
    std::erase_if(recipes, [&](const Recipe& other) { return other.name == recipe.name; });
    if (!is_preset(recipe)) recipes.push_back(recipe);
  }
};

/// An enumeration's names in files and options, in the order of its values.
using Names = std::vector<std::string_view>;

inline Names names_of(TargetKind /*tag*/) {
  return {"auto", "regression", "classification"};
}
inline Names names_of(HeaderRow /*tag*/) {
  return {"auto", "yes", "no"};
}
inline Names names_of(MissingCells /*tag*/) {
  return {"fill", "drop", "refuse"};
}
inline Names names_of(OptimizerKind /*tag*/) {
  return {"adam", "sgd", "adamw"};
}
inline Names names_of(AttentionKind /*tag*/) {
  return {"fused", "explicit"};
}
inline Names names_of(LossKind /*tag*/) {
  return {"cross-entropy", "bce", "mse", "l1"};
}
inline Names names_of(Decay /*tag*/) {
  return {"all", "matrices"};
}
inline Names names_of(Schedule /*tag*/) {
  return {"constant", "cosine", "linear"};
}
inline Names names_of(Recompute /*tag*/) {
  return {"none", "blocks"};
}
inline Names names_of(CpuBf16 /*tag*/) {
  return {"auto", "emulated"};
}
inline Names names_of(PixelRange /*tag*/) {
  return {"signed", "unit"};
}
inline Names names_of(Rounding /*tag*/) {
  return {to_text(Rounding::Nearest), to_text(Rounding::Stochastic), to_text(Rounding::Kahan)};
}
inline Names names_of(Granularity /*tag*/) {
  return {granularity_names.begin(), granularity_names.end()};
}
inline Names names_of(ScaleRule /*tag*/) {
  return {scale_rule_names.begin(), scale_rule_names.end()};
}

inline std::string_view to_text(OptimizerKind kind) {
  return names_of(kind).at(static_cast<std::size_t>(kind));
}

}  // namespace mantissa
