#include <fmt/core.h>

#include "core/base/text.hpp"
#include "core/compile/passes.hpp"
#include "core/experiments/export/python_text.hpp"
#include "core/experiments/export/pytorch_parts.hpp"
#include "core/experiments/export/torch_needs.hpp"
#include "core/graph/ops/transformer.hpp"

namespace mantissa {
namespace {

std::string optimizer_code(const OptimizerRule& rule, std::string_view parameters, bool rounds) {
  const bool is_adamw = rule.kind == OptimizerKind::AdamW;
  std::string arguments = is_adam(rule.kind) ? fmt::format("betas=({}, {}), eps={}", rule.beta1,
                                                           rule.beta2, rule.epsilon)
                                             : fmt::format("momentum={}", rule.beta1);
  if (rule.weight_decay > 0 || is_adamw)
    arguments += fmt::format(", weight_decay={}", rule.weight_decay);
  if (rounds && is_adamw) arguments += ", decoupled_weight_decay=True";
  const std::string_view own = is_adamw ? "AdamW" : is_adam(rule.kind) ? "Adam" : "SGD";
  return fmt::format(
      "self.optimizer = {}(\n            {},\n            lr=LEARNING_RATE, {},\n        )",
      rounds ? "RoundingOptimizer" : fmt::format("torch.optim.{}", own), parameters, arguments);
}

bool has_row_norms(const Model& model) {
  return std::any_of(model.networks.begin(), model.networks.end(), [](const Network& network) {
    return std::any_of(network.graph.nodes.begin(), network.graph.nodes.end(),
                       [](const Node& node) { return node.as<ops::RowNorm>() != nullptr; });
  });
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
      : model_(resolved.model),
        recipe_(recipe),
        options_(step_options(resolved.settings, resolved.model.task)),
        needs_(resolved.model, recipe),
        script_(script) {}

  void write(std::string_view class_name) && {
    const std::string_view tf32 = python_bool(needs_.uses_tf32 && !needs_.is_emulated());
    setup_ = {"self.device = torch.device(device)",
              fmt::format("torch.backends.cuda.matmul.allow_tf32 = {}", tf32),
              fmt::format("torch.backends.cudnn.allow_tf32 = {}", tf32)};
    needs_.is_emulated() ? set_up_emulation() : set_up_types();
    set_up_scaler();
    std::string formats;
    for (const Format format : formats_) formats += format_code(format);
    if (!formats.empty()) script_.add(formats);
    constexpr std::string_view next = "\n        ";
    script_.add(fmt::format(
        "class {}:\n{}    title = {}\n\n"
        "    def __init__(self, model: nn.Module, device: str) -> None:\n        {}\n\n"
        "    def forward(self, inputs: torch.Tensor) -> torch.Tensor:\n        {}\n\n"
        "    def backward(self, loss: torch.Tensor) -> None:\n        {}.backward()\n\n"
        "    def update(self, loss: torch.Tensor) -> None:\n        {}",
        class_name,
        needs_.is_emulated()
            ? "    \"\"\"PyTorch has no such mix of formats, so this emulates it.\"\"\"\n\n"
            : "",
        python_string(recipe_.title), join(setup_, next), join(forward_lines(), next),
        scales() ? "self.scaler.scale(loss)" : "loss", join(update_lines(), next)));
  }

 private:
  bool scales() const { return recipe_.loss_scale.mode != ScaleMode::None; }
  bool has_masters() const { return needs_.has_masters && !needs_.is_emulated(); }

  bool has_wide_weights() const { return holds(recipe_.weights, Format::FP32); }

  /// Otherwise one type for the model, or autocast around it, is enough.
  bool casts_by_layer() const {
    if (needs_.is_emulated() || !recipe_.layers.empty()) return true;
    // An archive's graph has casts of its own, and a GPU's layer norm takes no mix of types.
    return model_.is_imported ? !has_wide_weights() || needs_.mixes_weights
                              : needs_.mixes_weights && has_row_norms(model_);
  }

  void set_up_types() {
    if (has_masters()) {
      setup_.emplace_back("# The optimizer updates these FP32 master weights.");
      setup_.emplace_back(
          "self.masters = [p.detach().to(device, torch.float32, copy=True) for p in "
          "model.parameters()]");
    }
    if (model_.is_imported && casts_by_layer()) {
      script_.include("archive_types");
      setup_.push_back(fmt::format("self.model = model.to(device, {})", torch_type(wide_format())));
      setup_.push_back(fmt::format("set_types(model, {})", python_string(recipe_.name)));
    } else {
      set_up_layer_types();
    }
    if (has_masters() && needs_.mixes_weights) {
      setup_.emplace_back(
          "for place, weight in enumerate(model.parameters()):\n"
          "            if weight.dtype == torch.float32:  # It is its own master.\n"
          "                self.masters[place] = weight");
    }
    set_up_optimizer(has_masters() ? "self.masters" : "model.parameters()", false);
  }

  void set_up_layer_types() {
    if (needs_.mixes_weights || casts_by_layer()) script_.include("layer_types");
    if (needs_.mixes_weights) {
      std::vector<std::string> raised;
      for (const LayerFormat& each : recipe_.layers) {
        const Recipe own = recipe_.for_layer(each.layer);
        if (own.weights != recipe_.weights || own.norm != recipe_.norm)
          raised.push_back(each.layer);
      }
      setup_.emplace_back("self.model = model.to(device)");
      setup_.push_back(fmt::format("store_in(model, weights={}, norm={}{})",
                                   torch_type(recipe_.weights), torch_type(recipe_.norm),
                                   raised.empty() ? "" : ", in_fp32=" + python_strings(raised)));
    } else {
      setup_.push_back(
          fmt::format("self.model = model.to(device, {})", torch_type(recipe_.weights)));
    }
    if (!casts_by_layer()) return;
    setup_.push_back(fmt::format("compute_in(model, {}, {}{})", torch_type(recipe_.activations),
                                 layer_types_code(recipe_),
                                 has_wide_weights() ? ", autocasts=True" : ""));
  }

  void set_up_optimizer(const std::string& parameters, bool rounds) {
    const bool splits = options_.decay == Decay::Matrices && options_.rule.weight_decay > 0;
    if (splits) script_.include("decay");
    if (rounds) script_.include("rounding_optimizer");
    setup_.push_back(optimizer_code(
        options_.rule, splits ? fmt::format("decaying_matrices({})", parameters) : parameters,
        rounds));
  }

  void set_up_emulation() {
    script_.include(model_.is_imported ? "archive_emulation" : "network_emulation");
    setup_.emplace_back("self.model = model.to(device, torch.float32)");
    setup_.push_back("formats = " + layer_formats_code(recipe_, false));
    setup_.emplace_back("by_layer: dict[str, LayerFormats] = {}");
    for (const LayerFormat& each : recipe_.layers) {
      setup_.push_back(
          fmt::format("by_layer[{}] = {}", python_string(each.layer),
                      layer_formats_code(recipe_.for_layer(each.layer), !is_fp8(each.format))));
    }
    setup_.emplace_back("self.matmuls = Matmuls.of(model)");
    setup_.emplace_back("groups = emulate(model, formats, by_layer, self.matmuls)");
    set_up_optimizer("groups", needs_.rounds_updates);
    setup_.emplace_back("self.matmuls.follow(self.optimizer)");
  }

  std::string layer_formats_code(const Recipe& own, bool is_named) {
    const auto named = [&](Format format) { return info(*formats_.insert(format).first).title(); };
    std::string operands;
    for (const Operand operand : all_operands) {
      const auto [format, scaling, is_stochastic] = own.quantizer(operand);
      operands += fmt::format(
          "            {}=Quantizer({}{}{}),\n", to_text(operand), named(format),
          scaling == Scaling::none()
              ? ""
              : fmt::format(R"(, "{}", "{}")", to_text(scaling.granularity), to_text(scaling.rule)),
          is_stochastic ? ", stochastic=True" : "");
    }
    return fmt::format(
        "LayerFormats(\n"
        "            weights={}, batch_norm={}, activations={}, wide={}, optimizer_state={},\n{}"
        "            sums={}, rounds_every_matmul={}, hadamard={},\n"
        "            master_copy={}, rounding=\"{}\",\n        )",
        named(own.weights), named(own.norm), named(own.activations),
        named(is_named ? own.activations : Format::FP32), named(own.optimizer), operands,
        named(format_of(storage_of(kernel_format(own)))), python_bool(own.has_basic_scaling()),
        python_bool(own.hadamard), python_bool(own.master_copy), to_text(own.rounding));
  }

  void set_up_scaler() {
    if (!scales()) return;
    setup_.push_back(fmt::format(
        "self.scaler = torch.amp.GradScaler(\n            self.device.type, {}\n        )",
        scaler_arguments(recipe_.loss_scale)));
  }

  Format wide_format() const {
    return recipe_.weights == Format::FP64 ? Format::FP64 : Format::FP32;
  }

  std::vector<std::string> forward_lines() const {
    const Format wide = wide_format();
    const bool autocasts = !casts_by_layer() && recipe_.activations != recipe_.weights;
    const Format input = casts_by_layer() || model_.is_imported ? wide : recipe_.activations;
    std::vector lines{fmt::format("inputs = inputs.to(self.device{})",
                                  model_.takes_tokens ? "" : ", " + torch_type(input))};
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
    std::vector<std::string> lines{"self.backward(loss)"};
    if (has_masters()) {
      lines.push_back(fmt::format(
          "{}if weight.grad is not None:\n                master.grad = weight.grad.float()",
          pairs));
    }
    if (const double limit = options_.rule.clip_norm; limit > 0) {
      if (scales()) lines.emplace_back("self.scaler.unscale_(self.optimizer)");
      lines.push_back(fmt::format("nn.utils.clip_grad_norm_({}, {})",
                                  has_masters() ? "self.masters" : "self.model.parameters()",
                                  exact_text(limit)));
    }
    lines.emplace_back(scales() ? "self.scaler.step(self.optimizer)" : "self.optimizer.step()");
    if (scales()) {
      lines.push_back(fmt::format("self.scaler.update({})", scale.mode == ScaleMode::Static
                                                                ? python_float(scale.initial)
                                                                : ""));
    }
    if (has_masters()) {
      lines.push_back(fmt::format("{}weight.detach().copy_(master)", pairs));
      lines.emplace_back("self.model.zero_grad()");
    }
    lines.emplace_back("self.optimizer.zero_grad()");
    if (needs_.is_emulated()) lines.emplace_back("self.matmuls.end_update(self.optimizer)");
    return lines;
  }

  const Model& model_;
  const Recipe& recipe_;
  StepOptions options_;
  TorchNeeds needs_;
  Script& script_;
  std::vector<std::string> setup_;
  std::set<Format> formats_;  ///< That the emulation names.
};

}  // namespace

void add_trainer_code(const Resolved& resolved, std::span<const Recipe> recipes, Script& script) {
  if (resolved.model.is_imported) add_recipe_code(resolved.model, recipes, script);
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
  if (script.has("matmuls")) script.add(matmul_constants_code(resolved, recipes));
  script.add("TRAINERS = " + python_list(entries, "{}"));
}

}  // namespace mantissa
