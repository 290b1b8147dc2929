#include "core/models/pt2/importer.hpp"

#include <set>

#include "core/base/text.hpp"
#include "core/graph/ops/elementwise.hpp"
#include "core/models/pt2/call.hpp"
#include "core/models/pt2/finish_network.hpp"
#include "core/models/pt2/variables.hpp"

namespace mantissa::pt2 {
namespace {

Translators translators_of(std::initializer_list<void (*)(Translators&)> families) {
  Translators ops;
  for (const auto add : families) add(ops);
  return ops;
}

/// Null for an op that is not supported. Models slice, scale and concatenate empty tensors, but the
/// other families divide by sizes.
const Translator* translator_for(const std::string& name, bool has_empty_tensor) {
  static const Translators plain = translators_of({add_shape_ops, add_element_ops});
  static const Translators others =
      translators_of({add_index_ops, add_matmul_ops, add_norm_ops, add_image_ops});
  const Translator* found = others.find(name);
  ops::require(found == nullptr || !has_empty_tensor, "it has an empty tensor");
  return found != nullptr ? found : plain.find(name);
}

struct Refusal {
  std::string op, module, reason;
};

/// Stands for a result that could not be translated, so that the rest can be checked too. It is a
/// fault only if the model's output depends on it.
class Untranslated final : public NodeOp {
 public:
  explicit Untranslated(std::optional<Refusal> why) : refusal(std::move(why)) {}

  std::string name() const override { return "untranslated"; }
  Precision precision() const override { return {}; }
  Cost cost(std::span<const Dims> /*inputs*/) const override { return {}; }
  void lower(Lowering& /*to*/) const override {
    throw std::logic_error("An untranslated op was lowered.");
  }

  std::optional<Refusal> refusal;  ///< Empty if it only follows from another.
};

std::string refusals_text(const std::vector<Refusal>& refusals) {
  constexpr std::size_t max_modules = 8;
  std::vector<std::pair<std::string, std::string>> order;
  std::map<std::pair<std::string, std::string>, std::vector<std::string>> modules;
  for (const auto& [op, module, reason] : refusals) {
    std::vector<std::string>& known = modules[{op, reason}];
    if (known.empty()) order.emplace_back(op, reason);
    if (known.empty() || known.back() != module) known.push_back(module);
  }
  std::string text;
  for (const auto& key : order) {
    std::vector<std::string>& all = modules.at(key);
    const std::size_t more = all.size() - std::min(all.size(), max_modules);
    all.resize(all.size() - more);
    text += fmt::format("\n  {} in {}{}{}{}", key.first, join(all, ", "),
                        more > 0 ? fmt::format(" and {} more", more) : "",
                        key.second.empty() ? "" : ": ", key.second);
  }
  return text;
}

bool works_in_place(const std::string& name) {
  return (name.ends_with('_') && !name.ends_with("__")) || name == "__iand__" || name == "__ior__";
}

// NOLINTBEGIN(misc-no-recursion): the depth of subgraphs is limited when they are read
class Importer {
 public:
  Importer(const ExportedProgram& program, const ArchiveSource& source,
           const ImportOptions& options)
      : program_(program),
        source_(source),
        archive_(source()),
        options_(options),
        prefix_(options.network.empty() ? "" : options.network + "."),
        traced_{.networks = {{options.network}}},
        writer_(traced_, {program.has_dynamic_batch ? GraphWriter::Batch::Kind::Multiple
                                                    : GraphWriter::Batch::Kind::Fixed,
                          program.batch}),
        notes_{options.attention_is_explicit} {}

  const Archive& archive() const { return archive_; }

  const Model& trace() {
    enter_module({});
    Variables variables(writer_);
    for (const StoredTensor& tensor : program_.stored)
      variables.define(tensor.input, stored(tensor));
    const TensorInfo& input = program_.input_info();
    writer_.graph().inputs = {writer_.graph().add_value({"input", input.dims})};
    variables.define(program_.input,
                     writer_.value(writer_.graph().inputs.front(), kind_of(input.type)));
    translate(program_.graph, variables);
    finish(variables.read(program_.output));
    return traced_;
  }

