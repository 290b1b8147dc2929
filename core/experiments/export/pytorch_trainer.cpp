#include <fmt/core.h>

#include <limits>

#include "core/base/text.hpp"
#include "core/compile/passes.hpp"
#include "core/experiments/export/python_text.hpp"
#include "core/experiments/export/pytorch_parts.hpp"

namespace mantissa {
namespace {

std::string torch_type(Format format) {
  return fmt::format("torch.{}", python_type(format));
}

/// The format of the tensor that the optimizer updates, for a parameter that is stored so.
Format updated_format(const Recipe& own, Format stored) {
  return own.master_copy && !holds(stored, Format::FP32) ? Format::FP32 : stored;
}

/// `torch.optim` keeps its state in the weights' type and rounds to nearest, and `GradScaler` does
/// not unscale 16-bit gradients.
bool torch_can_update(const Recipe& own, Format stored) {
  const Format updated = updated_format(own, stored);
  const bool is_plain = own.rounding == Rounding::Nearest && own.loss_scale.mode == ScaleMode::None;
  return own.optimizer == updated && (holds(updated, Format::FP32) || is_plain);
}

/// TF32 is one switch for the whole model, and autocast only casts to 16 bits.
bool torch_can_multiply(const Recipe& own, bool uses_tf32) {
  const Format type = own.activations;
  return own.compute_format == (uses_tf32 && type == Format::FP32 ? Format::TF32 : type) &&
         own.gradient_compute_format == own.compute_format && !own.scaled_operands &&
         is_storable(own.weights) && (own.weights == type || !holds(type, Format::FP32));
}

/// What one recipe needs of PyTorch for one model.
struct TorchNeeds {
  TorchNeeds(const Model& model, const Recipe& recipe) {
    uses_tf32 = recipe.compute_format == Format::TF32;
    for (const LayerFormat& each : recipe.layers) uses_tf32 |= each.format == Format::TF32;
    for (const Layer& layer : model.layers) {
      const Recipe own = recipe.for_layer(layer.key());
      is_emulated |= !is_storable(own.activations);
      if (layer.parameters.empty()) continue;
      const Format stored = model.is_matmul(layer) ? own.weights : own.norm;
      is_emulated |= model.is_matmul(layer)
                         ? !torch_can_multiply(own, uses_tf32)
                         : !holds(stored, Format::FP32) && stored != own.activations;
      is_emulated |= !torch_can_update(own, stored);
      rounds_updates |=
          own.optimizer != Format::FP32 || updated_format(own, stored) != Format::FP32;
      has_masters |= updated_format(own, stored) != stored;
      mixes_weights |= stored != recipe.weights;
    }
  }

  bool is_emulated = false;
  bool uses_tf32 = false;
  bool rounds_updates = false;
  bool has_masters = false;
  bool mixes_weights = false;
};

std::string optimizer_code(const OptimizerRule& rule, std::string_view parameters, bool rounds) {
  const bool uses_adam = is_adam(rule.kind);
  return fmt::format(
      "self.optimizer = {}(\n            {}, lr=LEARNING_RATE, {}{}\n        )",
      rounds      ? "RoundingOptimizer"
      : uses_adam ? "torch.optim.Adam"
                  : "torch.optim.SGD",
      parameters,
      uses_adam ? fmt::format("betas=({}, {}), eps={}", rule.beta1, rule.beta2, rule.epsilon)
                : fmt::format("momentum={}", rule.beta1),
      rule.weight_decay > 0 ? fmt::format(", weight_decay={}", rule.weight_decay) : "");
}

std::string format_code(Format format) {
  const FormatInfo& own = info(format);
  return fmt::format("{} = Format({}, {}, largest={}{}{})\n", own.title(), own.exponent_bits,
                     own.mantissa_bits, exact_text(own.largest),
                     own.saturates ? ", saturates=True" : "",
                     own.ties_away ? ", ties_away=True" : "");
}

/// Writes one recipe as a class.
class TrainerWriter {
 public:
  TrainerWriter(const Resolved& resolved, const Recipe& recipe, Script& script)
      : recipe_(recipe),
        rule_(step_options(resolved.settings, resolved.model.task).rule),
        needs_(resolved.model, recipe),
        script_(script) {}

