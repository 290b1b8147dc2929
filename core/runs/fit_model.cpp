#include "core/runs/fit_model.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/data/normalization.hpp"
#include "core/graph/ops/transformer.hpp"
#include "core/runs/training_recipe.hpp"

namespace mantissa {
namespace {

template <class... Arguments>
void need(bool holds, fmt::format_string<Arguments...> message, Arguments&&... arguments) {
  if (!holds) throw InputError(fmt::format(message, std::forward<Arguments>(arguments)...));
}

/// As in `(N, 3, 32, 32)`.
std::string python_shape(const Dims& dims, std::string_view batch = "N") {
  return fmt::format("({}{}{})", batch, dims.size() > 1 ? ", " : ",",
                     fmt::join(std::span(dims).subspan(1), ", "));
}

Dims without_ones(Dims dims) {
  dims.front() = 1;
  std::erase(dims, 1);
  return dims;
}

void fit_normalization(Settings& settings, Index channels) {
  // Grey pixels take the averages of ImageNet's three channels.
  if (channels == 1 && lower_case(trimmed(settings.normalize)) == "imagenet")
    settings.normalize = "0.449:0.226";
  const Normalization wanted = parse_normalization(settings.normalize);
  wanted.check_count(channels, "channel");
  need(wanted.means.size() <= 1 || channels == 3,
       "Only RGB images can be normalised by channel. Give --normalize one mean and one "
       "standard deviation.");
}

/// The default resolution gives way to the one that an imported model was exported at.
void fit_resolution(const ModelEntry& entry, Settings& settings) {
  if (entry.is_imported()) {
    need(settings.resolution == entry.input[2] || settings.resolution == Settings{}.resolution,
         "{0} was exported for images of {1} px. Leave out --resolution, or export it with another "
         "example:\n  example = torch.randn(2, {2}, {3}, {3})",
         entry.title, entry.input[2], entry.input[1], settings.resolution);
    settings.resolution = entry.input[2];
  }
  need(settings.resolution >= 1 && settings.resolution <= Settings::max_resolution,
       "The resolution cannot be {}. Use 1 to {}.", settings.resolution, Settings::max_resolution);
}

/// One example, as the model will get it.
ExampleTensor inputs_of(const ModelEntry& entry, Settings& settings, const DataInfo& data) {
  if (!data.has_pixels()) settings.resolution = 0;
  if (data.tensors) return data.tensors->inputs;
  const bool repeats = !data.is_table && data.channels == 1;
  need(entry.channels == 0 || entry.channels == data.channels || repeats,
       "{} takes {} channels, but the data has {}. Use other data, or another model.", entry.name,
       entry.channels, data.channels);
  if (data.is_table) return {{1, data.channels}, DType::F64};
  const Index channels = std::max(entry.channels, data.channels);
  fit_resolution(entry, settings);
  fit_normalization(settings, channels);
  return {{1, channels, settings.resolution, settings.resolution}, DType::U8};
}

void check_inputs(const ModelEntry& entry, const DataInfo& data, const ExampleTensor& inputs) {
  const Dims& own = inputs.dims;
  if (entry.is_imported() && own != entry.input) {
    const bool is_channels_last = own.size() == 4 && Dims{1, own[3], own[1], own[2]} == entry.input;
    std::string line = fmt::format(
        "example = {}{}", entry.takes == Takes::Text ? "torch.randint(2, " : "torch.randn",
        python_shape(own, "2") + (entry.takes == Takes::Text ? ")" : ""));
    const bool reshapes = data.tensors && numel(own) == numel(entry.input);
    if (reshapes)
      line = is_channels_last ? "inputs = inputs.permute(0, 3, 1, 2).contiguous()"
                              : "inputs = inputs.reshape" + python_shape(entry.input, "-1");
    throw InputError(
        fmt::format("{} takes inputs of {}, but those of {} are {}. {}:\n  {}", entry.title,
                    python_shape(entry.input), data.name, python_shape(own),
                    reshapes ? "Save them in its shape"
                             : "Use other data, or export it with an example of this shape",
                    line));
  }
  need(entry.takes != Takes::Text ||
           (inputs.type == DType::I32 && (entry.is_imported() || own.size() == 2)),
       "{} takes integer tokens, but the inputs of {} are {} of {}. Save them as integers:\n  "
       "inputs = inputs.long()",
       entry.title, data.name, to_text(inputs.type), python_shape(own));
  need(entry.is_imported() || (own.size() >= 2 && own.size() <= 4),
       "{} cannot take the inputs of {}, which are {}. Save them as (N, features) or (N, C, H, W).",
       entry.title, data.name, python_shape(own));
}

/// Against each table that the input itself indexes.
void check_tokens(const Model& model, const DataInfo& data, const ExampleTensor& inputs) {
  const Graph& graph = model.networks.front().graph;
  std::vector<bool> is_input(graph.values.size());
  is_input[graph.inputs.front()] = true;
  for (const Node& node : graph.nodes) {
    if (node.op->is_view()) is_input[node.outputs[0]] = is_input[node.inputs[0]];
    if (node.as<ops::Embedding>() == nullptr || !is_input[node.inputs[1]]) continue;
    const Index rows = graph[node.inputs[0]].dims[0];
    need(inputs.min >= 0 && inputs.max < static_cast<double>(rows),
         "The tokens of {} run from {} to {}, but {} has rows for 0 to {}. Use the model's own "
         "tokenizer, or give it a larger table:\n  nn.Embedding({}, width)",
         data.name, inputs.min, inputs.max, node.label, rows - 1, inputs.max + 1);
  }
}

/// The outputs that a model file's last layer needs. Zero stands for one number.
Index outputs_for(const ModelEntry& entry, const DataInfo& data, LossKind loss) {
  if (!data.tensors) return loss == LossKind::CrossEntropy ? data.classes : 0;
  const auto& [inputs, targets, is_text] = *data.tensors;
  if (loss != LossKind::CrossEntropy)
    return targets.dims[targets.dims.size() == 4 ? 1 : targets.dims.size() - 1];
  const double most =
      entry.takes == Takes::Text ? std::max({255.0, inputs.max, targets.max}) : targets.max;
  return static_cast<Index>(std::clamp(most, 1.0, 0x1p24)) + 1;
}

void check_labels(const Dims& output, const DataInfo& data) {
  const ExampleTensor targets = data.targets();
  need(targets.type == DType::I32,
       "Cross-entropy takes class numbers, but the targets of {} are floating point. Use --loss "
       "mse, l1 or bce, or save them as integers:\n  targets = targets.long()  # or "
       "targets.argmax(-1), if they are one-hot",
       data.name);
  need(output.size() > 1 && output[class_axis(output)] > 1,
       "Cross-entropy needs an output for each class, but the model gives {}. For one logit, use "
       "--loss bce.",
       python_shape(output));
  Dims wanted = output;
  const Index classes = output[class_axis(output)];
  wanted.erase(wanted.begin() + static_cast<Index>(class_axis(output)));
  need(without_ones(wanted) == without_ones(targets.dims),
       "The model gives logits of {}, so cross-entropy needs targets of {}, but those of {} are "
       "{}. Save one label for each row of logits:\n  targets = targets.reshape{}",
       python_shape(output), python_shape(wanted), data.name, python_shape(targets.dims),
       python_shape(wanted, "-1"));
  need(targets.min >= 0,
       "The labels of {} start at {}. They must count from 0, with -100 for one to ignore:\n  "
       "targets = targets.masked_fill(targets < 0, -100)",
       data.name, targets.min);
  need(targets.max < static_cast<double>(classes),
       "The labels of {} run from {} to {}, but the model has only {} outputs, for the labels 0 to "
       "{}. {}",
       data.name, targets.min, targets.max, classes, classes - 1,
       targets.min == 1 && targets.max == static_cast<double>(classes)
           ? "Count them from 0:\n  targets = targets - 1"
           : fmt::format(
                 "Choose the data that it was made for. Or give its last layer one for each class, "
                 "and export it again, as in:\n"
                 "  model.fc = torch.nn.Linear(model.fc.in_features, {})",
                 targets.max + 1));
}

void check_values(const Dims& output, const DataInfo& data, LossKind loss) {
  const ExampleTensor targets = data.targets();
  const std::string_view name = names_of(loss).at(static_cast<std::size_t>(loss));
  need(data.tensors || data.classes == 0 || loss == LossKind::BinaryCrossEntropy,
       "The loss {} needs numbers as targets, but {} has classes. Leave out --loss, or use --task "
       "regression.",
       name, data.name);
  need(without_ones(output) == without_ones(targets.dims),
       "The loss {} needs targets of the model's output shape, {}, but those of {} are {}. Change "
       "the model's last layer, or save them in that shape:\n  targets = targets.reshape{}",
       name, python_shape(output), data.name, python_shape(targets.dims),
       python_shape(output, "-1"));
  need(loss != LossKind::BinaryCrossEntropy ||
           (targets.min >= 0 && targets.max <= 1 && !targets.has_ignored_labels),
       "The loss bce needs two classes, or targets from 0 to 1, but {} has others. Use another "
       "loss, or scale them:\n  targets = (targets > 0).float()",
       data.name);
}

void set_loss(Model& model, LossKind loss, const ExampleTensor& targets, bool is_text) {
  const bool classifies = loss == LossKind::CrossEntropy || loss == LossKind::BinaryCrossEntropy;
  model.task = is_text ? Task::Language : classifies ? Task::Classification : Task::Regression;
  model.loss = loss;
  model.target = targets.dims;
  model.target_type = targets.type;
}

ModelOptions options_for(const Settings& settings, const ExampleTensor& inputs) {
  return {.input = inputs.dims,
          .width = settings.width,
          .depth = settings.depth,
          .input_type = inputs.type,
          .heads = settings.heads,
          .patch = settings.patch,
          .attention_is_explicit = settings.attention == AttentionKind::Explicit};
}

}  // namespace

Model model_for(const ModelEntry& entry, Settings& settings, const DataInfo& data) {
  const ExampleTensor inputs = inputs_of(entry, settings, data);
  const ExampleTensor targets = data.targets();
  check_inputs(entry, data, inputs);
  need(!settings.loss || !entry.is_gan, "A GAN has its own losses. Leave out --loss.");
  need(settings.augment.empty() || (inputs.dims.size() == 4 && targets.dims.size() < 3),
       "--augment needs images whose targets stay the same when they move, and {} is not that. "
       "Leave it out, or augment the data before you save it.",
       data.name);
  const bool has_labels = targets.type == DType::I32 && (data.tensors || data.classes > 0);
  LossKind loss =
      settings.loss.value_or(has_labels ? LossKind::CrossEntropy : LossKind::SquaredError);
  ModelOptions options = options_for(settings, inputs);
  options.classes = outputs_for(entry, data, loss);
  options.has_any_output = targets.dims.size() > 2 || entry.takes == Takes::Text;
  Model model = build_model(entry, options);
  freeze(model, settings.freeze);
  if (entry.is_gan) return model;

  const Dims& output = model.networks.front().output();
  const bool has_one_logit =
      has_labels && targets.max <= 1 && without_ones(output) == without_ones(targets.dims);
  if (!settings.loss && entry.is_imported() && has_one_logit) loss = LossKind::BinaryCrossEntropy;
  // A plan may be for a number of classes that no data has.
  if (entry.is_imported() || data.tensors || settings.loss)
    loss == LossKind::CrossEntropy ? check_labels(output, data) : check_values(output, data, loss);
  if (model.takes_tokens) check_tokens(model, data, inputs);
  set_loss(model, loss, has_labels || data.tensors ? targets : ExampleTensor{{1, 1}, DType::F64},
           data.is_text());
  return model;
}

Model imported_model_without_data(const ModelEntry& entry, Settings& settings) {
  if (entry.takes == Takes::Images) fit_resolution(entry, settings);
  if (entry.takes != Takes::Images) settings.resolution = 0;
  const DType floats = entry.takes == Takes::Images ? DType::U8 : DType::F32;
  Model model = build_model(
      entry,
      options_for(settings, {entry.input, entry.takes == Takes::Text ? DType::I32 : floats}));
  freeze(model, settings.freeze);
  if (entry.is_gan) return model;
  Dims targets = with_batch(model.networks.front().output(), 1);
  const std::size_t axis = class_axis(targets);
  const LossKind loss =
      settings.loss.value_or(targets[axis] > 1 ? LossKind::CrossEntropy : LossKind::SquaredError);
  if (loss == LossKind::CrossEntropy) targets[axis] = 1;
  set_loss(model, loss, {targets, loss == LossKind::CrossEntropy ? DType::I32 : DType::F32}, false);
  return model;
}

}  // namespace mantissa
