#include "core/models/pt2/program.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <cstring>

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/graph/layout.hpp"

namespace mantissa::pt2 {
namespace {

using Tree = nlohmann::json;

constexpr Index max_size = Index{1} << 40;
constexpr int max_nesting = 8;
constexpr int schema_major = 8;

template <class Visit>
auto with_scalar_type(ScalarType type, const Visit& visit) {
  switch (type) {
    case ScalarType::Char: return visit(std::int8_t{});
    case ScalarType::Short: return visit(std::int16_t{});
    case ScalarType::Int: return visit(std::int32_t{});
    case ScalarType::Long: return visit(std::int64_t{});
    case ScalarType::Half: return visit(Half{});
    case ScalarType::Float: return visit(float{});
    case ScalarType::Double: return visit(double{});
    case ScalarType::BFloat16: return visit(BFloat16{});
    case ScalarType::Byte:
    case ScalarType::Bool: break;
  }
  return visit(std::uint8_t{});
}

/// A union is an object with one key.
std::pair<std::string, const Tree&> chosen(const Tree& tree) {
  if (!tree.is_object() || tree.size() != 1) throw std::out_of_range("a union has no one value");
  return {tree.begin().key(), tree.begin().value()};
}

/// "To the end" is the largest 64-bit number, which no sum may take.
Index bounded(const Tree& tree) {
  return static_cast<Index>(std::clamp<double>(tree.get<double>(), -max_size, max_size));
}

double real_number(const Tree& tree) {
  if (!tree.is_string()) return tree.get<double>();
  if (tree == "NaN") return std::nan("");
  return tree == "Infinity" ? HUGE_VAL : -HUGE_VAL;
}

// NOLINTBEGIN(misc-no-recursion): bounded by `max_nesting`
class GraphReader {
 public:
  /// `symbol` is the batch's as it stands in formulas, or empty. `example` is its value there.
  GraphReader(std::string symbol, Index example, Index batch)
      : symbol_(std::move(symbol)), example_(example), batch_(batch) {}

  ExportedGraph graph(const Tree& owner, int nesting = 0) {
    nodes_ += std::ssize(owner.at("nodes"));
    if (nodes_ > ExportedProgram::max_nodes || nesting > max_nesting)
      throw std::length_error("nodes");
    ExportedGraph result;
    for (const auto& [name, info] : owner.at("tensor_values").items())
      result.tensors[name] = tensor_info(info);
    result.inputs = tensor_names(owner.at("inputs"), true);
    result.outputs = tensor_names(owner.at("outputs"), true);
    for (const Tree& each : owner.at("nodes")) result.nodes.push_back(node(each, owner, nesting));
    return result;
  }

  TensorInfo tensor_info(const Tree& tree) const {
    const Index type = bounded(tree.at("dtype"));
    TensorInfo info;
    if ((type < 1 || type > 8) && type != 12 && type != 13)
      return {.fault = "it has a complex, quantised or 8-bit floating-point tensor"};
    info.type = static_cast<ScalarType>(type);
    Argument sizes;
    for (const Tree& each : tree.at("sizes")) info.dims.push_back(size(each, sizes));
    info.fault = sizes.fault;
    for (const Tree& each : tree.at("strides")) info.strides.push_back(size(each, sizes));
    if (info.dims.size() > max_rank || count_of(info.dims) > 0x1p42)
      info.fault = "it has a tensor of over 8 dimensions, or larger than any memory";
    if (!info.fault.empty()) return {.fault = info.fault};
    if (info.strides.size() != info.dims.size() ||
        std::any_of(info.dims.begin(), info.dims.end(), [](Index extent) { return extent < 0; }))
      throw std::out_of_range("a tensor has no proper shape");
    const bool is_sane = std::all_of(info.strides.begin(), info.strides.end(), [&](Index stride) {
      return stride >= 0 && static_cast<double>(stride) * count_of(info.dims) < 0x1p62;
    });
    if (!sizes.fault.empty() || !is_sane) info.strides.clear();
    return info;
  }