 private:
  /// Masks and indices are folded. Any other buffer may be replaced by `--weights`, so it is not.
  Traced stored(const StoredTensor& tensor) {
    const TensorInfo& info = tensor.info;
    const DType kind = kind_of(info.type);
    if (count_of(info.dims) == 0) return writer_.constant(Constant::filled(info.dims, 0, kind));
    if (tensor.kind != StoredTensor::Kind::Constant) {
      const std::size_t index = parameter_for(tensor);
      if (traced_.parameters[index].role == Role::Counter && info.dims.empty())
        counters_.insert(tensor.input);
      if (is_floating(kind)) {
        state_.insert(tensor.input);
        return writer_.value(writer_.graph().add_value(
            {.name = tensor.name, .dims = info.dims, .parameter = index}));
      }
    }
    stored_values_ += count_of(info.dims);
    if (stored_values_ > Constant::max_values) {
      throw InputError(
          fmt::format("The constants in {} hold over {:.1e} values, which is the limit. Register "
                      "large tensors as floating-point buffers, with register_buffer.",
                      archive_.path().string(), Constant::max_values));
    }
    std::vector<double> values(numel(info.dims));
    tensor.open(archive_)(0, values);
    const bool is_uniform =
        std::adjacent_find(values.begin(), values.end(), std::not_equal_to()) == values.end();
    return writer_.constant(is_uniform ? Constant::filled(info.dims, values[0], kind)
                                       : Constant(info.dims, std::move(values), kind));
  }

  /// Tensors with the same values in the archive are one tied weight.
  std::size_t parameter_for(const StoredTensor& tensor) {
    if (!names_.insert(tensor.name).second) throw std::out_of_range("a name comes twice");
    const auto [entry, is_new] = tied_.try_emplace(
        {tensor.entry, tensor.offset, tensor.info.dims, tensor.info.strides, tensor.info.type},
        traced_.parameters.size());
    if (!is_new) {
      traced_.parameters[entry->second].other_names.push_back(prefix_ + tensor.name);
      return entry->second;
    }
    const Role floating = tensor.kind == StoredTensor::Kind::Parameter ? Role::Table : Role::Buffer;
    traced_.parameters.push_back(
        {.name = prefix_ + tensor.name,
         .role = is_floating(kind_of(tensor.info.type)) ? floating : Role::Counter,
         .dims = tensor.info.dims,
         .initialiser = {.open = [tensor, source = source_] { return tensor.open(source()); }},
         .is_frozen = !tensor.requires_grad});
    return entry->second;
  }

  /// A module's own ops are one layer, however often it runs.
  void enter_module(const ExportedNode& node) {
    const auto [entry, is_new] = layers_.try_emplace(node.module, traced_.layers.size());
    if (is_new) traced_.layers.emplace_back();
    if (is_new || (node.module.empty() && !node.module_class.empty())) {
      traced_.layers[entry->second].name =
          fmt::format("{}{} ({})", prefix_, node.module.empty() ? root_layer_key : node.module,
                      node.module_class.empty() ? "Module" : node.module_class);
    }
    writer_.enter(entry->second);
  }

  void translate(const ExportedGraph& graph, Variables& variables) {
    for (const ExportedNode& node : graph.nodes) {
      if (node.outputs.empty())
        continue;  // Sizes are known already, and assertions held at the export.
      enter_module(node);
      const auto* first =
          node.inputs.empty() ? nullptr : std::get_if<TensorName>(&node.inputs[0].second.value);
      const std::string self = first != nullptr ? first->name : "";
      if (works_in_place(node.name) && counters_.contains(self)) {
        variables.define(node.outputs[0], variables.read(self));
        continue;
      }
      std::vector<Traced> results = results_of(graph, node, variables);
      if (works_in_place(node.name) && !self.empty())
        write(graph, node, self, results[0], variables);
      for (std::size_t number = 0; number < results.size(); ++number)
        variables.define(node.outputs[number], std::move(results[number]), self);
    }
  }

  void write(const ExportedGraph& graph, const ExportedNode& node, const std::string& name,
             const Traced& value, Variables& variables) {
    const std::string base = variables.base_of(name);
    if (&graph == &program_.graph && state_.contains(base))
      certain_refusals_.push_back(refusal(node, "it changes a parameter or a buffer"));
    try {
      variables.write(name, value);
    } catch (const InputError& error) {
      variables.write(base,
                      untranslated(graph.tensors.at(base), {value}, refusal(node, error.what())));
    }
  }

