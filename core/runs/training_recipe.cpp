#include "core/runs/training_recipe.hpp"

#include <fmt/core.h>
#include <fnmatch.h>

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/data/classes.hpp"
#include "core/data/normalization.hpp"

namespace mantissa {
namespace {

std::vector<std::string> items_in(std::string_view list) {
  std::vector<std::string> items;
  for (const std::string_view item : split(list, ',')) {
    if (!trimmed(item).empty()) items.emplace_back(trimmed(item));
  }
  return items;
}

/// Empty for the default, which is the pixel range.
std::vector<PixelScale> pixel_scales_of(const Normalization& wanted) {
  if (wanted.kind == Normalization::Kind::None) return {{1, 0}};
  std::vector<PixelScale> scales;
  scales.reserve(wanted.means.size());
  for (std::size_t channel = 0; channel < wanted.means.size(); ++channel) {
    const double deviation = wanted.deviations[channel];
    scales.push_back({255 * deviation, -wanted.means[channel] / deviation});
  }
  return scales;
}

/// They may be copied from Python, with their brackets.
std::array<double, 2> parse_betas(const std::string& given) {
  std::string text = given;
  std::erase_if(text, [](char letter) { return letter == '(' || letter == ')'; });
  const std::vector<std::string> items = items_in(text);
  std::array<double, 2> betas{-1, -1};
  if (items.size() == 2)
    betas = {parse_double(items[0]).value_or(-1), parse_double(items[1]).value_or(-1)};
  if (std::all_of(betas.begin(), betas.end(), [](double beta) { return beta >= 0 && beta < 1; }))
    return betas;
  throw InputError(fmt::format(
      "The betas cannot be \"{}\". Use two numbers from 0 to below 1, like 0.9,0.95.", given));
}

Augmentation parse_augmentation(const std::string& given) {
  Augmentation augmentation;
  for (const std::string& item : items_in(lower_case(given))) {
    if (item != "flip" && item != "crop" && item != "none")
      throw InputError(
          fmt::format("There is no augmentation \"{}\". Use flip, crop, or flip,crop.", item));
    augmentation.flips |= item == "flip";
    augmentation.crops |= item == "crop";
  }
  return augmentation;
}

bool matches_glob(const std::string& pattern, const std::string& name) {
  return fnmatch(pattern.c_str(), name.c_str(), 0) == 0 ||
         fnmatch((pattern + ".*").c_str(), name.c_str(), 0) == 0;
}

}  // namespace

StepOptions step_options(const Settings& settings, Task task) {
  OptimizerRule rule{
      .kind = settings.optimizer,
      .beta1 = is_adam(settings.optimizer) ? traits_of(task).adam_beta1 : settings.momentum,
      .epsilon = settings.adam_epsilon,
      .weight_decay = settings.weight_decay.value_or(settings.default_weight_decay()),
      .clip_norm = settings.clip_norm};
  if (!settings.betas.empty())
    std::tie(rule.beta1, rule.beta2) = std::tuple_cat(parse_betas(settings.betas));
  return {.batch = settings.batch,
          .rule = rule,
          .pixel_range = settings.pixel_range,
          .seed = settings.seed,
          .label_smoothing = settings.label_smoothing,
          .normalization = pixel_scales_of(parse_normalization(settings.normalize)),
          .accumulate = settings.accumulate,
          .schedule = {settings.schedule, settings.warmup, settings.steps},
          .decay = settings.decay,
          .augmentation = parse_augmentation(settings.augment),
          .recompute = settings.recompute};
}

void tidy_lists(Settings& settings) {
  if (!settings.betas.empty()) {
    const auto [first, second] = parse_betas(settings.betas);
    settings.betas = fmt::format("{},{}", first, second);
  }
  const auto [flips, crops] = parse_augmentation(settings.augment);
  settings.augment =
      fmt::format("{}{}{}", flips ? "flip" : "", flips && crops ? "," : "", crops ? "crop" : "");
  settings.freeze = join(items_in(settings.freeze), ",");
}

void freeze(Model& model, std::string_view patterns) {
  for (const std::string& pattern : items_in(patterns)) {
    const auto matches = [&](const std::string& name) { return matches_glob(pattern, name); };
    std::vector<std::string> others;
    bool has_matched = false;
    for (Parameter& parameter : model.parameters) {
      if (!parameter.is_weight()) continue;
      const bool is_named =
          matches(parameter.name) ||
          std::any_of(parameter.other_names.begin(), parameter.other_names.end(), matches);
      parameter.is_frozen |= is_named;
      has_matched |= is_named;
      others.push_back(parameter.name);
    }
    if (has_matched) continue;
    throw InputError(
        fmt::format("--freeze {} matches no parameter. They are named {}; `mantissa-cli plan "
                    "--layers` lists the layers.",
                    pattern, some_of(others, 6)));
  }
}

}  // namespace mantissa
