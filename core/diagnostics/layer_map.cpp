#include "core/diagnostics/layer_map.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "core/base/text.hpp"
#include "core/data/dataset.hpp"
#include "core/runs/resolve.hpp"

namespace mantissa {
namespace {

/// Up to the first index that has children, as in `layer1.0`, or else the first name.
std::string module_of(const std::string& key, const std::set<std::string>& parents) {
  std::string module;
  std::string first;
  for (const std::string_view part : split(key, '.')) {
    module.append(module.empty() ? "" : ".").append(part);
    if (!parents.contains(module)) break;
    if (parse_integer(part)) return module;
    if (first.empty()) first = module;
  }
  return first;
}

std::set<std::string> parents_in(const Model& model) {
  std::set<std::string> parents;
  for (const Layer& layer : model.layers) {
    const std::string key = layer.key();
    for (std::size_t dot = key.find('.'); dot != std::string::npos; dot = key.find('.', dot + 1))
      parents.insert(key.substr(0, dot));
  }
  return parents;
}

/// A node of no layer passes on the layers that feed it.
void connect_layers(const Graph& graph, std::vector<MappedLayer>& layers) {
  std::map<ValueId, std::set<std::size_t>> sources;
  for (const Node& node : graph.nodes) {
    std::set<std::size_t> feeding;
    for (const ValueId input : node.inputs)
      feeding.insert(sources[input].begin(), sources[input].end());
    if (const auto layer = node.origin.layer) {
      std::vector<std::size_t>& inputs = layers[*layer].inputs;
      for (const std::size_t source : feeding) {
        if (source != *layer && std::ranges::count(inputs, source) == 0) inputs.push_back(source);
      }
      feeding = {*layer};
    }
    for (const ValueId output : node.outputs) sources[output] = feeding;
  }
}

/// The user's data may be large or elsewhere, and the run knows what the shapes need of it.
Model model_trained_by(const RunRecord& run) {
  Settings settings = run.settings;
  if (is_built_in_data(settings.data)) return resolved_model(settings);
  const ModelEntry entry = model_in(settings);
  if (entry.is_imported() || settings.resolution == 0 || run.data.classes.empty())
    return model_of(settings);
  return resolved_model(settings, entry.channels > 0 ? entry.channels : 3,
                        std::ssize(run.data.classes));
}

}  // namespace

std::vector<MappedLayer> layer_map(const RunRecord& run) {
  const Model model = model_trained_by(run);
  const std::set<std::string> parents = parents_in(model);
  std::vector<MappedLayer> layers;
  for (const Layer& layer : model.layers) {
    const std::string key = layer.key();
    const Recipe own = run.recipe.for_layer(key);
    MappedLayer& mapped = layers.emplace_back(MappedLayer{layer.name, module_of(key, parents)});
    mapped.short_name = mapped.module.empty()  ? key
                        : mapped.module == key ? ""
                                               : key.substr(mapped.module.size() + 1);
    mapped.output = example_text(layer.output);
    mapped.format =
        model.is_matmul(layer) || layer.has_scores ? own.compute_format : own.activations;
    mapped.bytes = run.settings.batch * numel(layer.output) / model.input().front() *
                   size_of(storage_of(own.activations));
    for (const std::size_t index : layer.parameters) {
      const Parameter& parameter = model.parameters[index];
      if (!parameter.is_weight()) continue;
      mapped.parameters += numel(parameter.dims);
      mapped.bytes += numel(parameter.dims) *
                      size_of(storage_of(parameter.has_weights_format() ? own.weights : own.norm));
    }
  }
  for (const Network& network : model.networks) connect_layers(network.graph, layers);
  return layers;
}

}  // namespace mantissa
