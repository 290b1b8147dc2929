// To add a setting, give `Settings` a member and this table a row.
#include "core/runs/settings_table.hpp"

#include <fmt/core.h>

#include "core/base/text.hpp"
#include "core/data/stamp.hpp"
#include "core/runs/record.hpp"

namespace mantissa {
namespace {

/// Converts to any member, so as to count how many `Settings` has.
struct AnyMember {
  template <class T>
  operator T() const;
};

template <class... Members>
constexpr std::size_t count_members() {
  if constexpr (requires { Settings{Members{}..., AnyMember{}}; }) {
    return count_members<Members..., AnyMember>();
  } else {
    return sizeof...(Members);
  }
}

constexpr Setting::Limits whole(Index min, Index max = std::numeric_limits<Index>::max()) {
  return {static_cast<double>(min), static_cast<double>(max)};
}

constexpr Setting::Limits positive{
    .min = std::numeric_limits<double>::denorm_min(),
    .text = "a positive number with a decimal point, like 0.001 or 1e-3"};
constexpr Setting::Limits zero_or_more{.text = positive.text};
constexpr Setting::Limits below_one{0, 1 - 0x1p-53, "0 or more, and less than 1"};

Setting::Trait shown_as(const std::string& text) {
  return {text, text};
}

/// A file may have been edited between two runs, so its name comes with a short sum of its text.
Setting::Trait model_trait(const RunRecord& run) {
  const Settings& settings = run.settings;
  if (settings.model_text.empty()) return shown_as(settings.model);
  return {settings.model_text,
          fmt::format("{} #{:04x}", std::filesystem::path(settings.model).filename().string(),
                      stamped(0, settings.model_text) & 0xffff)};
}

Setting::Trait task_trait(const RunRecord& run) {
  const std::string text = run.task == Task::Regression ? "regression" : "classes";
  return {text, run.settings.target_kind == TargetKind::Automatic ? "" : text};
}

Setting::Trait pipeline_trait(const RunRecord& run) {
  const std::string& asked = run.settings.pipeline;
  const bool is_plain = asked == Settings::automatic && run.pipeline == Pipeline::Serial;
  return {asked, is_plain ? "" : std::string(to_text(run.pipeline))};
}

Setting::Trait cache_trait(const RunRecord& run) {
  const Index limit = run.settings.cache_limit;
  return shown_as(limit > 0 && has_cache(run.pipeline) ? "cache of " + bytes_text(limit) : "");
}

Setting::Trait resolution_trait(const RunRecord& run) {
  const Index side = run.settings.resolution;
  return shown_as(side > 0 ? fmt::format("{} px", side) : "");
}

Setting::Trait epsilon_trait(const RunRecord& run) {
  const double epsilon = run.settings.adam_epsilon;
  const bool is_default = epsilon == 0 || epsilon == OptimizerRule{}.epsilon;
  return shown_as(is_default ? "" : fmt::format("epsilon {}", epsilon));
}

}  // namespace

std::span<const Setting> all_settings() {
  using Group = Setting::Group;
  using Section = Setting::Section;
  using Kind = Setting::Kind;
  using Effect = Setting::Effect;
  // NOLINTNEXTLINE(modernize-avoid-c-arrays): its length is checked below.
  static const Setting rows[]{
      {.key = "model",
       .member = &Settings::model,
       .label = "Model",
       .group = Group::Model,
       .section = Section::Model,
       .help = "cnn (default), dcgan, mlp, tiny, resnet18, resnet50, efficientnet_b0, "
               "efficientnet_b3, gpt, vit, a .pt2 file from torch.export.save, or a model file",
       .value_name = "NAME|FILE",
       .own_trait = model_trait,
       .is_advanced = false},
      {.key = "model_text",
       .member = &Settings::model_text,
       .label = "Model file",
       .group = Group::Model,
       .section = Section::Model,
       .help = "What the model's file held when the run began",
       .kind = Kind::Internal,
       .effect = Effect::None,
       .is_advanced = false},
      {.key = "discriminator",
       .member = &Settings::discriminator,
       .label = "Discriminator",
       .group = Group::Model,
       .section = Section::Model,
       .help = "A .pt2 file that is a GAN's discriminator. The model, also a .pt2 file, is then "
               "its generator",
       .unset = "none",
       .kind = Kind::File},
      {.key = "width",
       .member = &Settings::width,
       .label = "Width",
       .group = Group::Model,
       .section = Section::Model,
       .help = "Channels or units of the first layer (default: the model's)",
       .details = "Wider layers do more arithmetic for each byte moved, which is where 16-bit "
                  "formats gain most on a GPU.",
       .unset = "default",
       .limits = whole(1, Settings::max_width),
       .swept = &Grid::widths},
      {.key = "depth",
       .member = &Settings::depth,
       .label = "Depth",
       .group = Group::Model,
       .section = Section::Model,
       .help = "Hidden layers of mlp, or blocks of gpt and vit (default 2)",
       .details =
           "Gradients shrink on the way back through many layers, until FP16 flushes them to zero.",
       .unset = "default",
       .limits = whole(1, Settings::max_depth)},
      {.key = "heads",
       .member = &Settings::heads,
       .label = "Heads",
       .group = Group::Model,
       .section = Section::Model,
       .help = "Attention heads of gpt and vit (default: one for each 16 of the width)",
       .unset = "default",
       .limits = whole(1, Settings::max_width),
       .caption = "{} heads"},
      {.key = "context",
       .member = &Settings::context,
       .label = "Context",
       .group = Group::Model,
       .section = Section::Model,
       .help = "Tokens in each sequence of gpt (default 64)",
       .details = "Explicit attention keeps a score for each pair of them.",
       .unset = "default",
       .limits = whole(1, Settings::max_width)},
      {.key = "patch",
       .member = &Settings::patch,
       .label = "Patch",
       .group = Group::Model,
       .section = Section::Model,
       .help = "Pixels on a side of each patch of vit (default 4)",
       .unset = "default",
       .limits = whole(1, 255)},
      {.key = "attention",
       .member = &Settings::attention,
       .label = "Attention",
       .group = Group::Model,
       .section = Section::Model,
       .help = "fused (default) keeps no scores. explicit stores and rounds them, so that probes "
               "see them",
       .details = "Explicit scores can overflow FP16, and fused ones cannot.",
       .titles = {"Fused", "Explicit"},
       .caption = "{} attention"},
      {.key = "data",
       .member = &Settings::data,
       .label = "Data",
       .group = Group::Model,
       .section = Section::Data,
       .help = "fashion-mnist (default, if installed), shapes, a folder of images or of IDX files, "
               "a CSV table, or a .safetensors file. For a model of tokens, fortunes (default) or "
               "a text file",
       .kind = Kind::File,
       .value_name = "NAME|PATH",
       .caption = "{}",
       .is_advanced = false},
      {.key = "labels",
       .member = &Settings::labels,
       .label = "Labels",
       .group = Group::Model,
       .section = Section::Data,
       .help = "A CSV of file names and labels, for images that are not in a folder for each class",
       .unset = "the folders' names",
       .kind = Kind::File,
       .is_advanced = false},
      {.key = "target",
       .member = &Settings::target,
       .label = "Target",
       .group = Group::Model,
       .section = Section::Data,
       .help = "The column to predict in a table or a labels file, by name or by number from 1 "
               "(default: target, label or class, or else a table's last column)",
       .unset = "label, or the last",
       .value_name = "COLUMN",
       .is_advanced = false},
      {.key = "task",
       .member = &Settings::target_kind,
       .label = "Task",
       .group = Group::Model,
       .section = Section::Data,
       .help =
           "Whether the target of a table or a labels file is a number or a class (default auto)",
       .details = "By default, text and up to 20 different whole numbers are classes.",
       .titles = {"Automatic", "Regression", "Classification"},
       .own_trait = task_trait,
       .is_advanced = false},
      {.key = "header",
       .member = &Settings::header,
       .label = "Header row",
       .group = Group::Model,
       .section = Section::Data,
       .help = "Whether the first row of a table or a labels file names its columns (default auto)",
       .titles = {"Automatic", "Yes", "No"},
       .caption = "header {}"},
      {.key = "missing",
       .member = &Settings::missing,
       .label = "Missing cells",
       .group = Group::Model,
       .section = Section::Data,
       .help = "What to do with missing cells: fill them (default), drop their rows, or refuse the "
               "table",
       .details = "A missing number becomes the median of the training rows, and missing text "
                  "becomes a category of its own. A row with no target is dropped.",
       .titles = {"Fill them", "Drop their rows", "Refuse the table"},
       .caption = "{} missing cells"},
      {.key = "ignore",
       .member = &Settings::ignore,
       .label = "Ignore columns",
       .group = Group::Model,
       .section = Section::Data,
       .help = "Columns of a table to leave out, by name or by number from 1",
       .unset = "none",
       .value_name = "A,B,...",
       .caption = "without {}"},
      {.key = "pipeline",
       .member = &Settings::pipeline,
       .label = "Pipeline",
       .group = Group::Input,
       .section = Section::Data,
       .help = "How batches are loaded: auto (default), serial, prefetch, cache-disk or cache-ram. "
               "With several, each precision runs in each",
       .details = "That separates the gain of a cache from the gain of a precision.",
       .value_name = "A,B,...",
       .swept = &Grid::pipelines,
       .own_trait = pipeline_trait},
      {.key = "cache_dir",
       .member = &Settings::cache_folder,
       .label = "Cache folder",
       .group = Group::Input,
       .section = Section::Data,
       .help = "The folder of cache-disk (default ~/.cache/mantissa/examples)",
       .details = "Its older caches are deleted to keep within the limit.",
       .unset = "~/.cache/mantissa",
       .kind = Kind::Folder,
       .effect = Effect::None},
      {.key = "cache_limit",
       .member = &Settings::cache_limit,
       .label = "Cache limit",
       .group = Group::Input,
       .section = Section::Data,
       .help =
           "The size limit of the cache's folder (default 10GiB), or of each run's cache in RAM",
       .details = "What does not fit is not cached.",
       .unset = "default",
       .limits = whole(1),
       .kind = Kind::Bytes,
       .own_trait = cache_trait},
      {.key = "resolution",
       .member = &Settings::resolution,
       .label = "Resolution",
       .group = Group::Model,
       .section = Section::Data,
       .help = "Images are resized to this many pixels a side (default 32)",
       .details = "Twice the resolution takes four times the activations and the arithmetic.",
       // A run on a table stores 0.
       .limits = {0, Settings::max_resolution, "a whole number from 1 to 8192"},
       .swept = &Grid::resolutions,
       .own_trait = resolution_trait,
       .is_advanced = false},
      {.key = "batch",
       .member = &Settings::batch,
       .label = "Batch",
       .group = Group::Training,
       .help = "The batch size (default 64)",
       .details = "Activations grow with it; weights and optimizer state do not.",
       .limits = whole(1, Settings::max_batch),
       .swept = &Grid::batches,
       .is_always_captioned = true,
       .is_advanced = false},
      {.key = "steps",
       .member = &Settings::steps,
       .label = "Number of steps",
       .group = Group::Training,
       .help = "Training steps in a run (default 400)",
       .limits = whole(1, Settings::max_steps),
       .effect = Effect::Comparable,
       .caption = "{} steps",
       .is_advanced = false},
      {.key = "epochs",
       .member = &Settings::epochs,
       .label = "Number of epochs",
       .group = Group::Training,
       .help = "Passes over the data, instead of --steps",
       .limits = whole(1, Settings::max_steps),
       .effect = Effect::None,
       .is_advanced = false},
      {.key = "optimizer",
       .member = &Settings::optimizer,
       .label = "Optimizer",
       .group = Group::Training,
       .help = "The optimizer (default adam)",
       .details = "Adam keeps two values for every weight; SGD keeps none, or one with momentum.",
       .titles = {"Adam", "SGD", "AdamW"},
       .caption = "{}",
       .is_always_captioned = true,
       .is_advanced = false},
      {.key = "lr",
       .member = &Settings::learning_rate,
       .label = "Learning rate",
       .group = Group::Training,
       .help = "The learning rate (default 1e-3; 2e-4 for a GAN with Adam)",
       .details =
           "Small updates are rounded away when the weights have 16 bits and no master copy.",
       .unset = "default",
       .limits = positive,
       .swept = &Grid::learning_rates,
       .caption = "lr {}",
       .is_advanced = false},
      {.key = "momentum",
       .member = &Settings::momentum,
       .label = "Momentum",
       .group = Group::Training,
       .help = "SGD's momentum (default 0)",
       .details = "0.9 is common.",
       .unset = "0",
       .limits = below_one,
       .optimizer = OptimizerKind::Sgd},
      {.key = "betas",
       .member = &Settings::betas,
       .label = "Betas",
       .group = Group::Training,
       .help = "Adam's two decay rates (default 0.9,0.999; 0.5,0.999 for a GAN)",
       .unset = "default",
       .value_name = "B1,B2",
       .optimizer = OptimizerKind::Adam},
      {.key = "adam_eps",
       .member = &Settings::adam_epsilon,
       .label = "Epsilon",
       .group = Group::Training,
       .help = "Adam's epsilon (default 1e-8)",
       .details = "It keeps Adam from dividing by zero. The default is itself zero in FP16; 1e-3 "
                  "lets pure FP16 train.",
       .unset = "1e-8",
       .limits = positive,
       .optimizer = OptimizerKind::Adam,
       .own_trait = epsilon_trait},
      {.key = "weight_decay",
       .member = &Settings::weight_decay,
       .label = "Weight decay",
       .group = Group::Training,
       .help = "An L2 penalty added to each gradient (default 0), or the decoupled decay of AdamW "
               "(default 0.01)",
       .unset = "default",
       .limits = zero_or_more},
      {.key = "decay",
       .member = &Settings::decay,
       .label = "Decay on",
       .group = Group::Training,
       .help = "What the weight decay applies to: all parameters (default), or only those of two "
               "or more dimensions",
       .details = "Transformers usually leave biases and norms out.",
       .titles = {"All", "Matrices"},
       .caption = "decay on {}"},
      {.key = "warmup",
       .member = &Settings::warmup,
       .label = "Warm-up",
       .group = Group::Training,
       .help = "Steps over which the learning rate rises linearly (default 0)",
       .unset = "none",
       .limits = whole(0, Settings::max_steps)},
      {.key = "schedule",
       .member = &Settings::schedule,
       .label = "Schedule",
       .group = Group::Training,
       .help = "How the learning rate falls to zero after the warm-up (default constant)",
       .titles = {"Constant", "Cosine", "Linear"},
       .caption = "{} schedule"},
      {.key = "clip_norm",
       .member = &Settings::clip_norm,
       .label = "Clip norm",
       .group = Group::Training,
       .help = "Clips the gradient's norm after unscaling, as clip_grad_norm_ does (default: no "
               "clipping)",
       .unset = "none",
       .limits = zero_or_more},
      {.key = "accumulate",
       .member = &Settings::accumulate,
       .label = "Accumulate",
       .group = Group::Training,
       .help = "Batches in each step. The step's loss and gradient are their means (default 1)",
       .details = "Activations are held for one batch at a time.",
       .limits = whole(1, Settings::max_accumulate)},
      {.key = "freeze",
       .member = &Settings::freeze,
       .label = "Freeze",
       .group = Group::Training,
       .section = Section::Model,
       .help = "Parameters that are not trained, as globs over their names, such as conv1.*,layer*",
       .details = "As in PyTorch, a frozen batch norm still updates its running statistics.",
       .unset = "none",
       .value_name = "PATTERN,..."},
      {.key = "recompute",
       .member = &Settings::recompute,
       .label = "Recompute",
       .group = Group::Training,
       .section = Section::Model,
       .help = "Activation checkpointing. With blocks, only each block's input is kept, and the "
               "block runs again in the backward pass",
       .titles = {"Nothing", "Blocks"}},
      {.key = "augment",
       .member = &Settings::augment,
       .label = "Augment",
       .group = Group::Training,
       .section = Section::Data,
       .help = "Mirrors half of the training images, or crops each from a copy that is padded by "
               "an eighth of its side, or both",
       .details = "Every run of a comparison sees the same flips and crops.",
       .unset = "none",
       .value_name = "flip,crop"},
      {.key = "loss",
       .member = &Settings::loss,
       .label = "Loss",
       .group = Group::Training,
       .help = "The loss on the logits (default: cross-entropy for labels, and mse for numbers)",
       .titles = {"Automatic", "Cross-entropy", "Binary cross-entropy", "Mean squared error", "L1"},
       .caption = "{} loss"},
      {.key = "label_smoothing",
       .member = &Settings::label_smoothing,
       .label = "Label smoothing",
       .group = Group::Training,
       .help = "The share of each target that is spread evenly over all classes (default 0)",
       .details = "It is the label_smoothing of PyTorch's CrossEntropyLoss. 0.1 is common.",
       .unset = "0",
       .limits = {0, 1, "a number from 0 to 1, like 0.1"}},
      {.key = "loss_scale",
       .member = &Settings::loss_scale,
       .label = "Loss scale",
       .group = Group::Training,
       .section = Section::Precisions,
       .help = "Replaces the loss scale of every recipe: dynamic, none, a number, or "
               "dynamic:INITIAL:INTERVAL",
       .details = "It multiplies the loss, to lift small gradients into FP16's range.",
       .unset = "per recipe",
       .value_name = "dynamic|none|X",
       .effect = Effect::Comparable},
      {.key = "rounding",
       .member = &Settings::rounding,
       .label = "Rounding",
       .group = Group::Training,
       .section = Section::Precisions,
       .help = "How low-precision weights are rounded after an update, in every recipe",
       .details =
           "With stochastic rounding, a small update still counts on average. Kahan summation "
           "keeps what was lost, and adds it later. A recipe that has it keeps it.",
       .titles = {"Per recipe", "To nearest", "Stochastic", "Kahan summation"},
       .effect = Effect::Comparable,
       .caption = "{} rounding"},
      {.key = "validation",
       .member = &Settings::validation,
       .label = "Validation",
       .group = Group::Training,
       .section = Section::Data,
       .help =
           "Hold out this many training examples, and evaluate on them instead of the test split",
       .unset = "none",
       .limits = whole(0),
       .caption = "{} held out for validation"},
      {.key = "eval_images",
       .member = &Settings::eval_images,
       .label = "Test images",
       .group = Group::Training,
       .section = Section::Data,
       .help = "Test examples to evaluate after the last step (default all; 2000 for a GAN; 0 for "
               "none)",
       .unset = "all",
       .limits = whole(0),
       .effect = Effect::None},
      {.key = "seed",
       .member = &Settings::seed,
       .label = "Seed",
       .group = Group::Training,
       .help = "Sets the initial weights, the order of the data and a GAN's noise (default 0)",
       .details = "Try another to see how much of a difference is chance.",
       .limits = whole(0),
       .effect = Effect::Seed,
       .is_always_captioned = true},
      {.key = "shuffle",
       .member = &Settings::shuffle,
       .label = "Order",
       .group = Group::Training,
       .section = Section::Data,
       .help = "Take the examples in their stored order, without shuffling",
       .details = "Every run of a comparison sees the same batches either way.",
       .option = "--no-shuffle",
       .titles = {"Shuffled", "As stored"},
       .caption = "unshuffled"},
      {.key = "pixel_range",
       .member = &Settings::pixel_range,
       .label = "Pixels",
       .group = Group::Model,
       .section = Section::Data,
       .help = "The range that pixels are scaled to: [-1, 1] (default) or [0, 1]",
       .titles = {"−1 to 1", "0 to 1"},
       .caption = "{} pixels"},
      {.key = "normalize",
       .member = &Settings::normalize,
       .label = "Normalise",
       .group = Group::Model,
       .section = Section::Data,
       .help = "How inputs are normalised (default: --pixel-range for images, and standardisation "
               "for tables). none keeps raw values",
       .details = "Write none, imagenet, or a mean and a standard deviation such as 0.5:0.25. For "
                  "images these apply to pixels from 0 to 1, as in torchvision.",
       .unset = "default",
       .value_name = "none|imagenet|MEAN:STD",
       .caption = "normalize {}"},
      {.key = "weights",
       .member = &Settings::weights,
       .label = "Weights",
       .group = Group::Model,
       .section = Section::Model,
       .help = "Initial weights: a safetensors file with PyTorch's names and layouts",
       .unset = "not pretrained",
       .kind = Kind::File,
       .is_advanced = false},
      {.key = "probe_every",
       .member = &Settings::probe_every,
       .label = "Probes",
       .group = Group::Training,
       .section = Section::Precisions,
       .help =
           "Probe every Nth step (default auto, a few steps of each run). With off, there are no "
           "probes, and no replays that test a finding",
       .unset = "automatic",
       .limits = whole(0, Settings::max_steps),
       .option = "--probes",
       .words = {{"auto", Settings::automatic_probes}, {"off", 0}},
       .effect = Effect::None},
      // A run's record has the device and the threads that it really had, and those are compared.
      {.key = "device",
       .member = &Settings::device,
       .label = "Device",
       .group = Group::Device,
       .section = Section::Device,
       .help =
           "auto (default) takes the first GPU that works, or else the CPU. cuda never falls back",
       .value_name = "auto|cpu|cuda[:N]",
       .effect = Effect::None,
       .is_advanced = false},
      {.key = "remote",
       .member = &Settings::remote,
       .label = "Machine",
       .group = Group::Device,
       .section = Section::Device,
       .help = "Train on that machine, through your ssh, and mirror the results here",
       .value_name = "HOST",
       .effect = Effect::None,
       .is_advanced = false},
      {.key = "remote_command",
       .member = &Settings::remote_command,
       .label = "Its mantissa-cli",
       .group = Group::Device,
       .section = Section::Device,
       .help = "The path of mantissa-cli on that machine, if it is not on the PATH there",
       .value_name = "PATH",
       .effect = Effect::None,
       .is_advanced = false},
      {.key = "gpu",
       .member = &Settings::gpu,
       .label = "Estimate for",
       .group = Group::Device,
       .section = Section::Device,
       .help = "A GPU to estimate speed for, such as gtx-1080-ti or a100-40",
       .details = "Where speed is only emulated, the Speed chart, findings and auto-tune use this "
                  "estimate.",
       .value_name = "NAME",
       .effect = Effect::None},
      {.key = "threads",
       .member = &Settings::threads,
       .label = "Threads",
       .group = Group::Device,
       .section = Section::Device,
       .help = "CPU threads (default: all usable cores). With a GPU, they only load data",
       .unset = "all cores",
       .limits = whole(1, Settings::max_threads),
       .effect = Effect::None},
      {.key = "cpu_bf16",
       .member = &Settings::cpu_bf16,
       .label = "BF16 on CPU",
       .group = Group::Device,
       .section = Section::Device,
       .help = "With auto, a CPU that has AVX512-BF16 multiplies BF16 natively. With emulated, "
               "it widens BF16 to FP32, as other CPUs do",
       .details = "The instruction takes subnormal numbers as zero, and adds products in pairs.",
       .titles = {"Native where possible", "Emulated"},
       .effect = Effect::None},
      {.key = "memory_limit",
       .member = &Settings::memory_limit,
       .label = "Memory limit",
       .group = Group::Device,
       .section = Section::Device,
       .help = "Refuse a run that needs more than this, such as 512MiB or 11GB, and name a batch "
               "that fits",
       .unset = "none",
       .limits = whole(1),
       .kind = Kind::Bytes,
       .effect = Effect::None}};
  static_assert(std::size(rows) == count_members(), "Every member of Settings needs a row.");
  return rows;
}

const Setting& setting_named(std::string_view key) {
  for (const Setting& setting : all_settings()) {
    if (setting.key == key) return setting;
  }
  throw std::logic_error(fmt::format("There is no setting {}.", key));
}

}  // namespace mantissa