  std::vector<Traced> results_of(const ExportedGraph& graph, const ExportedNode& node,
                                 Variables& variables) {
    const Call call(writer_, traced_, notes_, graph, node,
                    [&](const std::string& name) { return variables.read(name); });
    const std::vector<Traced> inputs = inputs_of(node, variables);
    const Translator* translator = nullptr;
    const bool is_region = node.name == "higher_order.wrap_with_set_grad_enabled" ||
                           node.name == "higher_order.wrap_with_autocast";
    std::vector<Traced> results;
    std::string reason;
    try {
      translator = translator_for(
          works_in_place(node.name) && !node.name.ends_with("__")
              ? node.name.substr(0, node.name.size() - 1)
              : node.name,
          count_of(call.result().dims) == 0 ||
              std::any_of(inputs.begin(), inputs.end(),
                          [](const Traced& input) { return count_of(input.dims) == 0; }));
      if (translator != nullptr || is_region) {
        for (std::size_t number = 0; number < node.outputs.size(); ++number)
          ops::require(call.result(number).fault.empty(), "{}", call.result(number).fault);
        results = is_region ? inlined(node, variables) : (*translator)(call).tensors;
        reason = "only its first result is supported";
      }
      ops::require(results.size() <= node.outputs.size(), "it has too few results");
      for (std::size_t number = 0; number < results.size(); ++number) {
        ops::require(results[number].dims == call.result(number).dims,
                     "this use of it is not supported");
        results[number] = writer_.converted(results[number], kind_of(call.result(number).type));
      }
    } catch (const InputError& error) {
      results.clear();
      reason = error.what();
    }
    if (results.size() == node.outputs.size()) return results;
    const bool is_consequence = translator != nullptr &&
                                std::any_of(inputs.begin(), inputs.end(), [&](const Traced& input) {
                                  return !input.constant && lost_.contains(input.id);
                                });
    while (results.size() < node.outputs.size())
      results.push_back(
          untranslated(call.result(results.size()), inputs,
                       is_consequence ? std::nullopt : std::optional(refusal(node, reason))));
    return results;
  }

  /// `with torch.no_grad()` and `with torch.autocast(...)`: the subgraph's inputs follow it.
  std::vector<Traced> inlined(const ExportedNode& node, Variables& outer) {
    const auto found = std::find_if(node.inputs.begin(), node.inputs.end(), [](const auto& input) {
      return std::holds_alternative<std::shared_ptr<const ExportedGraph>>(input.second.value);
    });
    ops::require(found != node.inputs.end(), "it has no subgraph");
    const ExportedGraph& graph =
        *std::get<std::shared_ptr<const ExportedGraph>>(found->second.value);
    Variables inner(writer_);
    std::size_t number = 0;
    for (auto input = found + 1; input != node.inputs.end(); ++input, ++number) {
      if (const auto* tensor = std::get_if<TensorName>(&input->second.value)) {
        inner.define(graph.inputs.at(number), outer.read(tensor->name));
        if (state_.contains(tensor->name) && writes_to(graph, graph.inputs[number]))
          certain_refusals_.push_back(refusal(node, "it changes a parameter or a buffer"));
      }
    }
    translate(graph, inner);
    const auto* first = std::get_if<Index>(&node.inputs[0].second.value);
    const bool has_no_grad =
        node.name.ends_with("set_grad_enabled") && first != nullptr && *first == 0;
    std::vector<Traced> results;
    for (const std::string& name : graph.outputs) {
      if (name.empty()) continue;
      const Traced result = inner.read(name);
      results.push_back(
          writer_.view(result, result.dims, {.stops_gradient = has_no_grad && result.is_learned}));
    }
    return results;
  }

  static bool writes_to(const ExportedGraph& graph, const std::string& name) {
    return std::any_of(graph.nodes.begin(), graph.nodes.end(), [&](const ExportedNode& node) {
      const auto* first =
          node.inputs.empty() ? nullptr : std::get_if<TensorName>(&node.inputs[0].second.value);
      return works_in_place(node.name) && first != nullptr && first->name == name;
    });
  }

  static std::vector<Traced> inputs_of(const ExportedNode& node, Variables& variables) {
    std::vector<Traced> inputs;
    const auto add = [&](const TensorName& tensor) {
      if (variables.contains(tensor.name)) inputs.push_back(variables.read(tensor.name));
    };
    for (const auto& [name, argument] : node.inputs) {
      if (const auto* tensor = std::get_if<TensorName>(&argument.value)) add(*tensor);
      if (const auto* list = std::get_if<std::vector<TensorName>>(&argument.value))
        std::for_each(list->begin(), list->end(), add);
    }
    return inputs;
  }