  void write(std::string_view class_name) && {
    const std::string_view tf32 = python_bool(needs_.uses_tf32 && !needs_.is_emulated);
    setup_ = {"self.device = torch.device(device)",
              fmt::format("torch.backends.cuda.matmul.allow_tf32 = {}", tf32),
              fmt::format("torch.backends.cudnn.allow_tf32 = {}", tf32)};
    needs_.is_emulated ? set_up_emulation() : set_up_types();
    set_up_scaler();
    std::string formats;
    for (const Format format : formats_) formats += format_code(format);
    if (!formats.empty()) script_.add(formats);
    constexpr std::string_view next = "\n        ";
    script_.add(fmt::format(
        "class {}:\n{}    title = {}\n\n"
        "    def __init__(self, model: Network, device: str) -> None:\n        {}\n\n"
        "    def forward(self, inputs: torch.Tensor) -> torch.Tensor:\n        {}\n\n"
        "    def update(self, loss: torch.Tensor) -> None:\n        {}",
        class_name,
        needs_.is_emulated
            ? "    \"\"\"PyTorch has no such mix of formats, so this emulates it.\"\"\"\n\n"
            : "",
        python_string(recipe_.title), join(setup_, next), join(forward_lines(), next),
        join(update_lines(), next)));
  }

 private:
  bool scales() const { return recipe_.loss_scale.mode != ScaleMode::None; }
  bool has_masters() const { return needs_.has_masters && !needs_.is_emulated; }

  void set_up_types() {
    if (needs_.mixes_weights || !recipe_.layers.empty()) script_.include("layer_types");
    if (has_masters()) {
      setup_.emplace_back("# The optimizer updates these FP32 master weights.");
      setup_.emplace_back(
          "self.masters = [p.detach().to(device, torch.float32, copy=True) for p in "
          "model.parameters()]");
    }
    std::vector<std::string> raised;
    std::vector<std::string> types;
    for (const LayerFormat& each : recipe_.layers) {
      const Recipe own = recipe_.for_layer(each.layer);
      if (own.weights != recipe_.weights || own.norm != recipe_.norm) raised.push_back(each.layer);
      types.push_back(python_string(each.layer) + ": " + torch_type(own.activations));
    }
    if (needs_.mixes_weights) {
      setup_.emplace_back("self.model = model.to(device)");
      setup_.push_back(fmt::format("store_in(model, weights={}, norm={}{})",
                                   torch_type(recipe_.weights), torch_type(recipe_.norm),
                                   raised.empty() ? "" : ", in_fp32=" + python_strings(raised)));
      if (has_masters()) {
        setup_.emplace_back(
            "for place, weight in enumerate(model.parameters()):\n"
            "            if weight.dtype == torch.float32:  # It is its own master.\n"
            "                self.masters[place] = weight");
      }
    } else {
      setup_.push_back(
          fmt::format("self.model = model.to(device, {})", torch_type(recipe_.weights)));
    }
    if (!types.empty()) {
      setup_.push_back(fmt::format("compute_in(model, {}, {})", torch_type(recipe_.activations),
                                   python_list(types, "{}")));
    }
    setup_.push_back(
        optimizer_code(rule_, has_masters() ? "self.masters" : "model.parameters()", false));
  }

  void set_up_emulation() {
    script_.include(needs_.rounds_updates ? "rounding_optimizer" : "emulation");
    setup_.emplace_back("self.model = model.to(device, torch.float32)");
    setup_.push_back("formats = " + layer_formats_code(recipe_));
    setup_.emplace_back("by_layer: dict[str, LayerFormats] = {}");
    for (const LayerFormat& each : recipe_.layers) {
      setup_.push_back(fmt::format("by_layer[{}] = {}", python_string(each.layer),
                                   layer_formats_code(recipe_.for_layer(each.layer))));
    }
    setup_.emplace_back("groups = emulate(model, formats, by_layer)");
    setup_.push_back(optimizer_code(rule_, "groups", needs_.rounds_updates));
  }