 private:
  /// Any dynamic size but the batch keeps the value that it had in the example.
  Index size(const Tree& tree, Argument& notes) const {
    const auto [kind, value] = chosen(tree);
    if (kind == "as_int") return bounded(value);
    if (!value.contains("hint") || value.at("hint").is_null()) {
      notes.fault = "its shape depends on the values of a tensor";
      return 1;
    }
    const Index hint = bounded(chosen(value.at("hint")).second);
    const auto& formula = value.at("expr_str").get_ref<const std::string&>();
    const std::size_t place = symbol_.empty() ? std::string::npos : formula.find(symbol_);
    if (place == std::string::npos) return hint;
    notes.depends_on_batch = true;
    const std::string_view before = std::string_view(formula).substr(0, place);
    const bool is_factor =
        formula.starts_with("Mul(") && std::count(before.begin(), before.end(), '(') ==
                                           std::count(before.begin(), before.end(), ')') + 1;
    if ((place > 0 && !is_factor) || formula.rfind(symbol_) != place)
      notes.fault = "it has a size that is no multiple of the batch, but depends on it";
    return std::clamp(hint / example_ * batch_, -max_size, max_size);
  }

  Index named_size(const Tree& tree, const Tree& graph, Argument& notes) const {
    const auto [kind, value] = chosen(tree);
    return size(kind == "as_name" ? graph.at("sym_int_values").at(value.get<std::string>()) : tree,
                notes);
  }

  static std::vector<std::string> tensor_names(const Tree& list, bool keeps_others) {
    std::vector<std::string> names;
    for (const Tree& each : list) {
      const auto [kind, value] = chosen(each);
      if (kind == "as_tensor") {
        names.push_back(value.at("name"));
      } else if (kind == "as_tensors") {
        for (const Tree& tensor : value) names.push_back(tensor.at("name"));
      } else if (keeps_others) {
        names.emplace_back();
      }
    }
    return names;
  }

  template <class T, class Read>
  static std::vector<T> list_of(const Tree& list, const Read& read) {
    std::vector<T> items;
    for (const Tree& each : list) items.push_back(read(each));
    return items;
  }

  Argument argument(const Tree& tree, const Tree& owner, int nesting) {
    const auto [kind, value] = chosen(tree);
    Argument result;
    const auto symbolic = [&](const Tree& each) { return named_size(each, owner, result); };
    if (kind == "as_tensor") result.value = TensorName{value.at("name")};
    if (kind == "as_int" || kind == "as_scalar_type") result.value = bounded(value);
    if (kind == "as_bool") result.value = Index{value.get<bool>()};
    if (kind == "as_float") result.value = real_number(value);
    if (kind == "as_string") result.value = value.get<std::string>();
    if (kind == "as_ints") result.value = list_of<Index>(value, bounded);
    if (kind == "as_floats") result.value = list_of<double>(value, real_number);
    if (kind == "as_sym_int") result.value = symbolic(value);
    if (kind == "as_sym_ints") result.value = list_of<Index>(value, symbolic);
    if (kind == "as_tensors")
      result.value =
          list_of<TensorName>(value, [](const Tree& each) { return TensorName{each.at("name")}; });
    if (kind == "as_optional_tensors") {
      result.value = list_of<TensorName>(value, [](const Tree& each) {
        return each.contains("as_tensor") ? TensorName{each.at("as_tensor").at("name")}
                                          : TensorName{};
      });
    }
    if (kind == "as_graph")
      result.value = std::make_shared<const ExportedGraph>(graph(value.at("graph"), nesting + 1));
    if (kind.starts_with("as_sym_float") || kind.starts_with("as_sym_bool"))
      result.fault = "it takes a number that is computed while the model runs";
    return result;
  }

  ExportedNode node(const Tree& tree, const Tree& owner, int nesting) {
    ExportedNode result{.name = tree.at("target"),
                        .outputs = tensor_names(tree.at("outputs"), false)};
    for (const std::string_view prefix : {"torch.ops.", "aten."}) {
      if (result.name.starts_with(prefix)) result.name.erase(0, prefix.size());
    }
    if (const std::size_t dot = result.name.rfind('.');
        dot != std::string::npos && !result.name.starts_with("higher_order.")) {
      result.overload = result.name.substr(dot + 1);
      result.name.erase(dot);
    }
    for (const Tree& input : tree.at("inputs"))
      result.inputs.emplace_back(input.at("name"), argument(input.at("arg"), owner, nesting));
    // The stack is "key,path,class;key,path,class", from the outside in.
    const std::string stack = tree.at("metadata").value("nn_module_stack", "");
    const std::vector<std::string_view> fields =
        split(std::string_view(stack).substr(stack.rfind(';') + 1), ',');
    if (fields.size() == 3 && !fields[1].starts_with("_empty_nn_module_stack")) {
      result.module = fields[1];
      result.module_class = fields[2].substr(fields[2].rfind('.') + 1);
    }
    return result;
  }

