#include "core/planner/capacity_text.hpp"

#include <fmt/core.h>

#include "core/base/text.hpp"
#include "core/planner/break_even.hpp"
#include "core/planner/operand_cost.hpp"
#include "core/runs/measured_speed.hpp"
#include "core/runs/settings_table.hpp"

namespace mantissa {
namespace {

std::string flops_text(double flops) {
  constexpr std::array prefixes{"", " k", " M", " G", " T", " P"};
  std::size_t prefix = 0;
  for (; flops >= 999.5 && prefix + 1 < prefixes.size(); ++prefix) flops /= 1000;
  return fmt::format("{:.3g}{}", flops, prefixes.at(prefix));
}

std::string batch_text(Index batch) {
  if (batch == 0) return "none";
  return with_commas(batch) + (batch == Settings::max_batch ? " or more" : "");
}

std::string size_text(Index bytes) {
  return bytes == 0 ? "–" : bytes_text(bytes);
}

std::string_view framework_title(const Capacity& capacity) {
  return capacity.is_for_pytorch() ? "PyTorch" : "Mantissa";
}

std::string row_title(const RecipeCapacity& each, const Capacity& capacity) {
  return each.other ? fmt::format("{} in {}", each.recipe.title, framework_title(capacity))
                    : each.recipe.title;
}

std::string memory_sentence(const CapacityPlan& plan, const Capacity& capacity) {
  const std::string reserve = bytes_text(capacity.reserve);
  if (!capacity.is_for_pytorch()) {
    return fmt::format(
        "Mantissa's memory is its own plan for {}; its recommended batch leaves {} free.",
        plan.gpu ? "that GPU" : plan.device, reserve);
  }
  const AdamImpl form = plan.options.adam_impl;
  return fmt::format(
      "Eager PyTorch's memory is estimated, with the optimizer's {} form and without context or "
      "workspace; its recommended batch leaves {} free.",
      form == AdamImpl::Single ? "single-tensor"
                               : names_of(form).at(static_cast<std::size_t>(form)),
      reserve);
}

/// Empty if the settings' batch fits in every framework that was planned.
std::string misfit_sentence(const CapacityPlan& plan, const RecipeCapacity& each) {
  std::vector<std::string> too_small;
  for (const Capacity& capacity : each.frameworks()) {
    if (capacity.memory.total() > plan.memory) too_small.emplace_back(framework_title(capacity));
  }
  if (too_small.empty()) return {};
  return fmt::format("A batch of {} does not fit{}.", plan.settings.batch,
                     each.other ? " in " + join(too_small, " or ") : "");
}

/// A batch that is a little too large may yet fit, as with another optimizer, so it gets a speed.
std::string speed_cell(const CapacityPlan& plan, const RecipeCapacity& each,
                       const Capacity& capacity) {
  const Index excess = capacity.memory.total() - plan.memory;
  if (!each.speed || !capacity.is_for_pytorch() || excess > plan.memory / 4) return "–";
  return range_text(*each.speed, static_cast<double>(std::max<Index>(1, plan.example_tokens))) +
         (excess > 0 ? " if it fit" : "");
}

/// Whether a recipe in FP8 or FP4 pays. Empty for any other.
std::string gain_sentence(const RecipeCapacity& each, const GpuSpec& gpu) {
  if (!each.speed_over_bf16) return {};
  const double gain = *each.speed_over_bf16;
  std::string text = fmt::format("It is estimated to be {} BF16, at {:.2f} times its speed.",
                                 gain > 1.05   ? "faster than"
                                 : gain < 0.95 ? "slower than"
                                               : "about as fast as",
                                 gain);
  if (each.padded_layers > 0 && packed_matmul(each.recipe, gpu).tflops > 0) {
    text += fmt::format(" That needs the sizes of {} padded to multiples of {}.",
                        counted(each.padded_layers, "linear layer"), size_multiple(each.recipe));
  }
  return text;
}

/// Empty unless the GPU multiplies the recipe's operands in FP8 or FP4.
std::string break_even_sentence(const Recipe& recipe, const GpuSpec& gpu, LinearSize size) {
  if (packed_matmul(recipe, gpu).tflops == 0) return {};
  const auto compiled = break_even_width(recipe, gpu, size.rows, Execution::Compiled);
  const auto eager = break_even_width(recipe, gpu, size.rows, Execution::Eager);
  const auto from = [](std::optional<Index> width) {
    return width ? "from a width of " + with_commas(*width)
                 : "at no width up to " + with_commas(max_break_even_width);
  };
  return fmt::format(
      "On its own, with {} rows, a linear layer is estimated to beat BF16 {}. This model's layers "
      "count as {} wide.",
      with_commas(size.rows),
      compiled == eager ? from(eager) + ", compiled or eager"
                        : from(compiled) + " when compiled, and " + from(eager) + " in eager mode",
      with_commas(size.width));
}

}  // namespace

std::string with_commas(Index count) {
  std::string digits = std::to_string(count);
  for (Index place = std::ssize(digits) - 3; place > 0; place -= 3) digits.insert(place, 1, ',');
  return digits;
}

TextTable capacity_table(const CapacityPlan& plan) {
  TextTable table{
      {"Recipe", fmt::format("Memory at {}", plan.settings.batch), "Largest batch", "Recommended"}};
  if (plan.gpu)
    table[0].emplace_back(plan.example_tokens > 0         ? "Tokens/s, estimated"
                          : plan.settings.resolution == 0 ? "Rows/s, estimated"
                                                          : "Images/s, estimated");
  for (const RecipeCapacity& each : plan.recipes) {
    for (const Capacity& capacity : each.frameworks()) {
      table.push_back({row_title(each, capacity), bytes_text(capacity.memory.total()),
                       batch_text(capacity.max_batch), batch_text(capacity.recommended_batch)});
      if (plan.gpu) table.back().push_back(speed_cell(plan, each, capacity));
    }
  }
  return table;
}

TextTable breakdown_table(const CapacityPlan& plan) {
  TextTable table{{"Recipe", "Weights", "Master copy", "Gradients", "Optimizer state",
                   "Activations", "Workspace"}};
  for (const RecipeCapacity& each : plan.recipes) {
    for (const Capacity& capacity : each.frameworks()) {
      table.push_back({row_title(each, capacity)});
      for (const Index bytes : capacity.memory.bytes) table.back().push_back(size_text(bytes));
    }
  }
  return table;
}

TextTable layer_table(const CapacityPlan& plan) {
  TextTable table{{"Layer, in " + plan.recipes.front().recipe.title, "Output", "Parameters",
                   "Forward FLOPs", "Weights' size",
                   fmt::format("Output's size at {}", plan.settings.batch)}};
  const auto add = [&](const LayerCost& cost, const std::string& shape) {
    table.push_back({cost.name, shape, cost.parameters > 0 ? with_commas(cost.parameters) : "–",
                     flops_text(cost.flops), size_text(cost.weight_bytes),
                     size_text(cost.output_bytes)});
  };
  LayerCost total{"Total"};
  for (const LayerCost& cost : plan.layers) {
    add(cost, example_text(cost.output));
    total.parameters += cost.parameters;
    total.flops += cost.flops;
    total.weight_bytes += cost.weight_bytes;
    total.output_bytes += cost.output_bytes;
  }
  add(total, "");
  return table;
}

std::string room_text(const CapacityPlan& plan) {
  const std::string size = bytes_text(plan.memory);
  if (plan.gpu) return size + " on " + plan.gpu->title;
  const bool is_given = plan.options.memory > 0 || plan.settings.memory_limit > 0;
  return is_given ? size : size + " free on " + plan.device;
}

std::string caption_for(const CapacityPlan& plan) {
  const Settings& settings = plan.settings;
  std::string text = fmt::format(
      "{} with {} weights, input {}{}, {}, batch {}, in {}.",
      std::filesystem::path(settings.model).filename().string(), with_commas(plan.parameters),
      example_text(plan.input), plan.classes > 0 ? fmt::format(", {} classes", plan.classes) : "",
      setting_named("optimizer").titles.at(static_cast<std::size_t>(settings.optimizer)),
      settings.batch, room_text(plan));
  for (const Capacity& capacity : plan.recipes.front().frameworks())
    text += " " + memory_sentence(plan, capacity);
  if (!plan.gpu) return text;
  text += fmt::format(" Speed is estimated for {} in {}.", pytorch_title(plan.options.execution),
                      plan.options.layout == ImageLayout::Nchw ? "NCHW" : "NHWC (channels last)");
  return plan.gpu->note.empty() ? text : text + " A note on this GPU: " + plan.gpu->note;
}

std::vector<SpeedCase> speed_cases(const CapacityPlan& plan) {
  std::vector<SpeedCase> cases;
  cases.reserve(plan.recipes.size());
  for (const RecipeCapacity& each : plan.recipes)
    cases.emplace_back(plan.settings, plan.parameters, each.recipe);
  return cases;
}

std::vector<std::string> notes_on(const CapacityPlan& plan) {
  std::vector<std::string> notes;
  for (const RecipeCapacity& each : plan.recipes) {
    std::vector sentences{misfit_sentence(plan, each)};
    if (plan.gpu) sentences.push_back(gain_sentence(each, *plan.gpu));
    if (each.speed && plan.gpu)
      sentences.push_back(explain_speed(*each.speed, each.recipe, *plan.gpu));
    if (plan.gpu && plan.linear)
      sentences.push_back(break_even_sentence(each.recipe, *plan.gpu, *plan.linear));
    std::erase(sentences, "");
    if (!sentences.empty()) notes.push_back(each.recipe.title + ": " + join(sentences, " "));
  }
  if (std::string note = MeasuredSpeeds().note_on(speed_cases(plan)); !note.empty())
    notes.push_back(std::move(note));
  return notes;
}

}  // namespace mantissa