  std::string layer_formats_code(const Recipe& own) {
    const auto named = [&](Format format) { return info(*formats_.insert(format).first).title(); };
    return fmt::format(
        "LayerFormats(\n"
        "            weights={}, batch_norm={}, activations={}, optimizer_state={},\n"
        "            operands={}, gradient_operands={}, sums={}, scaled_operands={},\n"
        "            master_copy={}, stochastic_rounding={},\n        )",
        named(own.weights), named(own.norm), named(own.activations), named(own.optimizer),
        named(own.compute_format), named(own.gradient_compute_format),
        named(format_of(storage_of(kernel_format(own)))), python_bool(own.scaled_operands),
        python_bool(own.master_copy), python_bool(own.rounding == Rounding::Stochastic));
  }

  void set_up_scaler() {
    if (!scales()) return;
    const LossScale& scale = recipe_.loss_scale;
    // GradScaler counts its steps in 32 bits.
    const double interval = std::min<double>(std::ceil(scale.growth_interval),
                                             std::numeric_limits<std::int32_t>::max());
    setup_.push_back(fmt::format(
        "self.scaler = torch.amp.GradScaler(\n            self.device.type, init_scale={:#}, "
        "growth_interval={:.0f}\n        )",
        scale.initial, interval));
  }

  std::vector<std::string> forward_lines() const {
    const bool casts_by_layer = needs_.is_emulated || !recipe_.layers.empty();
    const Format wide = recipe_.weights == Format::FP64 ? Format::FP64 : Format::FP32;
    const bool autocasts = !casts_by_layer && recipe_.activations != recipe_.weights;
    const Format input = casts_by_layer ? wide : recipe_.activations;
    std::vector lines{fmt::format("inputs = inputs.to(self.device, {})", torch_type(input))};
    if (autocasts)
      lines.push_back(fmt::format("with torch.autocast(self.device.type, dtype={}):",
                                  torch_type(recipe_.activations)));
    lines.push_back(fmt::format("{}return self.model(inputs){}", autocasts ? "    " : "",
                                wide == Format::FP64 ? "" : ".float()"));
    return lines;
  }

  std::vector<std::string> update_lines() const {
    constexpr std::string_view pairs =
        "for master, weight in zip(self.masters, self.model.parameters(), strict=True):\n"
        "            ";
    const LossScale& scale = recipe_.loss_scale;
    std::vector<std::string> lines{scales() ? "self.scaler.scale(loss).backward()"
                                            : "loss.backward()"};
    if (has_masters()) lines.push_back(fmt::format("{}master.grad = weight.grad.float()", pairs));
    lines.emplace_back(scales() ? "self.scaler.step(self.optimizer)" : "self.optimizer.step()");
    if (scales()) {
      lines.push_back(fmt::format("self.scaler.update({})", scale.mode == ScaleMode::Static
                                                                ? fmt::format("{:#}", scale.initial)
                                                                : ""));
    }
    if (has_masters()) {
      lines.push_back(fmt::format("{}weight.detach().copy_(master)", pairs));
      lines.emplace_back("self.model.zero_grad()");
    }
    lines.emplace_back("self.optimizer.zero_grad()");
    return lines;
  }

  const Recipe& recipe_;
  OptimizerRule rule_;
  TorchNeeds needs_;
  Script& script_;
  std::vector<std::string> setup_;
  std::set<Format> formats_;  ///< That the emulation names.
};

}  // namespace

void add_trainer_code(const Resolved& resolved, std::span<const Recipe> recipes, Script& script) {
  script.include("trainer");
  std::set<std::string> names;
  std::set<std::string> classes;
  std::vector<std::string> entries;
  for (const Recipe& recipe : recipes) {
    if (!names.insert(recipe.name).second) continue;
    std::string class_name = "Trainer" + python_class_name(recipe.name);
    while (!classes.insert(class_name).second) class_name += "_";
    TrainerWriter(resolved, recipe, script).write(class_name);
    entries.push_back(python_string(recipe.name) + ": " + class_name);
  }
  script.add("TRAINERS = " + python_list(entries, "{}"));
}

}  // namespace mantissa