  static Refusal refusal(const ExportedNode& node, std::string reason) {
    const bool is_aten = node.name.find('.') == std::string::npos;
    return {(is_aten ? "aten." : "") + node.name,
            node.module.empty() ? "the model's own forward" : node.module, std::move(reason)};
  }

  Traced untranslated(const TensorInfo& info, const std::vector<Traced>& inputs,
                      std::optional<Refusal> why) {
    Graph& graph = writer_.graph();
    Node node{
        std::make_shared<Untranslated>(std::move(why)), {}, {graph.add_value({"", info.dims})}};
    for (const Traced& input : inputs) {
      if (!input.constant) node.inputs.push_back(input.id);
    }
    if (!info.fault.empty()) lost_.insert(node.outputs[0]);
    return writer_.value(graph.nodes.emplace_back(std::move(node)).outputs[0], kind_of(info.type));
  }

  void finish(const Traced& output) {
    Graph& graph = writer_.graph();
    const std::string file = archive_.path().string();
    graph.outputs = {output.constant ? graph.inputs.front() : output.id};
    std::vector<Refusal> refusals = certain_refusals_;
    const std::vector<bool> is_live = live_nodes(graph);
    for (std::size_t number = 0; number < graph.nodes.size(); ++number) {
      const auto* op = is_live[number] ? graph.nodes[number].as<Untranslated>() : nullptr;
      if (op != nullptr && op->refusal) refusals.push_back(*op->refusal);
    }
    if (!refusals.empty()) {
      throw InputError(fmt::format(
          "The model in {} has ops that Mantissa does not support:{}\nReplace them, or export the "
          "model without those modules. docs/import.md lists the supported ops.",
          file, refusals_text(refusals)));
    }
    if (notes_.evaluating_norms > 0 && notes_.training_norms == 0) {
      throw InputError(
          fmt::format("The model in {} was exported in eval mode, so its batch norm would not "
                      "train. Export it in training mode:{}",
                      file, export_lines));
    }
    if (!output.is_learned || !is_floating(output.kind) || output.rank() == 0 ||
        output.dims[0] != program_.batch) {
      throw InputError(
          fmt::format("The model in {} must return floating-point predictions that depend on its "
                      "weights, with the batch first. Export a module that returns its logits, and "
                      "not its loss or its classes.",
                      file));
    }
    if (options_.ends_in_logits) drop_last_sigmoid(is_live);
  }

  void drop_last_sigmoid(const std::vector<bool>& is_live) {
    std::vector<Node>& nodes = writer_.graph().nodes;
    std::size_t last = nodes.size();
    while (last > 0 && (!is_live[last - 1] || nodes[last - 1].op->is_view())) --last;
    const auto* activation = last > 0 ? nodes[last - 1].as<ops::Activate>() : nullptr;
    if (activation != nullptr && activation->kind() == Activation::Sigmoid)
      nodes[last - 1].op = std::make_shared<ops::View>(
          writer_.batched(writer_.graph()[nodes[last - 1].outputs[0]].dims));
  }

  const ExportedProgram& program_;
  const ArchiveSource& source_;
  Archive archive_;
  const ImportOptions& options_;
  std::string prefix_;
  Model traced_;
  GraphWriter writer_;
  ImportNotes notes_;
  std::map<std::string, std::size_t> layers_;  ///< By module path.
  std::map<std::tuple<std::string, Index, Dims, Dims, ScalarType>, std::size_t> tied_;
  std::set<std::string> names_;     ///< In the state dict.
  std::set<std::string> state_;     ///< The graph's names of parameters and floating-point buffers.
  std::set<std::string> counters_;  ///< Batch norm moves these itself.
  std::set<ValueId> lost_;          ///< Untranslated values whose shapes are not known either.
  std::vector<Refusal> certain_refusals_;
  double stored_values_ = 0;
};
// NOLINTEND(misc-no-recursion)

}  // namespace

void import_network(const ExportedProgram& program, const ArchiveSource& source,
                    const ImportOptions& options, Model& model) {
  Importer importer(program, source, options);
  try {
    append_network(importer.trace(), program.has_dynamic_batch ? 1 : program.batch, model);
  } catch (const std::out_of_range&) {
    importer.archive().reject("its graph is inconsistent");
  }
}

}  // namespace mantissa::pt2