  std::string symbol_;
  Index example_, batch_;
  Index nodes_ = 0;
};
// NOLINTEND(misc-no-recursion)

Index prime_batch(const Tree& graph) {
  std::vector<Index> primes{1009, 1013, 1019, 1021, 1031, 1033, 1039, 1049};
  const GraphReader at_example("", 1, 1);
  for (const Tree& tensor : graph.at("tensor_values")) {
    for (const Index extent : at_example.tensor_info(tensor).dims)
      std::erase_if(primes, [&](Index prime) { return extent > 0 && extent % prime == 0; });
  }
  return primes.at(0);
}

/// The names of the user's tensors among a signature's inputs or outputs.
std::vector<std::string> users_tensors(const Tree& specs, const char* key) {
  std::vector<std::string> names;
  for (const Tree& spec : specs) {
    if (spec.contains(key) && spec.at(key).at("arg").contains("as_tensor"))
      names.push_back(spec.at(key).at("arg").at("as_tensor").at("name"));
  }
  return names;
}

void require_one(const Archive& archive, const std::vector<std::string>& names, bool of_inputs) {
  if (names.size() == 1) return;
  throw InputError(fmt::format(
      "The model in {} {}, but Mantissa trains models with one input and one output. Wrap it in a "
      "module that {}, and export that:"
      "\n  class Wrapped(torch.nn.Module):\n      def __init__(self, model): super().__init__(); "
      "self.model = model\n      def forward(self, x): return {}",
      archive.path().string(),
      of_inputs
          ? fmt::format(
                "takes {} tensors ({})", names.size(),
                join({names.begin(), names.begin() + std::min<Index>(std::ssize(names), 5)}, ", "))
          : fmt::format("returns {} tensors", names.size()),
      of_inputs ? "makes the others from the first" : "returns only the prediction",
      of_inputs ? "self.model(x, torch.ones_like(x))  # or leave out optional inputs"
                : "self.model(x)[0]"));
}

StoredTensor stored_tensor(const Archive& archive, const std::array<Tree, 2>& configs,
                           const Tree& spec) {
  using Kind = StoredTensor::Kind;
  const auto [role, fields] = chosen(spec);
  StoredTensor tensor{role == "parameter" ? Kind::Parameter : Kind::Constant,
                      fields.at("arg").at("name"), fields.at(role + "_name")};
  if (role == "buffer" && fields.at("persistent").get<bool>()) tensor.kind = Kind::Buffer;
  const bool is_weight = configs[0].at("config").contains(tensor.name);
  const Tree& config = configs.at(is_weight ? 0 : 1).at("config").at(tensor.name);
  if (config.at("use_pickle").get<bool>()) {
    throw InputError(fmt::format(
        "In {}, {} is pickled, as tensor subclasses are, and Mantissa unpickles nothing. Export "
        "the model with plain tensors, before it is quantised or sharded.",
        archive.path().string(), tensor.name));
  }
  const Tree& meta = config.at("tensor_meta");
  tensor.entry =
      (is_weight ? "data/weights/" : "data/constants/") + config.at("path_name").get<std::string>();
  tensor.info = GraphReader("", 1, 1).tensor_info(meta);
  tensor.offset = bounded(meta.at("storage_offset").at("as_int"));
  tensor.requires_grad = meta.at("requires_grad");
  const TensorInfo& info = tensor.info;
  if (!info.fault.empty())
    throw InputError(fmt::format("Cannot import {}: at {}, {}. Export the model in float32.",
                                 archive.path().string(), tensor.name, info.fault));
  auto end = static_cast<double>(tensor.offset + 1);
  for (std::size_t axis = 0; axis < info.strides.size(); ++axis)
    end += count_of({info.dims[axis] - 1, info.strides[axis]});
  const auto bytes =
      with_scalar_type(info.type, [](auto value) { return static_cast<double>(sizeof value); });
  if (count_of(info.dims) > 0 && (tensor.offset < 0 || info.strides.size() != info.dims.size() ||
                                  end * bytes > static_cast<double>(archive.size_of(tensor.entry))))
    archive.reject(fmt::format("the values of {} are missing or cut short", tensor.name));
  return tensor;
}

ExportedProgram program_in(const Archive& archive) {
  const Tree root = Tree::parse(archive.read_json("models/model.json"));
  if (const Index major = bounded(root.at("schema_version").at("major")); major != schema_major) {
    throw InputError(
        fmt::format("{} has schema version {}, and this Mantissa reads version {}, which PyTorch "
                    "2.9 to 2.14 write. Export it with one of those:{}",
                    archive.path().string(), major, schema_major, export_lines));
  }
  const Tree& graph = root.at("graph_module").at("graph");
  const Tree& signature = root.at("graph_module").at("signature");
  const std::vector<std::string> inputs = users_tensors(signature.at("input_specs"), "user_input");
  const std::vector<std::string> outputs =
      users_tensors(signature.at("output_specs"), "user_output");
  require_one(archive, inputs, true);
  require_one(archive, outputs, false);

  ExportedProgram program{.input = inputs[0], .output = outputs[0]};
  const auto [kind, batch] = chosen(graph.at("tensor_values").at(program.input).at("sizes").at(0));
  program.has_dynamic_batch = kind != "as_int";
  const Index example = bounded(program.has_dynamic_batch ? batch.at("hint").at("as_int") : batch);
  if (example < 1) throw std::out_of_range("the batch is empty");
  program.batch = program.has_dynamic_batch ? prime_batch(graph) : example;
  program.graph =
      GraphReader(program.has_dynamic_batch ? batch.at("expr_str") : "", example, program.batch)
          .graph(graph);
  if (!program.input_info().fault.empty() || count_of(program.input_info().dims) == 0)
    throw std::out_of_range("its input has no usable shape");

  const std::array configs{
      Tree::parse(archive.read_json("data/weights/model_weights_config.json")),
      Tree::parse(archive.read_json("data/constants/model_constants_config.json"))};
  for (const Tree& spec : signature.at("input_specs")) {
    if (spec.contains("parameter") || spec.contains("buffer") || spec.contains("tensor_constant"))
      program.stored.push_back(stored_tensor(archive, configs, spec));
  }
  return program;
}

}  // namespace

DType kind_of(ScalarType type) {
  if (type == ScalarType::Bool) return DType::U8;
  return type <= ScalarType::Long ? DType::I32 : DType::F32;
}

ValueReader StoredTensor::open(const Archive& archive) const {
  const auto bytes = std::make_shared<const std::string>(archive.read(entry));
  const Walk walk(info.dims, row_major_order(info.dims.size()),
                  {.strides = info.strides, .offset = offset});
  return with_scalar_type(info.type, [&]<class S>(S) -> ValueReader {
    return [bytes, walk](Index first, std::span<double> values) {
      for (double& value : values) {
        const Index element =
            walk.rank == 1 ? walk.offset + first * walk.strides[0] : walk.at(first);
        S stored{};
        std::memcpy(&stored, bytes->data() + element * sizeof stored, sizeof stored);
        value = value_cast<double>(stored);
        ++first;
      }
    };
  });
}

ExportedProgram read_program(const Archive& archive) {
  try {
    return program_in(archive);
  } catch (const std::length_error&) {
    throw InputError(
        fmt::format("The graph in {} has over {} nodes, or subgraphs over {} deep, which are the "
                    "limits. Export a smaller model, or one without unrolled loops.",
                    archive.path().string(), ExportedProgram::max_nodes, max_nesting));
  } catch (const std::out_of_range&) {
    archive.reject("its graph is inconsistent");
  } catch (const Tree::exception&) {
    archive.reject("its graph is not what torch.export writes");
  }
}

}  // namespace mantissa::pt2
