#include <fmt/core.h>

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/compile/passes.hpp"
#include "core/experiments/export/python_text.hpp"
#include "core/experiments/export/pytorch_parts.hpp"
#include "core/graph/op_def.hpp"
#include "core/graph/step_builder.hpp"
#include "core/models/pt2/archive_copies.hpp"

namespace mantissa {
namespace {

/// The user's own file, or if that has changed or gone, the copy in a run's folder.
std::string archive_path(const ArchiveName& name) {
  try {
    if (pt2::Archive(name.path).fingerprint() == name.fingerprint) return name.path;
  } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): the next line says what is wrong
  }
  return std::filesystem::absolute(pt2::find_archive(name.fingerprint, name.path).path()).string();
}

std::string block_numbers_code(const Model& model) {
  const std::vector<std::size_t> blocks = blocks_of(model);
  std::vector<std::string> entries(blocks.size());
  for (std::size_t layer = 0; layer < blocks.size(); ++layer)
    entries[layer] = fmt::format("{}: {}", python_string(model.layers[layer].key()), blocks[layer]);
  return fmt::format("BLOCKS = {}", python_list(entries, "{}"));
}

/// Returns the expression that makes the network.
std::string add_archive_code(const Resolved& resolved, std::size_t number, Script& script) {
  const auto& [settings, data, model] = resolved;
  const std::string& name = model.networks[number].name;
  const bool is_discriminator = name == "discriminator";
  const ModelEntry entry = model_in(settings);
  const std::string constant = is_discriminator ? "DISCRIMINATOR_FILE" : "MODEL_FILE";
  script.include("archive");
  script.add(fmt::format("{} = {}", constant,
                         python_string(archive_path(entry.archives.at(is_discriminator ? 1 : 0)))));
  const bool recomputes = settings.recompute == Recompute::Blocks;
  if (recomputes && number == 0) script.add(block_numbers_code(model));
  return fmt::format(
      "Archive({}{}{}{}{})", constant, name.empty() ? "" : ", prefix=" + python_string(name + "."),
      is_discriminator ? ", logits=True" : "",
      settings.attention == AttentionKind::Explicit ? ", explicit_attention=True" : "",
      recomputes ? ", blocks=BLOCKS" : "");
}

/// Returns the expression that makes the whole model.
std::string add_networks(const Resolved& resolved, Script& script) {
  const Model& model = resolved.model;
  const auto add = model.is_imported ? add_archive_code : add_network_code;
  if (model.networks.size() == 1) return add(resolved, 0, script);
  std::vector<std::string> entries(model.networks.size());
  for (std::size_t number = 0; number < entries.size(); ++number)
    entries[number] =
        python_string(model.networks[number].name) + ": " + add(resolved, number, script);
  return fmt::format("nn.ModuleDict({})", indented(python_list(entries, "{}"), 4));
}

/// A mask is keyed by its node's place in the whole step.
std::string dropout_keys_code(const Resolved& resolved) {
  const Model& model = resolved.model;
  StepBuilder builder(model, step_options(resolved.settings, model.task),
                      StepBuilder::Mode::Training);
  model.objective().training_step(builder);
  const TracedStep step = std::move(builder).finish();
  std::vector<std::string> keys;
  for (const Node& node : step.graph.nodes) {
    if (const auto* op = node.as<OpDef>(); op != nullptr && op->is_random())
      keys.push_back(std::to_string(node.origin.call));
  }
  return fmt::format(
      "# One for each mask of a step. With none, PyTorch draws its own masks, which is faster.\n"
      "DROPOUT_KEYS: list[int] = {}",
      python_list(keys));
}

}  // namespace

void add_model_code(const Resolved& resolved, Script& script) {
  std::vector<std::string> lines{"model = " + add_networks(resolved, script),
                                 "model.to(FULL_PRECISION)"};
  if (const std::string& weights = resolved.settings.weights; !weights.empty()) {
    script.include("saved_weights");
    lines.push_back(fmt::format("load_weights(model, {})", python_string(weights)));
  }
  std::vector<std::string> frozen;
  for (const Parameter& parameter : resolved.model.parameters) {
    if (parameter.is_weight() && parameter.is_frozen) frozen.push_back(parameter.name);
  }
  if (!frozen.empty()) {
    script.add("FROZEN = " + python_strings(frozen, "{}"));
    lines.emplace_back(
        "for name, weight in model.named_parameters(remove_duplicate=False):\n"
        "        if name in FROZEN:\n            weight.requires_grad_(False)");
  }
  if (script.has("dropout")) {
    script.add(dropout_keys_code(resolved));
    lines.emplace_back("Masks.drawn = 0");
  }
  script.add(fmt::format("def make_model() -> nn.Module:\n    {}\n    return model",
                         join(lines, "\n    ")));
}

}  // namespace mantissa
